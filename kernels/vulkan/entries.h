/* The steps of a submission, with what each is expected to cost. Several share one measurement. */
#pragma once

#include "kernels/core/meter.h"
#include "kernels/vulkan/log.h"

struct entry {
	const struct step *step;
	unsigned buffer;
	int64_t estimate_ns;  /* or COST_UNKNOWN */
	enum verdict verdict; /* if it is not cut */
};

/* Estimates an entry, and says why it would run whole. Needs core_lock. */
void entry_estimate_locked(struct entry *entry, enum verdict kept_whole, int64_t slice_ns, int64_t now_ns);

/* Counts entries that go whole. */
void entries_count(const struct entry *entries, unsigned count);

/* The work-items of their dispatches. */
uint64_t entries_items(const struct entry *entries, unsigned count);

/* The one that is expected to take longest. */
struct function *entries_main_function(const struct entry *entries, unsigned count);

/* Shares the time of a batch among its entries, as their estimates were. Unless `is_sure`, it may include
 * more. */
void entries_learn(const struct entry *entries, unsigned count, const struct measurement *measurement,
		   int64_t slice_ns, bool is_sure);
