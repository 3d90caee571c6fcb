#include "tests/model/test_layer.h"

#include "kernels/icd/devices.h"

#define EXPORT __attribute__((visibility("default")))

cl_icd_dispatch below;

EXPORT cl_int clGetLayerInfo(cl_layer_info name, size_t size, void *value, size_t *size_ret)
{
	static const cl_layer_api_version version = CL_LAYER_API_VERSION_100;

	return name == CL_LAYER_API_VERSION ? answer_query(&version, sizeof(version), size, value, size_ret)
					    : CL_INVALID_VALUE;
}

EXPORT cl_int clInitLayer(cl_uint entries, const cl_icd_dispatch *target, cl_uint *entries_ret,
			  const cl_icd_dispatch **table_ret)
{
	static cl_icd_dispatch table;

	*entries_ret = MIN(entries, sizeof(table) / sizeof(void *));
	memcpy(&below, target, *entries_ret * sizeof(void *));
	table = below;
	test_layer_install(&table);
	*table_ret = &table;
	return CL_SUCCESS;
}

cl_int answer_wrapped(const char *before, const char *after, cl_device_id device, cl_device_info name,
		      size_t size, void *value, size_t *size_ret)
{
	AUTO_FREE char *real = device_text(below.clGetDeviceInfo, device, name);
	char text[8192];

	if (!real || !FORMAT_INTO(text, "%s%s%s", before, real, after))
		return CL_INVALID_DEVICE;
	return answer_query(text, strlen(text) + 1, size, value, size_ret);
}

bool is_probe_kernel(cl_kernel kernel)
{
	char name[256] = "";

	below.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof(name), name, NULL);
	return strncmp(name, "gpunice_", strlen("gpunice_")) == 0;
}

cl_event new_gate(cl_command_queue queue)
{
	cl_context context = NULL;

	below.clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT, sizeof(context), &context, NULL);
	return below.clCreateUserEvent(context, NULL);
}
