#include "kernels/opencl/device.h"

#include "kernels/core/memory.h"
#include "kernels/opencl/source.h"

#include <fnmatch.h>

#define VENDOR_AMD 0x1002
#define VENDOR_INTEL 0x8086
/* Intel counts each execution unit as a compute unit, and a work-group spreads over a subslice of them. */
#define INTEL_MAX_THREADS_PER_UNIT 10
#define INTEL_MAX_SIMD 32
#define INTEL_UNITS_PER_GROUP 8
/* The most that AMD's and NVIDIA's units hold. */
#define WAVE_ITEMS_PER_UNIT 4096

static struct device_list list;
static struct device devices[DEVICES_MAX];

static enum runtime recognise_runtime(const struct device *device, cl_uint vendor)
{
	char name[64] = "";

	driver.clGetPlatformInfo(list.platforms[device->core.index], CL_PLATFORM_NAME, sizeof(name), name,
				 NULL);
	if (strcmp(name, "Portable Computing Language") == 0)
		return RUNTIME_POCL;
	if (strcmp(name, "rusticl") == 0)
		return RUNTIME_RUSTICL;
	return vendor == VENDOR_INTEL && strstr(name, "Graphics") ? RUNTIME_INTEL_GPU : RUNTIME_OTHER;
}

static void read_wave(struct device *device, cl_device_id handle)
{
	cl_uint threads = INTEL_MAX_THREADS_PER_UNIT;

	device->wave_items_per_unit = WAVE_ITEMS_PER_UNIT;
	device->units_per_group = 1;
	if (device->runtime != RUNTIME_INTEL_GPU)
		return;
	driver.clGetDeviceInfo(handle, CL_DEVICE_NUM_THREADS_PER_EU_INTEL, sizeof(threads), &threads, NULL);
	device->wave_items_per_unit = threads * INTEL_MAX_SIMD;
	device->units_per_group = INTEL_UNITS_PER_GROUP;
}

/* Processes of one job may see different lists of devices, so a device's place in one says nothing. */
static uint64_t identify(const struct device *device, cl_device_id handle)
{
	cl_uchar uuid[UUID_SIZE] = { 0 };

	if (device_has_extension(driver.clGetDeviceInfo, handle, "cl_khr_device_uuid"))
		driver.clGetDeviceInfo(handle, CL_DEVICE_UUID_KHR, sizeof(uuid), uuid, NULL);

	uint64_t key = device_key(&device->core, uuid);
	/* A platform's devices that nothing else tells apart go by their order. */
	for (unsigned i = 0; i < device->core.index && !strchr(device->core.address, ':'); i++)
		if (devices[i].core.key == key && list.platforms[i] == list.platforms[device->core.index] &&
		    strcmp(devices[i].core.name, device->core.name) == 0)
			key = hash_bytes(key, "+", 1);
	return key;
}

static void read_device(struct device *device, cl_device_id handle)
{
	AUTO_FREE char *name = device_text(driver.clGetDeviceInfo, handle, CL_DEVICE_NAME);
	cl_device_type type = 0;
	cl_uint vendor = 0;

	driver.clGetDeviceInfo(handle, CL_DEVICE_TYPE, sizeof(type), &type, NULL);
	driver.clGetDeviceInfo(handle, CL_DEVICE_VENDOR_ID, sizeof(vendor), &vendor, NULL);
	driver.clGetDeviceInfo(handle, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof(device->max_local_size),
			       device->max_local_size, NULL);
	device->is_amd = vendor == VENDOR_AMD;
	device->core.is_cpu = type & CL_DEVICE_TYPE_CPU;
	if (!device_pci_address(driver.clGetDeviceInfo, handle, device->core.address) && device->core.is_cpu)
		snprintf(device->core.address, sizeof(device->core.address), "cpu");
	snprintf(device->core.name, sizeof(device->core.name), "%s", name ?: "");
	device->core.key = identify(device, handle);
	device->runtime = recognise_runtime(device, vendor);
	/* PoCL's threadless device deadlocks when a user event is set, so no check could find this out
	 * safely. */
	device->breaks_on_gates =
		device->core.is_cpu && name && fnmatch("@(basic|cpu-minimal)*", name, FNM_EXTMATCH) == 0;
	device->dislikes_waiting = !device->core.is_cpu || device->runtime == RUNTIME_OTHER;
	device->core.tells_running = device->runtime == RUNTIME_POCL && name &&
				     fnmatch("*@(pthread|cpu)-*", name, FNM_EXTMATCH) == 0;
	read_wave(device, handle);
}

static void read_devices(void)
{
	device_list_read(&list, driver.clGetPlatformIDs, driver.clGetDeviceIDs);
	for (unsigned i = 0; i < list.count; i++) {
		devices[i].core.index = i;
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

int device_major_version(cl_device_id handle, cl_device_info name)
{
	AUTO_FREE char *text = device_text(driver.clGetDeviceInfo, handle, name);

	return text ? (int)leading_number(text + strcspn(text, "0123456789")) : 0;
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
	const cl_ulong cap = memory_cap();
	cl_ulong bytes;

	if (!error && value && (name == CL_DEVICE_GLOBAL_MEM_SIZE || name == CL_DEVICE_MAX_MEM_ALLOC_SIZE)) {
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
