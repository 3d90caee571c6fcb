/* Instances, and which devices they show. */
#pragma once

#include "kernels/vulkan/layer.h"

extern const struct hook instance_hooks[];

/* All that it takes to hand out the functions of the layer below. */
extern const struct hook bystander_hooks[];
