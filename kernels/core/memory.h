/* The job's count of GPU memory, over all its processes and APIs, and its cap. */
#pragma once

#include "kernels/core/job.h"

/* UINT64_MAX if there is none. */
uint64_t memory_cap(void);

/* Call it before allocating. False, with nothing charged and the user told, if that would pass the cap. */
bool memory_charge(uint64_t bytes);

/* Call it once the driver has granted what was charged. */
void memory_note_peak(void);

/* Only for the process that was charged, and not for a forked child that has its records. */
void memory_refund(uint64_t bytes);
