/* Checks that a driver gives the parts of a dispatch the ids of the whole. */
#pragma once

#include "kernels/vulkan/queue.h"

/* Runs on a queue that the program has not got yet, once for each GPU. Tells the user if it fails. */
bool check_passes(struct queue *queue);
