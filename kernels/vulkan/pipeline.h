/* Compute pipelines, and the shader modules and layouts that they are made from. */
#pragma once

#include "kernels/core/cost.h"
#include "kernels/vulkan/arena.h"
#include "kernels/vulkan/layer.h"
#include "kernels/vulkan/spirv.h"

/* A program may destroy a layout after recording, so the driver's lasts as long as this record. */
struct layout {
	struct object object;
	const struct device *device;
	VkPipelineLayout handle;
	uint32_t constant_bytes;
	uint32_t set_count;
	struct set_layout *sets[]; /* which a twin may be compiled from */
};

struct module {
	struct object object;
	uint64_t hash;
	struct spirv *code;
};

/* VkPipelineCreateFlags2CreateInfo, which is newer than some headers. It overrides a pipeline's flags. */
struct wide_flags {
	VkStructureType type;
	const void *next;
	uint64_t flags;
};

struct pipeline {
	struct object object;
	const struct device *device;
	VkPipeline handle;
	struct shader shader;
	enum verdict verdict; /* for a long dispatch */
	uint64_t hash;
	uint32_t constant_bytes;
	struct function *function; /* from its first dispatch on; under core_lock */
	bool has_run;		   /* the worker's */

	/* For a shader that reads the number of its groups; see twin.h. */
	struct arena arena;
	VkComputePipelineCreateInfo *recipe;
	struct module *module;
	struct layout *layout;
	struct twin *twins;
};

/* A copy of a pipeline for the parts of one grid. */
struct twin {
	struct twin *next;
	const struct pipeline *pipeline;
	uint32_t groups[3];
	VkPipeline handle; /* null if it could not be built */
	_Atomic bool is_settled;
	bool has_run;
};

extern const struct hook pipeline_hooks[];

/* NULL if memory ran out. */
struct function *pipeline_function(struct pipeline *pipeline);

/* Generated. */
VkComputePipelineCreateInfo *copy_VkComputePipelineCreateInfo(struct arena *arena,
							      const VkComputePipelineCreateInfo *original);
