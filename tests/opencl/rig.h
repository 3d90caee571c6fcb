/*
 * The rig for tests of the layer. The test process is its own supervisor, so it sees the control page.
 * A `struct session` goes either through the layer or straight to the driver, for a run to compare with.
 * GPUNICE_TEST_DEVICE chooses the device, by index.
 */
#pragma once

#include "kernels/control/page.h"
#include "kernels/icd/devices.h"
#include "kernels/opencl/geometry.h"
#include "tests/model/quirks.h"
#include "tests/model/spy.h"
#include "tests/unit/unit.h"

#define assert_cl(call) assert_int_equal((call), CL_SUCCESS)

/* Calls an OpenCL function on the session's side. */
#define CALL(session, function, ...) ((session)->native ? (session)->native->function : function)(__VA_ARGS__)

enum side {
	LAYERED,
	NATIVE,
};

struct session {
	const cl_icd_dispatch *native;
	cl_context context;
	cl_command_queue queue;
};

extern struct rig {
	struct page *page;
	struct spy_log *spy;
	struct quirks *quirks;
	cl_device_id device;
	bool on_gpu;
	bool passive; /* set it before rig_start() to join as a program that no rule touches */
	_Atomic bool supervisor_dead;
} rig;

/* Call first. With forced_slices, as GPUNICE_FORCE_SLICES, every launch that can be cut is. */
void rig_start(const char *forced_slices);

struct session session_open(enum side side, cl_command_queue_properties queue_flags);
void session_close(const struct session *session);

cl_program session_build(const struct session *session, const char *source, const char *options);
cl_kernel session_kernel(const struct session *session, cl_program program, const char *name);
cl_mem session_zeroed_buffer(const struct session *session, size_t words);
cl_int session_launch(const struct session *session, cl_kernel kernel, const struct grid *grid,
		      cl_event *event);

/* Returns the words, to be freed. */
cl_uint *session_read(const struct session *session, cl_mem buffer, size_t words);

/* Launches kernel "k", whose one argument is a zeroed buffer, and returns what it left there. */
cl_uint *session_run(const struct session *session, cl_program program, const struct grid *grid,
		     size_t words);

/* The number of entries in the spy's log, once every launch has one. */
uint32_t settled_spy_count(void);

unsigned occurrences(const char *text, const char *part);

/* By a part of its platform's name. */
bool rig_runtime_is(const char *platform_name);

/* How many launches have had the verdict so far. */
uint64_t launches_with(enum verdict verdict);

/*
 * Runs kernel "k" of the program, and of the source without the layer. Asserts that the results are equal
 * and not all zero, and that the launch had the verdict; if sliced, that the driver saw several launches.
 */
void assert_program_matches(const struct session *session, cl_program program, const char *source,
			    const char *options, const struct grid *grid, enum verdict verdict);
void assert_source_matches(const char *source, const char *options, const struct grid *grid,
			   enum verdict verdict);

/* Waits for something that another thread does soon, and fails the test if it does not. */
#define assert_eventually(condition)                                                                         \
	for (const int64_t give_up_ns = now_ns() + 60 * NS_PER_S; !(condition); sleep_ns(NS_PER_MS / 4))     \
	assert_true(now_ns() < give_up_ns)

/* Sends stderr to a file until rig_stderr_end(), which returns the text, to be freed. */
void rig_stderr_begin(void);
char *rig_stderr_end(void);
