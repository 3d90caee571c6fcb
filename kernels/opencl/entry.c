/* The entry points that an OpenCL loader looks for. */
#include "kernels/control/handover.h"
#include "kernels/opencl/kernel.h"
#include "kernels/opencl/layer.h"
#include "kernels/opencl/queue.h"

#include <dlfcn.h>
#include <sys/stat.h>

#define TABLE_ENTRIES (sizeof(cl_icd_dispatch) / sizeof(void *))

/* Loaders from 2026 on ask for this in place of clInitLayer. */
EXPORT cl_int clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch *target, cl_uint *entries_ret,
					const cl_icd_dispatch **table_ret, const cl_properties *properties);

cl_icd_dispatch driver;

/*
 * Loaders split OPENCL_LAYERS in place, which leaves only its first entry for the program's children.
 * Our entry is the last, so the split is over by now. `gpunice run` passes a copy of the list.
 * The program may have threads, so this swaps one pointer where setenv() could move them all.
 */
static void restore_layer_list(void)
{
	const char *copy = secure_getenv(LAYERS_COPY_VARIABLE);
	const char *now = secure_getenv("OPENCL_LAYERS");
	static char *restored;

	if (!copy || !now || strncmp(copy, now, strlen(now)) != 0 || copy[strlen(now)] != ':' ||
	    asprintf(&restored, "OPENCL_LAYERS=%s", copy) < 0)
		return;
	for (char **entry = environ; *entry; entry++)
		if (*entry == now - strlen("OPENCL_LAYERS="))
			__atomic_store_n(entry, restored, __ATOMIC_RELEASE);
}

/* The worker calls through the loader after the program has closed it, and a new copy would go without us. */
static void pin_loader(void *address)
{
	Dl_info loader;

	if (dladdr(address, &loader))
		dlopen(loader.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
}

/*
 * A loader may add the installed layer to the one that `gpunice run` chose, and each would cut the other's
 * slices.
 */
static bool is_second_copy(void)
{
	const char *list = secure_getenv(SOCKET_VARIABLE) ? secure_getenv(LAYERS_COPY_VARIABLE) : NULL;
	const char *colon = list ? strrchr(list, ':') : NULL;
	struct stat chosen, own;
	Dl_info self;

	return list && stat(colon ? colon + 1 : list, &chosen) == 0 && dladdr(&driver, &self) &&
	       stat(self.dli_fname, &own) == 0 &&
	       (own.st_dev != chosen.st_dev || own.st_ino != chosen.st_ino);
}

/* Functions of extensions are called without the loader, and so without us. */
static void *watch_extension(const char *name, void *address)
{
	if (!address)
		return NULL;
	if (strcmp(name, "clCreateCommandQueueWithPropertiesKHR") == 0)
		return (void *)queue_create_with_properties;
	if (strncmp(name, "clSetKernel", strlen("clSetKernel")) == 0)
		kernel_arguments_may_be_hidden = true;
	return address;
}

static void *get_extension(const char *name)
{
	return watch_extension(name, driver.clGetExtensionFunctionAddress(name));
}

static void *get_extension_for_platform(cl_platform_id platform, const char *name)
{
	return watch_extension(name, driver.clGetExtensionFunctionAddressForPlatform(platform, name));
}

static void install(cl_icd_dispatch *table)
{
	table->clGetExtensionFunctionAddress = get_extension;
	table->clGetExtensionFunctionAddressForPlatform = get_extension_for_platform;
	command_install(table);
	device_install(table);
	device_filter_install(table);
	enqueue_install(table);
	event_install(table);
	kernel_install(table);
	memory_install(table);
	if (job_sliceable)
		program_install(table);
	queue_install(table);
	transfer_install(table);
	wait_install(table);
}

EXPORT cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *size_ret)
{
	static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;

	if (name == CL_LAYER_API_VERSION)
		return answer_query(&version, sizeof(version), size, value, size_ret);
	if (name == CL_LAYER_NAME)
		return answer_query("gpunice", sizeof("gpunice"), size, value, size_ret);
	return CL_INVALID_VALUE;
}

static cl_int start(cl_uint entries, const cl_icd_dispatch *target, cl_uint *entries_ret,
		    const cl_icd_dispatch **table_ret, void *caller)
{
	static cl_icd_dispatch table;
	static bool initialised;

	/* A second loader in the process would need a second `driver`, so it goes without us. */
	if (!target || !entries_ret || !table_ret || initialised)
		return CL_INVALID_VALUE;
	initialised = true;
	*entries_ret = MIN(entries, TABLE_ENTRIES);
	*table_ret = &table;
	memcpy(&driver, target, *entries_ret * sizeof(void *));
	table = driver;
	restore_layer_list();
	if (!is_second_copy() && job_join(API_OPENCL)) {
		pin_loader(caller);
		install(&table);
	}
	return CL_SUCCESS;
}

EXPORT cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *entries_ret,
			  const cl_icd_dispatch **table_ret)
{
	return start(entries, target, entries_ret, table_ret, __builtin_return_address(0));
}

EXPORT cl_int clInitLayerWithProperties(cl_uint entries, const cl_icd_dispatch *target, cl_uint *entries_ret,
					const cl_icd_dispatch **table_ret, const cl_properties *properties)
{
	(void)properties;
	return start(entries, target, entries_ret, table_ret, __builtin_return_address(0));
}
