#include "lib/text/apis.h"

const char *const api_names[API_COUNT] = {
	[API_OPENCL] = "OpenCL",
	[API_VULKAN] = "Vulkan",
	[API_CUDA] = "CUDA",
	[API_HIP] = "HIP",
};

struct apis_text apis_format(uint32_t apis)
{
	struct apis_text ret = { "" };
	char *end = ret.text;

	for (enum api api = 0; api < API_COUNT; api++)
		if (apis & 1U << api)
			end = stpcpy(stpcpy(end, end == ret.text ? "" : ", "), api_names[api]);
	return ret;
}

json_object *apis_to_json(uint32_t apis)
{
	json_object *names = json_object_new_array();

	for (enum api api = 0; api < API_COUNT; api++)
		if (apis & 1U << api)
			json_append(names, json_text(api_names[api]));
	return names;
}

uint32_t apis_from_json(const json_object *names)
{
	uint32_t apis = 0;

	for (size_t i = 0; i < json_length(names); i++)
		for (enum api api = 0; api < API_COUNT; api++)
			if (strcmp(json_object_get_string(json_object_array_get_idx(names, i)) ?: "",
				   api_names[api]) == 0)
				apis |= 1U << api;
	return apis;
}
