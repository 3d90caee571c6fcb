/* Creates and destroys a device, with its queues at a low priority where the driver offers that. */
#pragma once

#include "kernels/vulkan/layer.h"

extern const struct hook device_hooks[];
