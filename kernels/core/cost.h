/*
 * What launches of one kernel function have cost. Programs set the length of a kernel through its
 * arguments, so launches are told apart by the magnitudes of their grid and their scalar arguments.
 * Records are kept by name, as some programs make a new kernel object for every launch.
 * All of it is under core_lock.
 */
#pragma once

#include "kernels/core/job.h"
#include "kernels/core/object.h"
#include "kernels/core/sizer.h"

#define COSTS_KEPT 64
#define COST_UNKNOWN (-1)
#define MAGNITUDE_SLOTS 16

/* What a grid, an argument or a whole launch looks like. */
struct signature {
	uint64_t key; /* coarse: all floats are alike, so that a random seed does not make a new record */
	uint64_t magnitudes; /* fine: a bit for each order of magnitude */
};

struct launch_signature {
	uint64_t key;
	uint64_t magnitudes[MAGNITUDE_SLOTS];
};

struct cost {
	uint64_t key;
	double ns_per_item; /* 0: never measured */
	struct sizer sizer;
	uint64_t magnitudes;	    /* a hash of those of the last launch that was measured */
	unsigned agreeing_launches; /* lately, in their magnitudes and their cost */
	int64_t last_launch_ns, last_sample_ns, last_took_ns;
};

struct function {
	struct object object;
	struct function *next;
	struct page_kernel *counters; /* from its first launch on */
	struct cost costs[COSTS_KEPT];
	unsigned costs_made, last_used;
	unsigned waiting_unmeasured;

	/* A launch is believed to be short only if its magnitudes are near those of short ones. */
	uint64_t short_magnitudes[MAGNITUDE_SLOTS];
	/*
	 * While no launch was long, new records start from this, so that many kinds of launch cost nothing.
	 */
	double short_ns_per_item;
	bool was_long;
	struct overhead overhead; /* what its latest launch knew */
	bool has_run[2];	  /* whole, and in slices: so the runtime has compiled it */
	int64_t last_sample_ns;
	int64_t untracked_ns; /* its estimated time that the counters do not have yet */
	char name[];
};

/* Returns a record with one reference, or NULL. It needs no lock. */
struct function *function_new(const char *name);

/* Gives it its counters on the page, if it has none yet. */
void function_count_launches(struct function *function, bool is_transfer);

struct launch_signature cost_sign_grid(uint64_t items, uint64_t group_items, unsigned device_index);
struct signature cost_sign_argument(unsigned index, const void *value, size_t size);
void cost_add_argument(struct launch_signature *launch, unsigned index, struct signature argument);

/* Makes a record if there is none, in place of the oldest. */
struct cost *cost_find(struct function *function, uint64_t key);

int64_t cost_estimate_ns(struct function *function, const struct launch_signature *signature, uint64_t items,
			 int64_t slice_ns, int64_t now_ns);
/* Whether launches like this one have kept to their estimate. */
bool cost_is_steady(const struct cost *cost, const struct launch_signature *signature);

void cost_record(struct function *function, const struct launch_signature *signature, uint64_t items,
		 int64_t took_ns, int64_t slice_ns);
