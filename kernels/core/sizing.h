/* The sizes of one launch's slices: starts from what its kernel has cost, and adds to that what it learns. */
#pragma once

#include "kernels/core/cost.h"
#include "kernels/core/meter.h"

struct sizing {
	/* From the front end. */
	struct function *function;
	struct launch_signature signature;
	uint64_t items;
	uint64_t wave; /* the items that the device runs at once. 0: not known, so the sizer learns nothing */
	bool wave_is_exact;
	enum verdict verdict;
	bool failed;

	int64_t estimate_ns; /* of the whole launch, or COST_UNKNOWN */
	struct sizer sizer;  /* its size is that of the next slice */
	bool is_steady;	     /* launches like it have kept to their estimate */
	bool outgrew_slices; /* one was far too long, so equal slices will not do */
	uint64_t measured_items;
	int64_t measured_work_ns;
};

/* What a piece was, for sizing_learn(). */
struct part {
	uint64_t items;
	int64_t estimate_ns;
	bool is_last, may_compile, overlaps;
};

/* What a slice should take: an eighth short, which is the pacer's lead, so that a frame waits one at most. */
static inline int64_t sizing_target_ns(int64_t slice_ns)
{
	return slice_ns - slice_ns / 8;
}

void sizing_recall_locked(struct sizing *sizing, const struct cost *cost);

/* Call it when the launch may start: in a deep queue, much has been learnt since it was enqueued. */
void sizing_begin(struct sizing *sizing, int64_t slice_ns);

/* Into how many equal slices to cut it. 0 unless it is steady, and short enough. */
uint64_t sizing_equal_slices(const struct sizing *sizing, int64_t slice_ns);

/* Counts a slice, or a launch that ran whole, and learns from it. */
void sizing_learn(struct sizing *sizing, struct part part, const struct measurement *measurement,
		  int64_t slice_ns);
