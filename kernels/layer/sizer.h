/*
 * Chooses the size of the next slice, in work-items, from the time that earlier ones took.
 *
 * Above one wave (what the device runs at once) time is proportional to size. Below it a smaller slice
 * may be no shorter. A GPU's wave is only known as an upper bound, so there the sizer halves on trial
 * and goes back when that did not help.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define LONG_BEYOND_DOUBT 4 /* time slices; less may be a hiccup of the machine */

struct sizer {
	uint64_t size;
	uint64_t wave;
	bool wave_is_exact;
	double ns_per_item; /* of the last slice; 0 before the first */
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
};

/* Begins a launch, at one wave at most, since the kernel's cost may have changed. Keeps what was learnt. */
void sizer_begin(struct sizer *sizer, uint64_t launch_items, uint64_t wave, bool wave_is_exact);

void sizer_record(struct sizer *sizer, uint64_t items, int64_t took_ns, int64_t target_ns);
