/*
 * Faults and features that the real runtimes here lack. Besides quirks.h, QUIRKS may name:
 *   bad-slices  a runtime, with its own version, that loses a bit of large offsets
 *   pci         devices that have the PCI addresses 0000:03:00.0, 0000:04:00.0 and so on
 *   gpu         devices that call themselves GPUs
 *   slow-submit a runtime that takes 2 ms on the host to submit each launch, and has no timestamps
 *   waits-in-enqueue  a runtime, with its own version, that waits for a command's events as it is enqueued
 *   shared-ring one whose blocked command blocks every fourth queue too, as ROCm's direct dispatch can
 */
#include "tests/model/quirks.h"
#include "kernels/icd/devices.h"
#include "tests/model/test_layer.h"

#define FIRST_BUS 3

static struct quirks *quirks;

static bool has_quirk(const char *name)
{
	return strstr(getenv("QUIRKS") ?: "", name);
}

static bool count_down(_Atomic int *counter)
{
	return *counter > 0 && --*counter == 0;
}

static cl_int launch(LAUNCH_PARAMETERS)
{
	size_t damaged[3];

	if (has_quirk("bad-slices") && work_dim == 3 && offset && offset[0] >> 13) {
		memcpy(damaged, offset, sizeof(damaged));
		damaged[0] &= ~((size_t)1 << 14);
		offset = damaged;
	}
	if (has_quirk("slow-submit"))
		sleep_ns(2 * NS_PER_MS);
	if (has_quirk("waits-in-enqueue") && wait_count > 0)
		below.clWaitForEvents(wait_count, wait_list);
	if (is_probe_kernel(kernel)) {
		quirks->probe_launches++;
	} else if (count_down(&quirks->refuse_launch)) {
		return CL_OUT_OF_RESOURCES;
	} else if (count_down(&quirks->fail_launch)) {
		cl_event doom = new_gate(queue);
		const cl_int error = below.clEnqueueNDRangeKernel(queue, kernel, work_dim, offset, global,
								  local, 1, &doom, event);

		below.clSetUserEventStatus(doom, CL_OUT_OF_RESOURCES);
		below.clReleaseEvent(doom);
		return error;
	}
	return below.clEnqueueNDRangeKernel(queue, kernel, work_dim, offset, global, local, wait_count,
					    wait_list, event);
}

static cl_int fill(FILL_PARAMETERS)
{
	static cl_event blocked;
	static unsigned fills_since;

	if (count_down(&quirks->refuse_fill))
		return CL_OUT_OF_RESOURCES;
	if (has_quirk("waits-in-enqueue") && wait_count > 0)
		below.clWaitForEvents(wait_count, wait_list);
	if (has_quirk("shared-ring") && wait_count > 0)
		below.clRetainEvent(blocked = wait_list[0]);
	else if (has_quirk("shared-ring") && blocked && ++fills_since % 4 == 0)
		return below.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, at, size, 1, &blocked,
						 event);
	return below.clEnqueueFillBuffer(queue, buffer, pattern, pattern_size, at, size, wait_count,
					 wait_list, event);
}

static cl_int get_profiling_info(cl_event event, cl_profiling_info name, size_t size, void *value,
				 size_t *size_ret)
{
	return has_quirk("slow-submit") ? CL_PROFILING_INFO_NOT_AVAILABLE
					: below.clGetEventProfilingInfo(event, name, size, value, size_ret);
}

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
			      size_t *size_ret)
{
	static const cl_device_type gpu = CL_DEVICE_TYPE_GPU;

	if (name == CL_DRIVER_VERSION &&
	    (has_quirk("bad-slices") || has_quirk("waits-in-enqueue") || has_quirk("shared-ring")))
		return answer_wrapped("", getenv("QUIRKS"), device, name, size, value, size_ret);
	if (name == CL_DEVICE_TYPE && has_quirk("gpu"))
		return answer_query(&gpu, sizeof(gpu), size, value, size_ret);
	if (name == CL_DEVICE_EXTENSIONS && quirks->lists_hints)
		return answer_wrapped("cl_khr_priority_hints ", " cl_khr_throttle_hints", device, name, size,
				      value, size_ret);
	if (name == CL_DEVICE_EXTENSIONS && has_quirk("pci"))
		return answer_wrapped("cl_khr_pci_bus_info ", "", device, name, size, value, size_ret);
	if (name == CL_DEVICE_PCI_BUS_INFO_KHR && has_quirk("pci")) {
		cl_device_pci_bus_info_khr pci = { .pci_bus = FIRST_BUS };
		struct device_list list;

		device_list_read(&list, below.clGetPlatformIDs, below.clGetDeviceIDs);
		for (unsigned i = 0; i < list.count && list.devices[i] != device; i++)
			pci.pci_bus++;
		return answer_query(&pci, sizeof(pci), size, value, size_ret);
	}
	return below.clGetDeviceInfo(device, name, size, value, size_ret);
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
				     const cl_queue_properties *properties, cl_int *error_ret)
{
	cl_queue_properties plain[16] = { 0 }, *end = plain;

	if (!quirks->lists_hints)
		return below.clCreateCommandQueueWithProperties(context, device, properties, error_ret);
	for (; properties && properties[0]; properties += 2) {
		const bool is_hint =
			properties[0] == CL_QUEUE_PRIORITY_KHR || properties[0] == CL_QUEUE_THROTTLE_KHR;

		if (is_hint && quirks->refuses_hints) {
			set_error(error_ret, CL_INVALID_VALUE);
			return NULL;
		}
		if (is_hint)
			*(properties[0] == CL_QUEUE_PRIORITY_KHR ? &quirks->last_priority_hint
								 : &quirks->last_throttle_hint) =
				properties[1];
		else
			end = mempcpy(end, properties, 2 * sizeof(*end));
	}
	return below.clCreateCommandQueueWithProperties(context, device, plain, error_ret);
}

/* The runtimes here share nothing with OpenGL. */
static cl_int acquire_gl_objects(cl_command_queue queue, cl_uint count, const cl_mem *objects,
				 cl_uint wait_count, const cl_event *wait_list, cl_event *event)
{
	(void)count, (void)objects;
	return below.clEnqueueMarkerWithWaitList(queue, wait_count, wait_list, event);
}

void test_layer_install(cl_icd_dispatch *table)
{
	static struct quirks none;
	const char *path = getenv("QUIRKS_FILE");

	quirks = path ? map_shared_file(path, sizeof(*quirks)) : &none;
	table->clEnqueueNDRangeKernel = launch;
	table->clEnqueueFillBuffer = fill;
	table->clEnqueueAcquireGLObjects = acquire_gl_objects;
	table->clGetEventProfilingInfo = get_profiling_info;
	table->clGetDeviceInfo = get_device_info;
	table->clCreateCommandQueueWithProperties = create_queue;
}
