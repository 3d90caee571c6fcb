/* Submissions that go past the pacer: the short ones, and all on a queue that is left alone. */
#pragma once

#include "kernels/vulkan/queue.h"

#define DIRECT_WAITING VK_NOT_READY
#define DIRECT_GATED VK_INCOMPLETE

/* Sends the submission that is next on its queue, unless it waits for a signal or needs the pacer. */
VkResult direct_try(struct submission *submission);

/* For the worker: accounts for those that have ended. Returns whether any has. */
bool direct_collect(struct queue *queue);

/* For the worker: tells the pass of those on the device. */
void direct_watch(struct queue *queue, struct pass *pass);
