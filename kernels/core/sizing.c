#include "kernels/core/sizing.h"

/* Up to this many, the small slices that would open and close a steady launch cost more than they protect. */
#define MAX_EQUAL_SLICES 16

void sizing_recall_locked(struct sizing *sizing, const struct cost *cost)
{
	sizing->sizer = cost->sizer;
	sizing->sizer.overhead = sizing->function->overhead;
	sizing->is_steady = cost_is_steady(cost, &sizing->signature);
}

void sizing_begin(struct sizing *sizing, int64_t slice_ns)
{
	pthread_mutex_lock(&core_lock);
	const struct cost *cost = cost_find(sizing->function, sizing->signature.key);
	sizing_recall_locked(sizing, cost);
	sizing->estimate_ns = cost_estimate_ns(sizing->function, &sizing->signature, sizing->items, slice_ns,
					       cost->last_launch_ns);
	pthread_mutex_unlock(&core_lock);
	if (sizing->wave > 0)
		sizer_begin(&sizing->sizer, sizing->items, sizing->wave, sizing->wave_is_exact);
}

uint64_t sizing_equal_slices(const struct sizing *sizing, int64_t slice_ns)
{
	if (!sizing->is_steady || sizing->estimate_ns < 0)
		return 0;
	const uint64_t count =
		sizer_equal_slices(&sizing->sizer, sizing->estimate_ns, sizing_target_ns(slice_ns));
	return count <= MAX_EQUAL_SLICES ? count : 0;
}

static void learn_from_slice(struct sizing *sizing, uint64_t items, int64_t took_ns, int64_t slice_ns)
{
	const int64_t believed_ns = MIN(took_ns, sizer_estimate_ns(&sizing->sizer, items) ?: took_ns);

	counter_raise_to(&job_page->longest_slice_ns, took_ns);
	sizing->measured_items += items;
	sizing->measured_work_ns += MAX(believed_ns - sizing->sizer.overhead.fixed_ns, 0);
	sizing->outgrew_slices |= believed_ns > long_beyond_doubt_ns(slice_ns);
}

/* What the launch would have taken in one piece. */
static int64_t whole_time_ns(const struct sizing *sizing)
{
	return sizing->sizer.overhead.fixed_ns +
	       (int64_t)((double)sizing->measured_work_ns * (double)sizing->items /
			 (double)sizing->measured_items);
}

static void learn_cost_locked(const struct sizing *sizing, bool is_last,
			      const struct measurement *measurement, int64_t slice_ns)
{
	struct function *function = sizing->function;
	struct cost *cost = cost_find(function, sizing->signature.key);
	const bool is_sliced = sizing->verdict == VERDICT_SLICED;

	cost->sizer = sizing->sizer;
	function->overhead = sizing->sizer.overhead;
	function->was_long |= sizing->measured_work_ns > long_beyond_doubt_ns(slice_ns);
	if (!is_last)
		return;

	const int64_t whole_ns = is_sliced ? whole_time_ns(sizing) : measurement->took_ns;
	/* On a busy host a small rise counts only once it repeats. */
	const bool may_be_noise =
		measurement->timing == TIMED_BY_HOST && whole_ns < long_beyond_doubt_ns(slice_ns);
	cost_record(function, &sizing->signature, sizing->items,
		    may_be_noise ? MIN(whole_ns, cost->last_took_ns ?: whole_ns) : whole_ns, slice_ns);
	/* Slices have shown their own spread, and their sum needs no smoothing. */
	if (is_sliced && cost->last_took_ns > 0)
		cost->ns_per_item = MIN(cost->ns_per_item, (double)MAX(whole_ns, 1) / (double)sizing->items);
	cost->last_took_ns = whole_ns;
}

void sizing_learn(struct sizing *sizing, struct part part, const struct measurement *measurement,
		  int64_t slice_ns)
{
	const int64_t took_ns = measurement->took_ns;
	const bool by_host = measurement->timing == TIMED_BY_HOST,
		   is_sliced = sizing->verdict == VERDICT_SLICED;
	const bool is_telling = !part.may_compile || !by_host || took_ns <= slice_ns;

	if (sizing->wave > 0 && is_telling && !(part.overlaps && by_host && took_ns < part.estimate_ns))
		sizer_record(&sizing->sizer,
			     (struct sample){ part.items, took_ns, measurement->timing, part.is_last },
			     sizing_target_ns(slice_ns));
	sizing->function->counters->busy_ns += measurement->new_ns;
	job_page->slices += is_sliced;
	if (!is_sliced)
		job_note_whole_launch(sizing->function->counters, sizing->verdict, took_ns, is_telling);
	else if (is_telling)
		learn_from_slice(sizing, part.items, took_ns, slice_ns);

	pthread_mutex_lock(&core_lock);
	sizing->function->has_run[is_sliced] = true;
	if (!sizing->failed && is_telling)
		learn_cost_locked(sizing, part.is_last, measurement, slice_ns);
	pthread_mutex_unlock(&core_lock);
}
