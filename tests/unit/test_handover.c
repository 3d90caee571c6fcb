/* How long a program waits for its page. */
#include "kernels/control/handover.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#define PATIENCE_NS (50 * NS_PER_MS)
#define SLOT 7

static char socket_name[64];
static pid_t listener;

static void spin_ns(int64_t length_ns)
{
	for (const int64_t end_ns = now_ns() + length_ns; now_ns() < end_ns;) {
	}
}

static _Noreturn void serve(int ready_fd, int backlog, void (*pass_time)(int64_t), int64_t delay_ns)
{
	struct pollfd waiting = { .fd = handover_listen(socket_name), .events = POLLIN };
	struct page *page;
	const int page_fd = handover_create_page("gpunice", &page);

	/* The name stands before the state in /proc. */
	prctl(PR_SET_NAME, "a) R (b");
	if (listen(waiting.fd, backlog) < 0 || write(ready_fd, "", 1) != 1)
		_exit(EXIT_FAILURE);
	while (poll(&waiting, 1, 0) == 0) {
	}
	pass_time(delay_ns);
	for (;;) {
		AUTO_CLOSE const int connection = accept(waiting.fd, NULL, NULL);

		handover_send(connection, page_fd, SLOT);
	}
}

/* The listener answers once the delay has passed, counted from the first connection. */
static void start_listener(int backlog, void (*pass_time)(int64_t), int64_t delay_ns)
{
	int ready[2];
	char byte;

	snprintf(socket_name, sizeof(socket_name), "gpunice-test/%d", getpid());
	assert_int_equal(pipe(ready), 0);
	if ((listener = fork()) == 0)
		serve(ready[1], backlog, pass_time, delay_ns);
	close(ready[1]);
	assert_int_equal(read(ready[0], &byte, 1), 1);
	close(ready[0]);
}

static int end_listener(void **state)
{
	(void)state;
	return listener > 0 && kill(listener, SIGKILL) == 0 && waitpid(listener, NULL, 0) == listener ? 0
												      : -1;
}

/* Returns the slot, or negative errno. */
static int ask(void)
{
	struct page *page;
	uint32_t slot;
	AUTO_CLOSE const int fd = handover_receive(socket_name, PATIENCE_NS, &page, &slot);

	if (fd < 0)
		return fd;
	munmap(page, sizeof(*page));
	return (int)slot;
}

TEST(a_busy_listener_is_waited_for)
{
	start_listener(1, spin_ns, 8 * PATIENCE_NS);
	assert_int_equal(ask(), SLOT);
}

TEST(a_full_backlog_is_waited_for)
{
	start_listener(0, spin_ns, 8 * PATIENCE_NS);
	AUTO_CLOSE const int ahead = handover_connect(socket_name, PATIENCE_NS);
	assert_true(ahead >= 0);
	assert_int_equal(ask(), SLOT);
}

TEST(a_sleeping_listener_is_not_waited_for)
{
	start_listener(1, sleep_ns, BUSY_PATIENCE_NS * 4 / 5);
	assert_int_equal(ask(), -EAGAIN);
}

TEST(a_listener_that_stays_busy_is_given_up)
{
	start_listener(1, spin_ns, 4 * BUSY_PATIENCE_NS);
	assert_int_equal(ask(), -EAGAIN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(a_busy_listener_is_waited_for, end_listener),
		cmocka_unit_test_teardown(a_full_backlog_is_waited_for, end_listener),
		cmocka_unit_test_teardown(a_sleeping_listener_is_not_waited_for, end_listener),
		cmocka_unit_test_teardown(a_listener_that_stays_busy_is_given_up, end_listener),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
