/*
 * Chooses the size of the next slice, in work-items, from the time that earlier ones took.
 *
 * Above one wave (what the device runs at once) time is proportional to size. Below it a smaller slice
 * may be no shorter. A GPU's wave is only known as an upper bound, so there the sizer halves on trial
 * and goes back when that did not help.
 *
 * Some runtimes also take a fixed time for each submission. Slices of different sizes show it, and then get
 * enough work for it to be a small part of them.
 *
 * Where the host's scheduler has a part in the time, it only ever adds to it, and as much to a small slice as
 * to a large one. There the cheapest of the last few slices counts.
 */
#pragma once

#include "base/base.h"
#include "kernels/core/exports.h"

#define SIZER_RATES_KEPT 5

struct sizer {
	uint64_t size;
	uint64_t wave;
	bool wave_is_exact;
	double ns_per_item; /* of the last slice, without the fixed time; 0 before the first */
	bool steady;	    /* the next slice may be sent before the last has been measured */

	/*
	 * Cheap groups say nothing of dear ones further on, so the size also has a ceiling for each launch.
	 */
	uint64_t ceiling;
	uint64_t next_ceiling;	 /* from the dearest slice so far; 0: none was long enough to tell */
	double long_ns_per_item; /* of the last slice, if that was long enough to tell; else 0 */

	uint64_t proven_size; /* reached in an earlier launch, so no ramp is needed to get back to it */
	uint64_t floor;	      /* halving this did not help */
	unsigned floor_age;
	uint64_t trial_from_size;
	int64_t trial_from_ns;

	uint64_t launch_items;
	double rates[SIZER_RATES_KEPT]; /* of this launch's last slices; 0: none */

	struct overhead {
		int64_t fixed_ns;
		int64_t quickest_ns; /* of any slice, and so a bound for it */
		uint64_t quickest_waves;
		unsigned slices, next_trial;
	} overhead;
};

enum timing {
	TIMED_BY_GPU,
	TIMED_BY_CPU_DEVICE,
	TIMED_BY_HOST, /* which includes the runtime's own time */
};

struct sample {
	uint64_t items;
	int64_t took_ns;
	enum timing timing;
	bool was_submitted_early; /* behind a gate, so the host did not time its submission */
};

/* Less may be a hiccup of the machine, and those do not shrink with the slice. */
static inline int64_t long_beyond_doubt_ns(int64_t slice_ns)
{
	return MAX(4 * slice_ns, 14 * NS_PER_MS);
}

/* Begins a launch, at one wave at most, since the kernel's cost may have changed. Keeps what was learnt. */
void sizer_begin(struct sizer *sizer, uint64_t launch_items, uint64_t wave, bool wave_is_exact);

void sizer_record(struct sizer *sizer, struct sample sample, int64_t target_ns);

/* 0 if nothing is known. */
int64_t sizer_estimate_ns(const struct sizer *sizer, uint64_t items);

/* Into how many equal slices to cut a launch whose length is known. 1: cutting would cost more than it gives.
 */
uint64_t sizer_equal_slices(const struct sizer *sizer, int64_t launch_ns, int64_t target_ns);
