/* How often a GPU's counters are read, as a pure decision. They add up, so only an ending file is in a hurry.
 */
#pragma once

#include "base/base.h"

/* Starts as all zeroes. */
struct pace {
	int64_t joined_ns, worked_ns; /* when the GPU last got a job, and when it last had work to speak of */
	int64_t cost_ns;	      /* the processor time of the last reading */
	int64_t sleep_delay_ns;	      /* from gpu_sleep_delay_ns(); 0 while it sleeps */
	bool is_working;
};

void pace_note_reading(struct pace *pace, int64_t busy_ns, int64_t elapsed_ns, int64_t now_ns);
int64_t pace_wait_ns(const struct pace *pace, int64_t now_ns);
