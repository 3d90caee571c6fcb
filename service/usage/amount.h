/* Amounts of use, and the arithmetic of dividing a GPU's among its processes. No I/O here. */
#pragma once

#include "base/base.h"

#define AMOUNT_UNKNOWN INT64_C(-1)

/* Any of them can be unknown. A driver that does not count is not an idle one. */
struct amount {
	int64_t busy_ns, peak_bytes, energy_uj;
};

#define NO_AMOUNT ((struct amount){ AMOUNT_UNKNOWN, AMOUNT_UNKNOWN, AMOUNT_UNKNOWN })

void amount_add(struct amount *sum, const struct amount *more);

/* What follows from going on at the same rate. It is never more than fully busy. */
struct amount amount_extend(const struct amount *last, int64_t last_elapsed_ns, int64_t further_ns);

/* What is known of a whole GPU over one interval. */
struct interval {
	int64_t elapsed_ns;
	int64_t busy_ns, energy_uj; /* by its sensors, or unknown */
	bool counts_waiting;	    /* its driver also counts a job's wait behind another's */
};

/*
 * Brings the processes' times in line with the GPU's, and divides its energy by them. Returns the GPU's time
 * that is left over for several processes that nothing counts; a single one gets it.
 */
int64_t amounts_divide(struct amount *amounts, size_t count, const struct interval *interval);

#define LOAD_WINDOW_S 10

/* Busy time in each of the last seconds. Starts as all zeroes. */
struct load {
	struct {
		int64_t second, busy_ns;
	} seconds[LOAD_WINDOW_S + 1];
};

void load_add(struct load *load, int64_t busy_ns, int64_t from_ns, int64_t until_ns);

/* Over the window, in which all that was not added counts as idle. */
int load_percent(const struct load *load, int64_t now_ns);
