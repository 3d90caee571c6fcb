/*
 * Every other vkCmd* and vkQueue* function, those newer than our headers too. A command has its buffer run
 * whole, and a call on a queue comes after the work that the queue holds.
 */
#pragma once

#include "kernels/vulkan/layer.h"

/* Returns what the program is to call in place of the driver's function, which may be that function. */
PFN_vkVoidFunction stub_for(struct device *device, const char *name, PFN_vkVoidFunction next);
