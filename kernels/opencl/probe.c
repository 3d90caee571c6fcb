#include "kernels/opencl/probe.h"

#include "kernels/opencl/device.h"
#include "kernels/opencl/source.h"

static const char probe_source[] = {
#include "kernels/opencl/probe.cl.inc"
};

/* The newest language version has the most built-ins to check. */
static const char *language_option(cl_device_id device)
{
	if (device_major_version(device, CL_DEVICE_VERSION) >= 3)
		return "-cl-std=CL3.0";
	return device_major_version(device, CL_DEVICE_OPENCL_C_VERSION) == 2 ? "-cl-std=CL2.0" : "";
}

cl_int probe_open(struct probe *probe, cl_context context, cl_device_id device, const char *kernel_name,
		  bool for_slices, size_t buffer_bytes)
{
	AUTO_FREE const char *source = for_slices ? source_adapt(probe_source) : strdup(probe_source);
	cl_int error = source ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;

	*probe = (struct probe){ 0 };
	if (!error)
		probe->queue = driver.clCreateCommandQueue(context, device, 0, &error);
	if (!error)
		probe->program = driver.clCreateProgramWithSource(context, 1, &source, NULL, &error);
	if (!error)
		error = driver.clBuildProgram(probe->program, 1, &device, language_option(device), NULL,
					      NULL);
	if (!error)
		probe->kernel = driver.clCreateKernel(probe->program, kernel_name, &error);
	if (!error)
		probe->buffer = driver.clCreateBuffer(context, CL_MEM_READ_WRITE, buffer_bytes, NULL, &error);
	return error ? error : driver.clSetKernelArg(probe->kernel, 0, sizeof(cl_mem), &probe->buffer);
}

void probe_close(struct probe *probe)
{
	if (probe->kernel)
		driver.clReleaseKernel(probe->kernel);
	if (probe->program)
		driver.clReleaseProgram(probe->program);
	if (probe->buffer)
		driver.clReleaseMemObject(probe->buffer);
	if (probe->queue)
		driver.clReleaseCommandQueue(probe->queue);
	*probe = (struct probe){ 0 };
}

cl_int probe_launch(const struct probe *probe, const struct grid *grid, cl_event *event)
{
	return driver.clEnqueueNDRangeKernel(probe->queue, probe->kernel, grid->work_dim, grid->offset,
					     grid->global, grid->local[0] ? grid->local : NULL, 0, NULL,
					     event);
}

cl_int probe_read(const struct probe *probe, void *ret, size_t bytes)
{
	return driver.clEnqueueReadBuffer(probe->queue, probe->buffer, CL_TRUE, 0, bytes, ret, 0, NULL, NULL);
}
