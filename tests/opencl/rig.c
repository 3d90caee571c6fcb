#include "tests/opencl/rig.h"

#include "cli/run/environment.h"
#include "lib/supervision/members.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <poll.h>
#include <pthread.h>
#include <sys/mman.h>

struct rig rig;

static struct members members;
static const cl_icd_dispatch *native;
static int saved_stderr = -1;

static void *supervise(void *unused)
{
	(void)unused;
	for (;;) {
		if (!rig.supervisor_dead)
			members.page->settings.heartbeat_ns = now_ns();
		if (poll(&(struct pollfd){ members.listen_fd, POLLIN, 0 }, 1, HEARTBEAT_NS / NS_PER_MS) > 0)
			members_accept(&members);
	}
	return NULL;
}

static void *share_with_test_layer(const char *variable, size_t size)
{
	const char *path = scratch_file(variable, "");
	AUTO_CLOSE const int fd = open(path, O_RDWR | O_CLOEXEC);

	assert_int_equal(ftruncate(fd, (off_t)size), 0);
	setenv(variable, path, 1);
	void *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	assert_ptr_not_equal(mapped, MAP_FAILED);
	return mapped;
}

void rig_start(const char *forced_slices)
{
	AUTO_FREE char *self = realpath("/proc/self/exe", NULL);
	const char *build = dirname(dirname(dirname(self)));
	const unsigned index = strtoul(getenv("GPUNICE_TEST_DEVICE") ?: "0", NULL, 10);
	char layers[2 * PATH_MAX], layer[PATH_MAX];
	struct device_list list;
	cl_device_type type;
	pthread_t thread;

	assert_true(FORMAT_INTO(layers, "%s/tests/model/spy.so:%s/tests/model/quirks.so", build, build));
	assert_true(FORMAT_INTO(layer, "%s/libgpunice.so", build));
	assert_int_equal(members_open(&members), 0);
	setenv("OPENCL_LAYERS", layers, 1);
	if (forced_slices)
		setenv("GPUNICE_FORCE_SLICES", forced_slices, 1);
	assert_true(environment_enter_job(layer, members.socket_name));
	rig.page = members.page;
	if (rig.passive) {
		page_copy_limits(&rig.page->settings, &rig.page->without_service);
		rig.page->settings.sliceable = false;
	}
	rig.spy = share_with_test_layer("SPY_FILE", sizeof(*rig.spy));
	rig.quirks = share_with_test_layer("QUIRKS_FILE", sizeof(*rig.quirks));
	assert_int_equal(pthread_create(&thread, NULL, supervise, NULL), 0);

	device_list_read(&list, clGetPlatformIDs, clGetDeviceIDs);
	assert_true(index < list.count);
	rig.device = list.devices[index];
	assert_cl(clGetDeviceInfo(rig.device, CL_DEVICE_TYPE, sizeof(type), &type, NULL));
	rig.on_gpu = type & CL_DEVICE_TYPE_GPU;
	/* Every OpenCL object starts with its driver's table, and calls through that meet no layer. */
	native = *(const cl_icd_dispatch **)rig.device;
}

struct session session_open(enum side side, cl_command_queue_properties queue_flags)
{
	struct session session = { .native = side == NATIVE ? native : NULL };
	cl_int error;

	session.context = CALL(&session, clCreateContext, NULL, 1, &rig.device, NULL, NULL, &error);
	assert_cl(error);
	session.queue =
		CALL(&session, clCreateCommandQueue, session.context, rig.device, queue_flags, &error);
	if (error == CL_INVALID_QUEUE_PROPERTIES) {
		CALL(&session, clReleaseContext, session.context);
		skip();
	}
	assert_cl(error);
	return session;
}

void session_close(const struct session *session)
{
	assert_cl(CALL(session, clReleaseCommandQueue, session->queue));
	assert_cl(CALL(session, clReleaseContext, session->context));
}

cl_program session_build(const struct session *session, const char *source, const char *options)
{
	cl_int error;
	cl_program program =
		CALL(session, clCreateProgramWithSource, session->context, 1, &source, NULL, &error);
	char log[8192] = "";

	assert_cl(error);
	if (CALL(session, clBuildProgram, program, 0, NULL, options, NULL, NULL) != CL_SUCCESS) {
		CALL(session, clGetProgramBuildInfo, program, rig.device, CL_PROGRAM_BUILD_LOG, sizeof(log),
		     log, NULL);
		fail_msg("the build failed: %s", log);
	}
	return program;
}

cl_kernel session_kernel(const struct session *session, cl_program program, const char *name)
{
	cl_int error;
	cl_kernel kernel = CALL(session, clCreateKernel, program, name, &error);

	assert_cl(error);
	return kernel;
}

cl_mem session_zeroed_buffer(const struct session *session, size_t words)
{
	AUTO_FREE cl_uint *zeros = calloc(words, sizeof(cl_uint));
	cl_int error;
	cl_mem buffer = CALL(session, clCreateBuffer, session->context, CL_MEM_COPY_HOST_PTR,
			     words * sizeof(cl_uint), zeros, &error);

	assert_cl(error);
	return buffer;
}

cl_int session_launch(const struct session *session, cl_kernel kernel, const struct grid *grid,
		      cl_event *event)
{
	return CALL(session, clEnqueueNDRangeKernel, session->queue, kernel, grid->work_dim, grid->offset,
		    grid->global, grid->local[0] ? grid->local : NULL, 0, NULL, event);
}

cl_uint *session_read(const struct session *session, cl_mem buffer, size_t words)
{
	cl_uint *result = calloc(words, sizeof(cl_uint));

	assert_cl(CALL(session, clEnqueueReadBuffer, session->queue, buffer, CL_TRUE, 0,
		       words * sizeof(cl_uint), result, 0, NULL, NULL));
	return result;
}

cl_uint *session_run(const struct session *session, cl_program program, const struct grid *grid, size_t words)
{
	cl_kernel kernel = session_kernel(session, program, "k");
	cl_mem buffer = session_zeroed_buffer(session, words);

	assert_cl(CALL(session, clSetKernelArg, kernel, 0, sizeof(buffer), &buffer));
	assert_cl(session_launch(session, kernel, grid, NULL));
	assert_cl(CALL(session, clReleaseKernel, kernel));
	cl_uint *result = session_read(session, buffer, words);
	assert_cl(CALL(session, clReleaseMemObject, buffer));
	return result;
}

uint32_t settled_spy_count(void)
{
	assert_eventually(rig.spy->finished_entries == rig.spy->enqueued);
	return rig.spy->finished_entries;
}

unsigned occurrences(const char *text, const char *part)
{
	const char *found = strstr(text, part);

	return found ? 1 + occurrences(found + 1, part) : 0;
}

bool rig_runtime_is(const char *platform_name)
{
	cl_platform_id platform;
	char name[128] = "";

	assert_cl(clGetDeviceInfo(rig.device, CL_DEVICE_PLATFORM, sizeof(platform), &platform, NULL));
	assert_cl(clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof(name), name, NULL));
	return strstr(name, platform_name);
}

uint64_t launches_with(enum verdict verdict)
{
	uint64_t count = 0;

	for (unsigned i = 0; i < PAGE_KERNELS; i++)
		count += rig.page->kernels[i].launches[verdict];
	return count;
}

void assert_program_matches(const struct session *session, cl_program program, const char *source,
			    const char *options, const struct grid *grid, enum verdict verdict)
{
	const struct session plain = session_open(NATIVE, 0);
	const uint64_t counted = launches_with(verdict);
	const uint32_t seen = rig.spy->enqueued;
	const size_t words = grid_items(grid);
	cl_program plain_program = session_build(&plain, source, options);
	AUTO_FREE cl_uint *expected = session_run(&plain, plain_program, grid, words);
	AUTO_FREE cl_uint *got = session_run(session, program, grid, words);

	assert_int_equal(launches_with(verdict), counted + 1);
	assert_int_equal(rig.spy->enqueued - seen > 1, verdict == VERDICT_SLICED);
	assert_int_not_equal(expected[words - 1], 0);
	assert_memory_equal(got, expected, words * sizeof(cl_uint));
	assert_cl(CALL(&plain, clReleaseProgram, plain_program));
	session_close(&plain);
}

void assert_source_matches(const char *source, const char *options, const struct grid *grid,
			   enum verdict verdict)
{
	const struct session session = session_open(LAYERED, 0);
	cl_program program = session_build(&session, source, options);

	assert_program_matches(&session, program, source, options, grid, verdict);
	assert_cl(clReleaseProgram(program));
	session_close(&session);
}

void rig_stderr_begin(void)
{
	AUTO_CLOSE const int fd = open(scratch_file("stderr", ""), O_RDWR | O_CLOEXEC);

	saved_stderr = dup(STDERR_FILENO);
	assert_true(fd >= 0 && dup2(fd, STDERR_FILENO) >= 0);
}

char *rig_stderr_end(void)
{
	enum {
		ROOM = 4096
	};
	char *text = calloc(1, ROOM + 1);
	const ssize_t length = pread(STDERR_FILENO, text, ROOM, 0);

	dup2(saved_stderr, STDERR_FILENO);
	close(saved_stderr);
	assert_true(length >= 0);
	return text;
}
