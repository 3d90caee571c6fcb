/* What is known of launches of one function or graph, on grids of about one size. Under front_end_lock. */
#pragma once

#include "kernels/core/wait.h"
#include "kernels/cuda/driver.h"

struct kernel {
	uint64_t key;
	struct page_kernel *counters;
	struct estimate estimate;
	int64_t named_ns, timed_ns;
	bool is_collective; /* it waits for other ranks, as NCCL's do */
};

/* The table has a fixed size, so the record may later be given to another. */
struct kernel *kernel_find(void *function, enum launched launched, uint64_t items, unsigned device,
			   int64_t now_ns);
