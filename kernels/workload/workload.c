#include "kernels/workload/workload.h"

#include "kernels/icd/devices.h"

/* Enough groups for some hundred slices that each fill the device. */
#define CPU_GROUPS_PER_UNIT 4096
#define GPU_GROUPS_PER_UNIT 8192
#define CALIBRATION_NS (30 * NS_PER_MS)

static const char workload_source[] = {
#include "kernels/workload/workload.cl.inc"
};

static cl_int make_kernel(struct workload *workload)
{
	const char *source = workload_source;
	cl_int error;
	cl_program program = clCreateProgramWithSource(workload->context, 1, &source, NULL, &error);

	if (error)
		return error;
	error = clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
	if (!error)
		workload->kernel = clCreateKernel(program, "heavy", &error);
	clReleaseProgram(program);
	if (!error)
		workload->results = clCreateBuffer(workload->context, CL_MEM_READ_WRITE,
						   workload->groups * sizeof(cl_float), NULL, &error);
	return error ?: clSetKernelArg(workload->kernel, 0, sizeof(cl_mem), &workload->results);
}

cl_int workload_open(struct workload *workload, unsigned device_index)
{
	struct device_list list;
	cl_device_type type = 0;
	cl_uint units = 1;
	cl_int error;

	*workload = (struct workload){ 0 };
	device_list_read(&list, clGetPlatformIDs, clGetDeviceIDs);
	if (device_index >= list.count)
		return CL_DEVICE_NOT_AVAILABLE;
	cl_device_id device = list.devices[device_index];
	clGetDeviceInfo(device, CL_DEVICE_TYPE, sizeof(type), &type, NULL);
	clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof(units), &units, NULL);
	workload->on_gpu = type & CL_DEVICE_TYPE_GPU;
	workload->groups = (size_t)units * (workload->on_gpu ? GPU_GROUPS_PER_UNIT : CPU_GROUPS_PER_UNIT);

	workload->context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
	if (!error)
		workload->queue = clCreateCommandQueue(workload->context, device, 0, &error);
	return error ?: make_kernel(workload) ?: workload_set_rounds(workload, 1);
}

void workload_close(struct workload *workload)
{
	if (workload->kernel)
		clReleaseKernel(workload->kernel);
	if (workload->results)
		clReleaseMemObject(workload->results);
	if (workload->queue)
		clReleaseCommandQueue(workload->queue);
	if (workload->context)
		clReleaseContext(workload->context);
}

cl_int workload_set_rounds(const struct workload *workload, cl_uint rounds)
{
	return clSetKernelArg(workload->kernel, 1, sizeof(rounds), &rounds);
}

cl_int workload_launch(const struct workload *workload, size_t first_group, size_t groups, cl_event *event)
{
	const size_t local = WORKLOAD_GROUP_ITEMS, offset = first_group * local, global = groups * local;

	return clEnqueueNDRangeKernel(workload->queue, workload->kernel, 1, &offset, &global, &local, 0, NULL,
				      event);
}

cl_int workload_run(const struct workload *workload, size_t groups, int64_t *ret_took_ns)
{
	const int64_t start_ns = now_ns();
	const cl_int error = workload_launch(workload, 0, groups, NULL) ?: clFinish(workload->queue);

	if (ret_took_ns)
		*ret_took_ns = now_ns() - start_ns;
	return error;
}

/* The shortest of a few, as the first may include compiling. */
static cl_int time_rounds(const struct workload *workload, size_t groups, cl_uint rounds, int64_t *ret_ns)
{
	cl_int error = workload_set_rounds(workload, rounds);

	*ret_ns = INT64_MAX;
	for (int i = 0; !error && i < 3; i++) {
		int64_t took_ns;

		error = workload_run(workload, groups, &took_ns);
		*ret_ns = MIN(*ret_ns, took_ns);
	}
	return error;
}

cl_int workload_calibrate(const struct workload *workload, size_t groups, int64_t launch_ns,
			  cl_uint *ret_rounds)
{
	int64_t took_ns = 0, half_took_ns = 0;
	cl_uint rounds = 4;

	while ((took_ns < CALIBRATION_NS || half_took_ns == 0) && rounds < 1u << 30) {
		half_took_ns = took_ns;
		const cl_int error = time_rounds(workload, groups, rounds *= 2, &took_ns);
		if (error)
			return error;
	}
	/* The difference leaves out the fixed cost of a launch; the bound keeps noise from making it long. */
	const double ns_per_round = (double)MAX(2 * (took_ns - half_took_ns), took_ns * 2 / 3) / rounds;
	*ret_rounds = (cl_uint)MAX(1, MIN((double)launch_ns / ns_per_round, 0x1p31));
	return workload_set_rounds(workload, *ret_rounds);
}

cl_int workload_keep_busy(const struct workload *workload, int64_t length_ns, double *ret_launches_per_s)
{
	const int64_t start_ns = now_ns();
	cl_event running = NULL;
	unsigned launches = 0;
	cl_int error = CL_SUCCESS;

	for (; !error && now_ns() - start_ns < length_ns; launches++) {
		cl_event next = NULL;

		error = workload_launch(workload, 0, workload->groups, &next) ?: clFlush(workload->queue);
		if (running) {
			error = error ?: clWaitForEvents(1, &running);
			clReleaseEvent(running);
		}
		running = next;
	}
	if (running) {
		error = error ?: clWaitForEvents(1, &running);
		clReleaseEvent(running);
	}
	*ret_launches_per_s = launches * (double)NS_PER_S / (double)(now_ns() - start_ns);
	return error;
}

cl_int workload_checksum(const struct workload *workload, uint64_t *ret)
{
	const size_t size = workload->groups * sizeof(cl_float);
	AUTO_FREE void *results = calloc(1, size);
	const cl_int error = results ? clEnqueueReadBuffer(workload->queue, workload->results, CL_TRUE, 0,
							   size, results, 0, NULL, NULL)
				     : CL_OUT_OF_HOST_MEMORY;

	*ret = error ? 0 : hash_bytes(HASH_START, results, size);
	return error;
}
