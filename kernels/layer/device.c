#include "kernels/layer/device.h"

#include "kernels/layer/job.h"
#include "kernels/layer/source.h"

#include <fnmatch.h>

#define VENDOR_INTEL 0x8086
/* Intel counts each execution unit as a compute unit. Both figures are estimates from above. */
#define INTEL_WAVE_ITEMS_PER_UNIT 512
#define WAVE_ITEMS_PER_UNIT 4096

static struct device_list list;
static struct device devices[DEVICES_MAX];

static void read_device(struct device *device, cl_device_id handle)
{
	AUTO_FREE char *name = device_text(driver.clGetDeviceInfo, handle, CL_DEVICE_NAME);
	cl_device_type type = 0;
	cl_uint vendor = 0;

	driver.clGetDeviceInfo(handle, CL_DEVICE_TYPE, sizeof(type), &type, NULL);
	driver.clGetDeviceInfo(handle, CL_DEVICE_VENDOR_ID, sizeof(vendor), &vendor, NULL);
	driver.clGetDeviceInfo(handle, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof(device->max_local_size),
			       device->max_local_size, NULL);
	device->is_cpu = type & CL_DEVICE_TYPE_CPU;
	if (!device_pci_address(driver.clGetDeviceInfo, handle, device->address) && device->is_cpu)
		snprintf(device->address, sizeof(device->address), "cpu");
	/*
	 * PoCL's threadless device deadlocks when a user event is set, so no check could find this out
	 * safely.
	 */
	device->breaks_on_gates =
		device->is_cpu && name && fnmatch("@(basic|cpu-minimal)*", name, FNM_EXTMATCH) == 0;
	device->wave_items_per_unit =
		vendor == VENDOR_INTEL ? INTEL_WAVE_ITEMS_PER_UNIT : WAVE_ITEMS_PER_UNIT;
}

static void read_devices(void)
{
	device_list_read(&list, driver.clGetPlatformIDs, driver.clGetDeviceIDs);
	for (unsigned i = 0; i < list.count; i++) {
		devices[i].index = i;
		devices[i].counters = &job_page->devices[i];
		read_device(&devices[i], list.devices[i]);
	}
}

const struct device_list *device_list(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_devices);
	return &list;
}

struct device *device_get(cl_device_id handle)
{
	cl_device_id parent = NULL;

	for (unsigned i = 0; i < device_list()->count; i++)
		if (list.devices[i] == handle)
			return &devices[i];
	if (!handle || driver.clGetDeviceInfo(handle, CL_DEVICE_PARENT_DEVICE, sizeof(parent), &parent, NULL))
		return NULL;
	return device_get(parent);
}

bool device_takes_gates(cl_device_id handle)
{
	struct device *device = device_get(handle);

	if (device && device->breaks_on_gates && job_is_supervised(now_ns()) &&
	    !atomic_exchange(&device->told_of_gates, true))
		job_warn(
			"PoCL's basic device cannot hold work back, so its kernels are neither sliced nor paced");
	return device && !device->breaks_on_gates;
}

int device_major_version(cl_device_id handle, cl_device_info name)
{
	AUTO_FREE char *text = device_text(driver.clGetDeviceInfo, handle, name);

	return text ? (int)strtol(text + strcspn(text, "0123456789"), NULL, 10) : 0;
}

static cl_int get_driver_version(cl_device_id handle, size_t size, void *value, size_t *size_ret)
{
	AUTO_FREE char *real = device_text(driver.clGetDeviceInfo, handle, CL_DRIVER_VERSION);
	char marked[256];

	/* Where a buffer has room only for the real version, a missing suffix beats a new error. */
	if (!real || !FORMAT_INTO(marked, "%s %s", real, SOURCE_VERSION) || (value && size <= strlen(marked)))
		return driver.clGetDeviceInfo(handle, CL_DRIVER_VERSION, size, value, size_ret);
	return answer_query(marked, strlen(marked) + 1, size, value, size_ret);
}

static cl_int get_device_info(cl_device_id handle, cl_device_info name, size_t size, void *value,
			      size_t *size_ret)
{
	if (name == CL_DRIVER_VERSION && job_sliceable)
		return get_driver_version(handle, size, value, size_ret);

	const cl_int error = driver.clGetDeviceInfo(handle, name, size, value, size_ret);
	const cl_ulong cap = job_page->settings.memory_max_bytes;
	cl_ulong bytes;

	if (!error && value && cap > 0 &&
	    (name == CL_DEVICE_GLOBAL_MEM_SIZE || name == CL_DEVICE_MAX_MEM_ALLOC_SIZE)) {
		memcpy(&bytes, value, sizeof(bytes));
		if (bytes > cap)
			memcpy(value, &cap, sizeof(cap));
	}
	return error;
}

void device_install(cl_icd_dispatch *table)
{
	table->clGetDeviceInfo = get_device_info;
}
