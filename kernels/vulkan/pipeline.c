#include "kernels/vulkan/pipeline.h"

#include <inttypes.h>

#define WIDE_FLAGS_TYPE ((VkStructureType)1000470005)
/* What a twin has no use for. */
#define PROGRAM_FLAGS                                                                                        \
	(VK_PIPELINE_CREATE_DERIVATIVE_BIT | VK_PIPELINE_CREATE_FAIL_ON_PIPELINE_COMPILE_REQUIRED_BIT)

struct set_layout {
	struct object object;
	const struct device *device;
	VkDescriptorSetLayout handle;
};

static void destroy_set_layout_record(void *record)
{
	struct set_layout *layout = record;

	layout->device->DestroyDescriptorSetLayout(layout->device->handle, layout->handle, NULL);
	free(layout);
}

/* The program's allocator may be called only within the program's calls, so layouts do not use it. */
static VkResult create_set_layout(VkDevice handle, const VkDescriptorSetLayoutCreateInfo *info,
				  const VkAllocationCallbacks *allocator, VkDescriptorSetLayout *ret)
{
	const struct device *device = device_of(handle);
	struct set_layout *layout = malloc(sizeof(*layout));
	const VkResult result = layout ? device->CreateDescriptorSetLayout(handle, info, NULL, ret)
				       : VK_ERROR_OUT_OF_HOST_MEMORY;

	(void)allocator;
	if (result < 0) {
		free(layout);
		return result;
	}
	*layout = (struct set_layout){ .device = device, .handle = *ret };
	object_add(&layout->object, KIND_SET_LAYOUT, KEY(*ret), destroy_set_layout_record);
	return result;
}

static void destroy_set_layout(VkDevice handle, VkDescriptorSetLayout layout,
			       const VkAllocationCallbacks *allocator)
{
	(void)handle, (void)allocator;
	object_drop_handle(KIND_SET_LAYOUT, KEY(layout));
}

static void destroy_layout_record(void *record)
{
	struct layout *layout = record;

	layout->device->DestroyPipelineLayout(layout->device->handle, layout->handle, NULL);
	for (uint32_t i = 0; i < layout->set_count; i++)
		object_drop(layout->sets[i]);
	free(layout);
}

static VkResult create_layout(VkDevice handle, const VkPipelineLayoutCreateInfo *info,
			      const VkAllocationCallbacks *allocator, VkPipelineLayout *ret)
{
	const struct device *device = device_of(handle);
	struct layout *layout = malloc(sizeof(*layout) + info->setLayoutCount * sizeof(*layout->sets));
	const VkResult result =
		layout ? device->CreatePipelineLayout(handle, info, NULL, ret) : VK_ERROR_OUT_OF_HOST_MEMORY;

	(void)allocator;
	if (result < 0) {
		free(layout);
		return result;
	}
	*layout = (struct layout){ .device = device, .handle = *ret, .set_count = info->setLayoutCount };
	for (uint32_t i = 0; i < layout->set_count; i++)
		layout->sets[i] = object_hold_handle(KIND_SET_LAYOUT, KEY(info->pSetLayouts[i]));
	for (uint32_t i = 0; i < info->pushConstantRangeCount; i++)
		layout->constant_bytes =
			MAX(layout->constant_bytes,
			    info->pPushConstantRanges[i].offset + info->pPushConstantRanges[i].size);
	object_add(&layout->object, KIND_LAYOUT, KEY(*ret), destroy_layout_record);
	return result;
}

static void destroy_layout(VkDevice handle, VkPipelineLayout layout, const VkAllocationCallbacks *allocator)
{
	(void)handle, (void)allocator;
	object_drop_handle(KIND_LAYOUT, KEY(layout));
}

static void destroy_module_record(void *record)
{
	free(((struct module *)record)->code);
	free(record);
}

static struct module *module_new(const VkShaderModuleCreateInfo *info)
{
	struct module *module = malloc(sizeof(*module));
	struct spirv *code = spirv_new(info->pCode, info->codeSize);

	if (!module || !code) {
		free(module);
		free(code);
		return NULL;
	}
	*module =
		(struct module){ .hash = hash_bytes(HASH_START, info->pCode, info->codeSize), .code = code };
	object_init(&module->object, destroy_module_record);
	return module;
}

static VkResult create_module(VkDevice handle, const VkShaderModuleCreateInfo *info,
			      const VkAllocationCallbacks *allocator, VkShaderModule *ret)
{
	const VkResult result = device_of(handle)->CreateShaderModule(handle, info, allocator, ret);
	struct module *module = result == VK_SUCCESS ? module_new(info) : NULL;

	if (module)
		object_add(&module->object, KIND_MODULE, KEY(*ret), destroy_module_record);
	return result;
}

static void destroy_module(VkDevice handle, VkShaderModule module, const VkAllocationCallbacks *allocator)
{
	object_forget(KIND_MODULE, KEY(module));
	device_of(handle)->DestroyShaderModule(handle, module, allocator);
}

static void release_twins(struct pipeline *pipeline)
{
	for (struct twin *twin; (twin = pipeline->twins); free(twin)) {
		pipeline->twins = twin->next;
		pipeline->device->DestroyPipeline(pipeline->device->handle, twin->handle, NULL);
	}
	object_drop(pipeline->layout);
	object_drop(pipeline->module);
	pipeline->layout = NULL;
	pipeline->module = NULL;
}

static void destroy_pipeline_record(void *record)
{
	struct pipeline *pipeline = record;

	release_twins(pipeline);
	object_drop(pipeline->function);
	arena_free(&pipeline->arena);
	free(pipeline);
}

static bool keep_recipe(struct pipeline *pipeline, VkComputePipelineCreateInfo info)
{
	struct wide_flags *wide = chain_find(info.pNext, WIDE_FLAGS_TYPE);

	if (wide) {
		info.pNext = wide->next;
		wide = arena_copy(&pipeline->arena, wide, sizeof(*wide));
	}
	info.flags &= ~PROGRAM_FLAGS;
	pipeline->recipe = copy_VkComputePipelineCreateInfo(&pipeline->arena, &info);
	if (pipeline->arena.is_incomplete)
		return false;
	if (wide) {
		*wide = (struct wide_flags){ wide->type, pipeline->recipe->pNext,
					     wide->flags & ~(uint64_t)PROGRAM_FLAGS };
		pipeline->recipe->pNext = wide;
	}
	return true;
}

/* Reads the shader, and where its dispatches can be cut, changes `info` to allow that. */
static enum verdict adapt(struct pipeline *pipeline, VkComputePipelineCreateInfo *info,
			  struct wide_flags *spare)
{
	const struct wide_flags *wide = chain_find(info->pNext, WIDE_FLAGS_TYPE);

	if (!pipeline->module || (wide && wide != info->pNext) ||
	    !spirv_read(pipeline->module->code, info->stage.pSpecializationInfo, &pipeline->shader))
		return WHOLE_FOREIGN_PROGRAM;
	if (!pipeline->device->cuts_dispatches)
		return WHOLE_RUNTIME_CHECK;
	info->flags |= VK_PIPELINE_CREATE_DISPATCH_BASE_BIT;
	if (wide) {
		*spare = (struct wide_flags){ wide->type, wide->next,
					      wide->flags | VK_PIPELINE_CREATE_DISPATCH_BASE_BIT };
		info->pNext = spare;
	}
	return !pipeline->shader.reads_group_count || keep_recipe(pipeline, *info) ? VERDICT_SLICED
										   : WHOLE_GROUP_COUNT;
}

/* A pipeline without a record is a command that the log does not know. */
static struct pipeline *pipeline_new(const struct device *device, VkComputePipelineCreateInfo *info,
				     struct wide_flags *spare)
{
	const VkShaderModuleCreateInfo *code = chain_find(info->stage.pNext, TYPE(SHADER_MODULE_CREATE_INFO));
	const VkSpecializationInfo *specialization = info->stage.pSpecializationInfo;
	struct pipeline *pipeline = malloc(sizeof(*pipeline));

	if (!pipeline)
		return NULL;
	*pipeline = (struct pipeline){
		.device = device,
		.shader.group_items = 1,
		.layout = object_hold_handle(KIND_LAYOUT, KEY(info->layout)),
		.module = code && !info->stage.module
				  ? module_new(code)
				  : object_hold_handle(KIND_MODULE, KEY(info->stage.module)),
	};
	object_init(&pipeline->object, destroy_pipeline_record);
	pipeline->constant_bytes = pipeline->layout ? pipeline->layout->constant_bytes : 0;
	pipeline->hash = pipeline->module ? pipeline->module->hash : 0;
	if (specialization)
		pipeline->hash = hash_bytes(pipeline->hash, specialization->pData, specialization->dataSize);
	pipeline->verdict = adapt(pipeline, info, spare);
	if (!pipeline->recipe)
		release_twins(pipeline);
	return pipeline;
}

static VkResult create_pipelines(VkDevice handle, VkPipelineCache cache, uint32_t count,
				 const VkComputePipelineCreateInfo *infos,
				 const VkAllocationCallbacks *allocator, VkPipeline *ret)
{
	const struct device *device = device_of(handle);
	AUTO_FREE VkComputePipelineCreateInfo *adapted = calloc(count, sizeof(*adapted));
	AUTO_FREE struct wide_flags *spares = calloc(count, sizeof(*spares));
	AUTO_FREE struct pipeline **pipelines = calloc(count, sizeof(*pipelines));

	if (!adapted || !spares || !pipelines)
		return device->CreateComputePipelines(handle, cache, count, infos, allocator, ret);
	for (uint32_t i = 0; i < count; i++) {
		adapted[i] = infos[i];
		pipelines[i] = pipeline_new(device, &adapted[i], &spares[i]);
		ret[i] = VK_NULL_HANDLE;
	}
	const VkResult result = device->CreateComputePipelines(handle, cache, count, adapted, allocator, ret);
	for (uint32_t i = 0; i < count; i++)
		if (pipelines[i] && ret[i]) {
			pipelines[i]->handle = ret[i];
			object_add(&pipelines[i]->object, KIND_PIPELINE, KEY(ret[i]),
				   destroy_pipeline_record);
		} else {
			object_drop(pipelines[i]);
		}
	return result;
}

static void destroy_pipeline(VkDevice handle, VkPipeline pipeline, const VkAllocationCallbacks *allocator)
{
	object_forget(KIND_PIPELINE, KEY(pipeline));
	device_of(handle)->DestroyPipeline(handle, pipeline, allocator);
}

/* Nearly every shader is called main, so its hash names it. */
struct function *pipeline_function(struct pipeline *pipeline)
{
	char name[PAGE_NAME_SIZE];

	pthread_mutex_lock(&core_lock);
	if (!pipeline->function && FORMAT_INTO(name, "shader-%08" PRIx32, (uint32_t)(pipeline->hash >> 32)))
		pipeline->function = function_new(name);
	struct function *function = pipeline->function;
	pthread_mutex_unlock(&core_lock);
	return function;
}

const struct hook pipeline_hooks[] = {
	HOOK(CreateDescriptorSetLayout, create_set_layout),
	HOOK(DestroyDescriptorSetLayout, destroy_set_layout),
	HOOK(CreatePipelineLayout, create_layout),
	HOOK(DestroyPipelineLayout, destroy_layout),
	HOOK(CreateShaderModule, create_module),
	HOOK(DestroyShaderModule, destroy_module),
	HOOK(CreateComputePipelines, create_pipelines),
	HOOK(DestroyPipeline, destroy_pipeline),
	{ 0 },
};
