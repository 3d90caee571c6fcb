/* Whose a process in a user namespace is. */
#include "lib/process/identity.h"
#include "tests/unit/unit.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define USER 54321
#define INNER_UID 5
#define SUBORDINATE_UID 200005

/* As under podman, with this process in the part of newuidmap. Only root can play that. */
static struct identity identity_in_namespace_of(uid_t maker)
{
	struct identity identity = { 0 };
	char path[64];
	int status;

	if (geteuid() != 0)
		skip();
	const pid_t pid = fork();
	if (pid == 0) {
		if (setuid(maker) < 0 || unshare(CLONE_NEWUSER) < 0)
			_exit(EXIT_FAILURE);
		raise(SIGSTOP);
		prctl(PR_SET_KEEPCAPS, 1);
		if (setuid(INNER_UID) == 0)
			raise(SIGSTOP);
		_exit(EXIT_FAILURE);
	}
	if (waitpid(pid, &status, WUNTRACED) == pid && !WIFSTOPPED(status))
		skip();
	snprintf(path, sizeof(path), "/proc/%d/uid_map", pid);
	AUTO_CLOSE const int map = open(path, O_WRONLY | O_CLOEXEC);
	dprintf(map, "%d %d 1\n", INNER_UID, SUBORDINATE_UID);
	kill(pid, SIGCONT);
	assert_true(waitpid(pid, &status, WUNTRACED) == pid && WIFSTOPPED(status));

	const bool is_read = identity_read(pid, &identity);
	kill(pid, SIGKILL);
	waitpid(pid, NULL, 0);
	assert_true(is_read);
	return identity;
}

TEST(a_rootless_container_is_its_makers_and_its_capabilities_count_for_nothing)
{
	struct identity identity = identity_in_namespace_of(USER);

	assert_int_equal(identity.uid, USER);
	assert_int_equal(identity.owner, USER);
	assert_int_equal(identity.effective_uid, SUBORDINATE_UID);
	assert_false(identity.may_raise);
	identity_clear(&identity);
}

TEST(a_container_that_root_has_made_is_not_taken_for_roots)
{
	struct identity identity = identity_in_namespace_of(0);

	assert_int_equal(identity.owner, SUBORDINATE_UID);
	identity_clear(&identity);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_rootless_container_is_its_makers_and_its_capabilities_count_for_nothing),
		cmocka_unit_test(a_container_that_root_has_made_is_not_taken_for_roots),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
