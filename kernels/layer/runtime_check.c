#include "kernels/layer/runtime_check.h"

#include "kernels/layer/cache.h"
#include "kernels/layer/device.h"
#include "kernels/layer/job.h"
#include "kernels/layer/probe.h"

/* PoCL compiles a kernel differently from a width of 65,536 on. */
#define WIDE 65552
#define MAX_ITEMS (WIDE * 2 * 4)

static const struct grid grids[] = {
	{ 1, { 5, 0, 0 }, { 28, 1, 1 }, { 4, 1, 1 } },	 { 1, { 70001, 0, 0 }, { WIDE, 1, 1 }, { 4, 1, 1 } },
	{ 2, { 5, 3, 0 }, { 12, 600, 1 }, { 4, 2, 1 } }, { 2, { 5, 3, 0 }, { WIDE, 4, 1 }, { 4, 2, 1 } },
	{ 3, { 5, 3, 7 }, { 8, 3, 10 }, { 4, 1, 2 } },	 { 3, { 5, 3, 7 }, { WIDE, 2, 4 }, { 4, 1, 2 } },
};

/* Runs the grid whole, or as two slices if `cut` is given. */
static cl_int run(const struct probe *probe, const struct grid *grid, const struct cut *cut, cl_uint *digests)
{
	const cl_uint4 offset = { { grid->offset[0], grid->offset[1], grid->offset[2] } };
	const cl_uint4 size = { { grid->global[0], grid->global[1], grid->global[2] } };
	const size_t bytes = grid_items(grid) * sizeof(*digests);
	cl_int error;

	memset(digests, 0, bytes);
	error = driver.clEnqueueWriteBuffer(probe->queue, probe->buffer, CL_TRUE, 0, bytes, digests, 0, NULL,
					    NULL);
	if (!error)
		error = driver.clSetKernelArg(probe->kernel, 1, sizeof(offset), &offset);
	if (!error)
		error = driver.clSetKernelArg(probe->kernel, 2, sizeof(size), &size);
	if (!error && cut) {
		const struct grid most = cut_slice(cut, 0, cut->slabs - 1);
		const struct grid last = cut_slice(cut, cut->slabs - 1, 1);

		error = probe_launch(probe, &most, NULL);
		if (!error)
			error = probe_launch(probe, &last, NULL);
	} else if (!error) {
		error = probe_launch(probe, grid, NULL);
	}
	return error ? error : probe_read(probe, digests, bytes);
}

static enum check_state compare_grid(const struct probe *probe, const struct grid *grid, cl_uint *whole,
				     cl_uint *sliced)
{
	if (run(probe, grid, NULL, whole) != CL_SUCCESS)
		return CHECK_NOT_RUN;
	for (int keep_order = 0; keep_order < 2; keep_order++) {
		struct cut cut;

		if (!cut_plan(&cut, grid, keep_order) || run(probe, grid, &cut, sliced) != CL_SUCCESS)
			return CHECK_NOT_RUN;
		for (uint64_t i = 0; i < grid_items(grid); i++)
			if (whole[i] == 0 || whole[i] != sliced[i])
				return CHECK_FAILED;
	}
	return CHECK_PASSED;
}

static enum check_state run_check(cl_context context, cl_device_id device)
{
	AUTO_FREE cl_uint *whole = calloc(MAX_ITEMS, sizeof(cl_uint));
	AUTO_FREE cl_uint *sliced = calloc(MAX_ITEMS, sizeof(cl_uint));
	struct probe probe;
	const cl_int error =
		probe_open(&probe, context, device, "gpunice_check", MAX_ITEMS * sizeof(cl_uint));
	enum check_state state = !error && whole && sliced ? CHECK_PASSED : CHECK_NOT_RUN;

	for (size_t i = 0; state == CHECK_PASSED && i < ARRAY_SIZE(grids); i++)
		state = compare_grid(&probe, &grids[i], whole, sliced);
	probe_close(&probe);
	return state;
}

static uint64_t runtime_key(cl_device_id device)
{
	static const cl_device_info names[] = { CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION };
	uint64_t key = HASH_START;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO_FREE char *text = device_text(driver.clGetDeviceInfo, device, names[i]);

		if (text)
			key = hash_bytes(key, text, strlen(text) + 1);
	}
	return key;
}

static enum check_state recall_or_check(cl_context context, cl_device_id device)
{
	const uint64_t key = runtime_key(device);
	enum check_state state = cache_get("runtime", key);

	if (state != CHECK_PASSED && state != CHECK_FAILED) {
		state = run_check(context, device);
		/* A check that could not run, for lack of memory perhaps, says nothing about the next run. */
		if (state != CHECK_NOT_RUN)
			cache_put("runtime", key, state);
	}
	if (state != CHECK_PASSED) {
		AUTO_FREE char *name = device_text(driver.clGetDeviceInfo, device, CL_DEVICE_NAME);

		job_warn("the runtime of %s %s, so its kernels run whole; they are still paced",
			 name ? name : "a device",
			 state == CHECK_FAILED ? "gives wrong ids in slices"
					       : "could not run the slicing check");
	}
	return state;
}

bool runtime_check_passes(cl_context context, cl_device_id handle)
{
	static pthread_mutex_t check_lock = PTHREAD_MUTEX_INITIALIZER;
	struct device *device = device_get(handle);

	if (!device)
		return false;
	pthread_mutex_lock(&check_lock);
	if (device->check == CHECK_UNKNOWN)
		device->check = recall_or_check(context, handle);
	pthread_mutex_unlock(&check_lock);
	return device->check == CHECK_PASSED;
}
