/* Names for a page's `apis`. Bits that stand for no API are left out, as the job may have written them. */
#pragma once

#include "kernels/control/page.h"
#include "lib/text/json.h"

extern const char *const api_names[API_COUNT];

struct apis_text {
	char text[64];
};

/* As in "OpenCL, Vulkan"; empty for none. */
struct apis_text apis_format(uint32_t apis);

json_object *apis_to_json(uint32_t apis);
uint32_t apis_from_json(const json_object *names);
