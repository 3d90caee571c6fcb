/* The program's calls that put work on a queue, and the worker's part in what they leave held. */
#pragma once

#include "kernels/vulkan/queue.h"

extern const struct hook submit_hooks[];

/* False if there is no worker. */
bool submit_start(void);

/* Has the worker follow a device's queues. */
void submit_follow(struct device *device);

/* Returns once the worker has nothing more to do with it. */
void submit_forget(struct device *device);
