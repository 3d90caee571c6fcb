/* Twins of a pipeline whose shader reads the number of its groups: one for each grid that is cut. */
#pragma once

#include "kernels/vulkan/pipeline.h"

/*
 * For the worker. A new twin is compiled on a thread of its own, which wakes the worker once it is settled;
 * keep the pipeline until then. NULL if the pipeline has too many.
 */
struct twin *twin_get(struct pipeline *pipeline, const uint32_t groups[3]);

/* Returns a null handle if it fails. */
VkPipeline twin_compile(const struct device *device, const struct spirv *code,
			VkComputePipelineCreateInfo recipe, const uint32_t groups[3]);
