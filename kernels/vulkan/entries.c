#include "kernels/vulkan/entries.h"

#define CPU_COST_GROWTH 1.5

void entry_estimate_locked(struct entry *entry, enum verdict kept_whole, int64_t slice_ns, int64_t now_ns)
{
	const struct step *step = entry->step;

	function_count_launches(step->function, step->is_transfer);
	entry->estimate_ns = job_forced_slices > 1 ? COST_UNKNOWN
						   : cost_estimate_ns(step->function, &step->signature,
								      step->items, slice_ns, now_ns);
	entry->verdict = step->verdict != VERDICT_SLICED ? step->verdict : kept_whole;
	if (admission_is_short(entry->estimate_ns, slice_ns))
		entry->verdict = WHOLE_SHORT;
}

void entries_count(const struct entry *entries, unsigned count)
{
	for (unsigned i = 0; i < count; i++)
		entries[i].step->function->counters->launches[entries[i].verdict]++;
}

uint64_t entries_items(const struct entry *entries, unsigned count)
{
	uint64_t items = 0;

	for (unsigned i = 0; i < count; i++)
		items += entries[i].step->is_transfer ? 0 : entries[i].step->items;
	return items;
}

struct function *entries_main_function(const struct entry *entries, unsigned count)
{
	const struct entry *longest = entries;

	/* What is unknown counts as longest. */
	for (unsigned i = 1; i < count; i++)
		if ((uint64_t)entries[i].estimate_ns > (uint64_t)longest->estimate_ns)
			longest = &entries[i];
	return longest->step->function;
}

static double weight(const struct entry *entry, int64_t slice_ns)
{
	return (double)(entry->estimate_ns > 0 ? entry->estimate_ns : slice_ns);
}

void entries_learn(const struct entry *entries, unsigned count, const struct measurement *measurement,
		   int64_t slice_ns, bool is_sure)
{
	const double took_ns = (double)measurement->took_ns;
	double total = 0;

	for (unsigned i = 0; i < count; i++)
		total += weight(&entries[i], slice_ns);
	/* A CPU device is often held up for a while, so there a cost rises by steps unless it is beyond
	 * doubt. */
	const bool may_be_noise = measurement->timing == TIMED_BY_CPU_DEVICE &&
				  measurement->took_ns < long_beyond_doubt_ns(slice_ns);
	const double believed_ns = may_be_noise ? MIN(took_ns, total * CPU_COST_GROWTH) : took_ns;

	for (unsigned i = 0; i < count; i++) {
		const struct step *step = entries[i].step;
		const double part = weight(&entries[i], slice_ns) / total;

		step->function->counters->busy_ns += (int64_t)(part * (double)measurement->new_ns);
		job_note_whole_launch(step->function->counters, entries[i].verdict, (int64_t)(part * took_ns),
				      is_sure);
		pthread_mutex_lock(&core_lock);
		cost_record(step->function, &step->signature, step->items, (int64_t)(part * believed_ns),
			    slice_ns);
		pthread_mutex_unlock(&core_lock);
	}
}
