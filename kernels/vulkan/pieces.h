/* Gives the pacer a submission, whose pieces are runs of short steps, long steps, or parts of a dispatch. */
#pragma once

#include "kernels/vulkan/queue.h"

/* For the worker, with the oldest submission that a queue holds. It is released with its last piece. */
void pieces_start(struct submission *submission);
