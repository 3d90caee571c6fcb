/* The program's waits. It sleeps in the layer while its work is held, and a lost device ends them all. */
#pragma once

#include "kernels/vulkan/layer.h"

extern const struct hook wait_hooks[];
