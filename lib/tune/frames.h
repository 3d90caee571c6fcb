/* How many tasks can share a GPU before the desktop loses frames. */
#pragma once

#include "kernels/control/page.h"

/*
 * For tasks like the one that has this page, where each pass of a frame can wait for a slice of that length.
 * 0 for any number.
 */
unsigned frames_task_limit(const struct page *page, int64_t slice_ns);
