#include "kernels/vulkan/twin.h"

#include "kernels/core/worker.h"

#define TWINS_MAX 256

VkPipeline twin_compile(const struct device *device, const struct spirv *code,
			VkComputePipelineCreateInfo recipe, const uint32_t groups[3])
{
	AUTO_FREE const struct spirv *fixed = spirv_fix_group_count(code, groups);
	VkPipeline twin = VK_NULL_HANDLE;

	if (!fixed)
		return VK_NULL_HANDLE;
	const VkShaderModuleCreateInfo module = { .sType = TYPE(SHADER_MODULE_CREATE_INFO),
						  .codeSize = fixed->count * sizeof(*fixed->words),
						  .pCode = fixed->words };
	if (device->CreateShaderModule(device->handle, &module, NULL, &recipe.stage.module) < 0)
		return VK_NULL_HANDLE;
	device->CreateComputePipelines(device->handle, VK_NULL_HANDLE, 1, &recipe, NULL, &twin);
	device->DestroyShaderModule(device->handle, recipe.stage.module, NULL);
	return twin;
}

static void *build(void *record)
{
	struct twin *twin = record;
	const struct pipeline *pipeline = twin->pipeline;

	twin->handle =
		twin_compile(pipeline->device, pipeline->module->code, *pipeline->recipe, twin->groups);
	twin->is_settled = true;
	worker_wake();
	return NULL;
}

struct twin *twin_get(struct pipeline *pipeline, const uint32_t groups[3])
{
	unsigned count = 0;
	struct twin *twin;

	for (twin = pipeline->twins; twin; twin = twin->next, count++)
		if (memcmp(twin->groups, groups, sizeof(twin->groups)) == 0)
			return twin;
	twin = count < TWINS_MAX ? malloc(sizeof(*twin)) : NULL;
	if (!twin)
		return NULL;
	*twin = (struct twin){ .next = pipeline->twins,
			       .pipeline = pipeline,
			       .groups = { groups[0], groups[1], groups[2] } };
	pipeline->twins = twin;
	if (!thread_start(build, twin))
		twin->is_settled = true;
	return twin;
}
