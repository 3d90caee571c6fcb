/* Finding and borrowing another process's DRM files, and the priority calls on them. */
#include "drm/clients.h"
#include "drm/priority.h"
#include "drm/private.h"
#include "drm/subprocess.h"
#include "tests/unit/fake_drm.h"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#define CARD 0
#define RENDER 128

/* These two are here and not in fake_drm.c, where the linker would give them to other test programs. */
__attribute__((visibility("default"))) int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;

	va_start(arguments, request);
	void *argument = va_arg(arguments, void *);
	va_end(arguments);
	return fake_drm_ioctl(fd, request, argument);
}

int statx(int directory, const char *restrict path, int flags, unsigned mask, struct statx *restrict ret)
{
	return fake_drm_statx(directory, path, flags, mask, ret);
}

static struct gpu gpu;
static struct gpu_priority_result result;

/* qemu-user gives a process that is cloned to share our memory only a copy of it. */
static void need_subprocess(void)
{
	if (getenv("TEST_EMULATED"))
		skip();
}

static void add_gpu(const char *driver)
{
	gpu = fake_gpu("pci", "0000:03:00.0", driver, CARD, RENDER);
}

static int set(const struct gpu_process *process, const struct gpu_process *master,
	       enum gpu_priority priority)
{
	return gpu_set_priority(&fake_roots, &gpu, process, master, priority, &result);
}

static struct gpu_process start_compositor(struct fake_drm_file **ret_card)
{
	fake_drm_open(&gpu, RENDER);
	fake_drm_open(&gpu, CARD);
	*ret_card = fake_drm_open(&gpu, CARD);
	(*ret_card)->is_master = true;
	return fake_process_start();
}

static void test_a_shared_file_is_one_client(void **state)
{
	const struct gpu other = fake_gpu("pci", "0000:04:00.0", "i915", 1, 129);
	AUTO_FREE struct gpu_descriptor *descriptors = NULL;
	struct gpu_clients clients = { 0 };

	(void)state;
	add_gpu("i915");
	assert_true(dup(fake_drm_open(&gpu, RENDER)->fd) >= 0);
	fake_drm_open(&gpu, CARD);
	fake_drm_open(&other, 129);
	const struct gpu_process process = fake_process_start();

	assert_int_equal(gpu_process_list_descriptors(&fake_roots, &process, &descriptors), 4);
	assert_int_equal(gpu_clients_add(&clients, &fake_roots, &gpu, &process), 0);
	assert_int_equal(gpu_clients_add(&clients, &fake_roots, &gpu, &process), 0);
	assert_int_equal(clients.count, 2);
	assert_int_equal(fake_kernel.calls, 0);
	gpu_clients_clear(&clients);
}

struct loan {
	const struct gpu_process *process;
	const struct gpu_descriptor *descriptor; /* NULL: the master file */
	int64_t client_id;
};

static int take_loan(void *data)
{
	const struct loan *loan = data;

	return loan->descriptor
		       ? gpu_process_borrow(&fake_roots, loan->process, loan->descriptor, loan->client_id)
		       : gpu_process_borrow_master(&fake_roots, loan->process, &gpu);
}

static int borrow(const struct gpu_process *process, const struct gpu_descriptor *descriptor,
		  int64_t client_id)
{
	return gpu_run_in_subprocess(take_loan, &(struct loan){ process, descriptor, client_id });
}

static void test_a_reused_number_is_not_borrowed(void **state)
{
	(void)state;
	need_subprocess();
	add_gpu("i915");
	const struct fake_drm_file *file = fake_drm_open(&gpu, RENDER);
	const struct gpu_process process = fake_process_start();
	const struct gpu_descriptor stale[] = { { file->fd, CARD },
						{ STDERR_FILENO, RENDER },
						{ 999, RENDER } };
	const struct gpu_descriptor current = { file->fd, RENDER };

	for (size_t i = 0; i < ARRAY_SIZE(stale); i++)
		assert_int_equal(borrow(&process, &stale[i], FDINFO_UNKNOWN), -ESTALE);
	assert_int_equal(borrow(&process, &current, file->client_id + 1), -ESTALE);
	assert_true(borrow(&process, &current, file->client_id) >= 0);
}

static int kill_parent(void *data)
{
	(void)data;
	kill(getppid(), SIGKILL);
	sleep(60);
	return 0;
}

static void test_a_subprocess_whose_parent_is_killed_dies_of_sigterm(void **state)
{
	sigset_t all;
	int status;

	(void)state;
	assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
	const pid_t parent = fork();
	if (parent == 0) {
		/* As the service does, for its event loop. */
		sigfillset(&all);
		sigprocmask(SIG_BLOCK, &all, NULL);
		_exit(gpu_run_in_subprocess(kill_parent, NULL));
	}
	assert_int_equal(waitpid(parent, NULL, 0), parent);
	assert_true(wait(&status) > 0 && WIFSIGNALED(status));
	assert_int_equal(WTERMSIG(status), SIGTERM);
}

static void test_a_reused_pid_is_not_touched(void **state)
{
	(void)state;
	add_gpu("i915");
	const struct gpu_process ended = fake_process_start();
	fake_drm_open(&gpu, RENDER);
	const struct gpu_process reused = { .pid = fake_process_start().pid, .pidfd = ended.pidfd };
	struct gpu_clients clients = { 0 };

	fake_process_end(&ended);
	assert_int_equal(set(&ended, NULL, GPU_PRIORITY_LOW), -ESRCH);
	assert_int_equal(set(&reused, NULL, GPU_PRIORITY_LOW), -ESRCH);
	assert_int_equal(gpu_clients_add(&clients, &fake_roots, &gpu, &reused), -ESRCH);
}

static void test_only_the_current_master_is_master(void **state)
{
	struct fake_drm_file *card;

	(void)state;
	need_subprocess();
	add_gpu("xe");
	const struct gpu_process compositor = start_compositor(&card);
	fake_drm_open(&gpu, CARD);
	const struct gpu_process decoy = fake_process_start();

	assert_true(borrow(&compositor, NULL, 0) >= 0);
	assert_int_equal(borrow(&decoy, NULL, 0), -ENXIO);
	card->is_master = false;
	assert_int_equal(borrow(&compositor, NULL, 0), -ENXIO);
	fake_kernel.unplugged = true;
	assert_int_equal(borrow(&decoy, NULL, 0), -ENXIO);
}

static void test_i915_reaches_all_contexts_and_undoes(void **state)
{
	(void)state;
	add_gpu("i915");
	struct fake_drm_file *first = fake_drm_open(&gpu, RENDER), *second = fake_drm_open(&gpu, RENDER);
	const struct gpu_process process = fake_process_start();

	for (size_t id = 15; id <= 66; id += 17)
		first->contexts[id].exists = true;
	fake_kernel.interruptions = 2;
	assert_int_equal(set(&process, NULL, GPU_PRIORITY_LOW), 0);
	assert_int_equal(result.files, 2);
	assert_int_equal(first->contexts[0].priority, -1023);
	assert_int_equal(first->contexts[66].priority, -1023);
	assert_int_equal(second->contexts[0].priority, -1023);

	second->contexts[1].exists = true;
	fake_kernel.calls = 0;
	assert_int_equal(set(&process, NULL, GPU_PRIORITY_LOW), 0);
	/* Any call may stall the program. */
	assert_int_equal(fake_kernel.calls, 96 + 32);
	assert_int_equal(second->contexts[1].priority, -1023);

	assert_int_equal(set(&process, NULL, GPU_PRIORITY_NORMAL), 0);
	for (size_t id = 0; id < FAKE_CONTEXTS; id++)
		assert_true(first->contexts[id].priority == 0 && second->contexts[id].priority == 0);
	assert_true(gpu_backend_of(&gpu)->demotion_risks_reset);
}

static void test_i915_errors_are_reported(void **state)
{
	(void)state;
	add_gpu("i915");
	const struct gpu_process without_files = fake_process_start();
	struct fake_drm_file *first = fake_drm_open(&gpu, RENDER), *second = fake_drm_open(&gpu, RENDER);
	const struct gpu_process process = fake_process_start();

	assert_int_equal(set(&without_files, NULL, GPU_PRIORITY_LOW), -ENOENT);
	assert_int_equal(set(&process, NULL, GPU_PRIORITY_HIGH), 0);
	assert_true(first->contexts[0].priority > 0);
	fake_kernel.has_cap_sys_nice = false;
	assert_int_equal(set(&process, NULL, GPU_PRIORITY_HIGH), -EPERM);

	first->error = ENODEV;
	assert_int_equal(set(&process, NULL, GPU_PRIORITY_NORMAL), -EOPNOTSUPP);
	assert_int_equal(result.files, 1);
	assert_int_equal(second->contexts[0].priority, 0);
}

static void test_amdgpu_goes_through_the_master_and_undoes(void **state)
{
	struct fake_drm_file *card;

	(void)state;
	need_subprocess();
	add_gpu("amdgpu");
	const struct gpu_process compositor = start_compositor(&card);
	struct fake_drm_file *file = fake_drm_open(&gpu, RENDER);
	const struct gpu_process process = fake_process_start();

	card->contexts[1].exists = file->contexts[1].exists = true;
	assert_int_equal(set(&process, &compositor, GPU_PRIORITY_LOW), 0);
	assert_int_equal(file->contexts[1].priority, -512);
	assert_int_equal(card->contexts[1].priority, 0);
	assert_null(result.hidden_work);
	assert_int_not_equal(fake_kernel.caller, getpid());

	file->contexts[2].exists = true;
	assert_int_equal(set(&process, &compositor, GPU_PRIORITY_LOW), 0);
	assert_int_equal(file->contexts[2].priority, -512);

	assert_int_equal(set(&compositor, &compositor, GPU_PRIORITY_HIGH), 0);
	assert_int_equal(card->contexts[1].priority, 512);
	assert_int_equal(set(&process, &compositor, GPU_PRIORITY_NORMAL), 0);
	assert_true(file->contexts[1].priority == 0 && file->contexts[2].priority == 0);
	assert_int_equal(set(&process, &compositor, GPU_PRIORITY_COUNT), -EINVAL);

	fake_file("0", "sys/class/kfd/kfd/proc/%d/queues/0/type", process.pid);
	assert_int_equal(set(&process, &compositor, GPU_PRIORITY_LOW), 0);
	assert_non_null(result.hidden_work);
}

static void test_amdgpu_has_no_route_without_a_master(void **state)
{
	struct fake_drm_file *card;

	(void)state;
	need_subprocess();
	add_gpu("amdgpu");
	const struct gpu_process compositor = start_compositor(&card);
	fake_drm_open(&gpu, RENDER);
	const struct gpu_process process = fake_process_start();

	assert_int_equal(set(&process, NULL, GPU_PRIORITY_LOW), -ENXIO);
	assert_int_equal(set(&process, &process, GPU_PRIORITY_LOW), -ENXIO);
	card->error = EINVAL;
	assert_int_equal(set(&process, &compositor, GPU_PRIORITY_LOW), -EINVAL);
	card->error = EACCES;
	assert_int_equal(set(&process, &compositor, GPU_PRIORITY_LOW), -ENXIO);
	fake_process_end(&compositor);
	assert_int_equal(set(&process, &compositor, GPU_PRIORITY_LOW), -ENXIO);
}

static void test_other_drivers_say_that_they_cannot(void **state)
{
	static const char *const drivers[] = { "xe",	   "nvidia",  "nouveau", "msm",
					       "panfrost", "panthor", "v3d",	 "new" };

	(void)state;
	add_gpu("xe");
	fake_drm_open(&gpu, RENDER);
	const struct gpu_process process = fake_process_start();

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		assert_true(FORMAT_INTO(gpu.driver, "%s", drivers[i]));
		assert_int_equal(set(&process, NULL, GPU_PRIORITY_LOW), -EOPNOTSUPP);
		assert_non_null(after_prefix(gpu_priority_note(gpu_backend_of(&gpu)),
					     "not supported by this driver"));
	}
	assert_int_equal(fake_kernel.calls, 0);
}

static void test_only_an_undo_wakes_a_gpu(void **state)
{
	struct gpu_clients clients = { 0 };

	(void)state;
	add_gpu("i915");
	struct fake_drm_file *file = fake_drm_open(&gpu, RENDER);
	const struct gpu_process process = fake_process_start();

	file->contexts[0].priority = 1023;
	fake_power_state(&gpu, "suspended");
	assert_int_equal(set(&process, NULL, GPU_PRIORITY_HIGH), -EAGAIN);
	assert_int_equal(gpu_clients_add(&clients, &fake_roots, &gpu, &process), -EAGAIN);
	assert_int_equal(fake_kernel.calls, 0);
	assert_int_equal(set(&process, NULL, GPU_PRIORITY_NORMAL), 0);
	assert_int_equal(file->contexts[0].priority, 0);
}

static void test_an_undo_on_amdgpu_leaves_high_what_could_have_raised_itself(void **state)
{
	(void)state;
	need_subprocess();
	add_gpu("amdgpu");
	struct fake_drm_file *master = fake_drm_open(&gpu, CARD), *other = fake_drm_open(&gpu, CARD);
	const struct gpu_process compositor = fake_process_start();

	master->is_master = true;
	master->contexts[1] = other->contexts[1] = (struct fake_context){ .exists = true, .priority = 512 };
	assert_int_equal(set(&compositor, &compositor, GPU_PRIORITY_NORMAL), 0);
	assert_int_equal(master->contexts[1].priority, 512);
	assert_int_equal(other->contexts[1].priority, 0);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, fake_drm_setup, fake_drm_teardown)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(test_a_shared_file_is_one_client),
		TEST(test_a_reused_number_is_not_borrowed),
		TEST(test_a_subprocess_whose_parent_is_killed_dies_of_sigterm),
		TEST(test_an_undo_on_amdgpu_leaves_high_what_could_have_raised_itself),
		TEST(test_a_reused_pid_is_not_touched),
		TEST(test_only_the_current_master_is_master),
		TEST(test_i915_reaches_all_contexts_and_undoes),
		TEST(test_i915_errors_are_reported),
		TEST(test_amdgpu_goes_through_the_master_and_undoes),
		TEST(test_amdgpu_has_no_route_without_a_master),
		TEST(test_other_drivers_say_that_they_cannot),
		TEST(test_only_an_undo_wakes_a_gpu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
