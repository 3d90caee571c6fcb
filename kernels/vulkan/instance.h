/* Instances, and which devices they show. */
#pragma once

#include "kernels/vulkan/layer.h"

extern const struct hook instance_hooks[];
