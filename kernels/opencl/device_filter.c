/* Shows the program one device, and only that device's platform, since many programs take the first. */
#include "kernels/control/handover.h"
#include "kernels/opencl/device.h"

#define KNOWN_DEVICE_TYPES                                                                                   \
	(CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR |     \
	 CL_DEVICE_TYPE_CUSTOM)

static _Atomic unsigned chosen;
static char address[PCI_ADDRESS_SIZE]; /* of a queued job's GPU; empty if the device was chosen by index */

/* The runtimes cannot be asked while the loader starts. If none of them gives the address, all stay. */
static bool shows_all(void)
{
	for (unsigned i = 0; *address && i < device_list()->count; i++)
		if (strcmp(device_get(device_list()->devices[i])->core.address, address) == 0) {
			chosen = i;
			return false;
		}
	return *address;
}

static cl_int get_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count_ret)
{
	if (shows_all())
		return driver.clGetPlatformIDs(room, platforms, count_ret);
	if (platforms ? room == 0 : !count_ret)
		return CL_INVALID_VALUE;
	if (count_ret)
		*count_ret = chosen < device_list()->count;
	if (chosen >= device_list()->count)
		return CL_PLATFORM_NOT_FOUND_KHR;
	if (platforms)
		platforms[0] = device_list()->platforms[chosen];
	return CL_SUCCESS;
}

/* No platform means the default one, which is now the only one. */
static cl_platform_id shown_platform(cl_platform_id platform)
{
	return platform || shows_all() || chosen >= device_list()->count ? platform
									 : device_list()->platforms[chosen];
}

static cl_int get_platform_info(cl_platform_id platform, cl_platform_info name, size_t size, void *value,
				size_t *size_ret)
{
	return driver.clGetPlatformInfo(shown_platform(platform), name, size, value, size_ret);
}

static cl_int get_devices(cl_platform_id platform, cl_device_type type, cl_uint room, cl_device_id *devices,
			  cl_uint *count_ret)
{
	const struct device_list *list = device_list();
	cl_device_type own_type = 0;

	if (shows_all())
		return driver.clGetDeviceIDs(platform, type, room, devices, count_ret);
	if (type != CL_DEVICE_TYPE_ALL && (type == 0 || (type & ~(cl_device_type)KNOWN_DEVICE_TYPES)))
		return CL_INVALID_DEVICE_TYPE;
	if (devices ? room == 0 : !count_ret)
		return CL_INVALID_VALUE;
	if (chosen < list->count && shown_platform(platform) == list->platforms[chosen])
		driver.clGetDeviceInfo(list->devices[chosen], CL_DEVICE_TYPE, sizeof(own_type), &own_type,
				       NULL);

	const bool found = own_type != 0 && (type & (own_type | CL_DEVICE_TYPE_DEFAULT));
	if (count_ret)
		*count_ret = found;
	if (found && devices)
		devices[0] = list->devices[chosen];
	return found ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static cl_context create_context_from_type(const cl_context_properties *properties, cl_device_type type,
					   void (*notify)(const char *, const void *, size_t, void *),
					   void *user_data, cl_int *error_ret)
{
	cl_device_id device;

	if (shows_all())
		return driver.clCreateContextFromType(properties, type, notify, user_data, error_ret);

	const cl_int error = get_devices(NULL, type, 1, &device, NULL);

	if (!error)
		return driver.clCreateContext(properties, 1, &device, notify, user_data, error_ret);
	set_error(error_ret, error);
	return NULL;
}

void device_filter_install(cl_icd_dispatch *table)
{
	const int setting = job_page->settings.device;

	if (setting == ALL_DEVICES)
		snprintf(address, sizeof(address), "%s", secure_getenv(GPU_VARIABLE) ?: "");
	if (setting == ALL_DEVICES && !*address)
		return;
	chosen = setting;
	table->clGetPlatformIDs = get_platforms;
	table->clGetPlatformInfo = get_platform_info;
	table->clGetDeviceIDs = get_devices;
	table->clCreateContextFromType = create_context_from_type;
}
