/* Shows the program some devices, and only their platforms, since many programs take the first. */
#include "base/comma_list.h"
#include "kernels/control/handover.h"
#include "kernels/opencl/device.h"

#define KNOWN_DEVICE_TYPES                                                                                   \
	(CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_ACCELERATOR |     \
	 CL_DEVICE_TYPE_CUSTOM)

static int chosen_index;
static char
	addresses[DEVICES_MAX * PCI_ADDRESS_SIZE]; /* of a queued job's GPUs; empty if an index was given */

static const char *address_of(unsigned index)
{
	return device_get(device_list()->devices[index])->core.address;
}

/* A GPU that two runtimes offer is shown once. */
static bool is_chosen(unsigned index)
{
	if (!*addresses)
		return (int)index == chosen_index;
	for (unsigned i = 0; i < index; i++)
		if (strcmp(address_of(i), address_of(index)) == 0)
			return false;
	return *address_of(index) && comma_list_has(addresses, address_of(index));
}

/* The first platform with a chosen device after `earlier`, which may be NULL. Those of a platform are
 * adjacent. */
static cl_platform_id next_platform(cl_platform_id earlier)
{
	const struct device_list *list = device_list();
	bool is_past = !earlier;

	for (unsigned i = 0; i < list->count; i++) {
		is_past |= list->platforms[i] == earlier;
		if (is_past && list->platforms[i] != earlier && is_chosen(i))
			return list->platforms[i];
	}
	return NULL;
}

/* The runtimes cannot be asked while the loader starts. If none of them gives such an address, all stay. */
static bool shows_all(void)
{
	return *addresses && !next_platform(NULL);
}

static cl_int get_platforms(cl_uint room, cl_platform_id *platforms, cl_uint *count_ret)
{
	cl_uint count = 0;

	if (shows_all())
		return driver.clGetPlatformIDs(room, platforms, count_ret);
	if (platforms ? room == 0 : !count_ret)
		return CL_INVALID_VALUE;
	for (cl_platform_id platform = NULL; (platform = next_platform(platform)); count++)
		if (platforms && count < room)
			platforms[count] = platform;
	if (count_ret)
		*count_ret = count;
	return count > 0 ? CL_SUCCESS : CL_PLATFORM_NOT_FOUND_KHR;
}

/* No platform means the default one, which is now the first that is shown. */
static cl_platform_id shown_platform(cl_platform_id platform)
{
	return platform ?: next_platform(NULL);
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
	cl_uint count = 0;

	if (shows_all())
		return driver.clGetDeviceIDs(platform, type, room, devices, count_ret);
	if (type != CL_DEVICE_TYPE_ALL && (type == 0 || (type & ~(cl_device_type)KNOWN_DEVICE_TYPES)))
		return CL_INVALID_DEVICE_TYPE;
	if (devices ? room == 0 : !count_ret)
		return CL_INVALID_VALUE;
	platform = shown_platform(platform);
	for (unsigned i = 0; i < list->count; i++) {
		cl_device_type own_type = 0;

		if (list->platforms[i] != platform || !is_chosen(i))
			continue;
		driver.clGetDeviceInfo(list->devices[i], CL_DEVICE_TYPE, sizeof(own_type), &own_type, NULL);
		const bool is_wanted = type & (own_type | CL_DEVICE_TYPE_DEFAULT);
		if (is_wanted && devices && count < room)
			devices[count] = list->devices[i];
		count += is_wanted;
		/* The first is the default. */
		type &= ~(cl_device_type)CL_DEVICE_TYPE_DEFAULT;
	}
	if (count_ret)
		*count_ret = count;
	return count > 0 ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

static cl_context create_context_from_type(const cl_context_properties *properties, cl_device_type type,
					   void (*notify)(const char *, const void *, size_t, void *),
					   void *user_data, cl_int *error_ret)
{
	cl_device_id devices[DEVICES_MAX];
	cl_uint count;

	if (shows_all())
		return driver.clCreateContextFromType(properties, type, notify, user_data, error_ret);

	const cl_int error = get_devices(NULL, type, DEVICES_MAX, devices, &count);

	if (!error)
		return driver.clCreateContext(properties, count, devices, notify, user_data, error_ret);
	set_error(error_ret, error);
	return NULL;
}

void device_filter_install(cl_icd_dispatch *table)
{
	const int setting = job_page->settings.device;

	if (setting == ALL_DEVICES)
		snprintf(addresses, sizeof(addresses), "%s", secure_getenv(GPU_VARIABLE) ?: "");
	if (setting == ALL_DEVICES && !*addresses)
		return;
	chosen_index = setting;
	table->clGetPlatformIDs = get_platforms;
	table->clGetPlatformInfo = get_platform_info;
	table->clGetDeviceIDs = get_devices;
	table->clCreateContextFromType = create_context_from_type;
}
