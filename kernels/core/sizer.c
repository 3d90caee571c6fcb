#include "kernels/core/sizer.h"

#define MAX_GROWTH 4
#define FIRST_LAUNCH_SLICES 32
/* Where each slice is dear in itself, caution costs more. */
#define DEAR_MAX_GROWTH 16
#define DEAR_LAUNCH_SLICES 8
/* A cost that rose during a trial gives a false floor, so a floor is tried again after this many slices. */
#define FLOOR_LIFETIME 64
#define LONGEST_DOUBLED_NS (50 * NS_PER_MS)

static bool slices_are_dear(const struct sizer *sizer, int64_t target_ns)
{
	return sizer->overhead.fixed_ns > target_ns / 16;
}

/* The time that a slice's own work should take. */
static int64_t budget_ns(const struct sizer *sizer, int64_t target_ns)
{
	const int64_t fixed_ns = sizer->overhead.fixed_ns;

	return MAX(MAX(target_ns - fixed_ns, 1), MIN(4 * fixed_ns, MAX(target_ns, fixed_ns)));
}

void sizer_begin(struct sizer *sizer, uint64_t launch_items, uint64_t wave, bool wave_is_exact)
{
	sizer->ceiling = sizer->size == 0 ? launch_items / FIRST_LAUNCH_SLICES : sizer->next_ceiling ?: launch_items;
	sizer->launch_items = launch_items;
	sizer->next_ceiling = 0;
	sizer->proven_size = sizer->size;
	sizer->size = sizer->size > 0 && !wave_is_exact ? MIN(sizer->size, wave) : wave;
	sizer->wave = wave;
	sizer->wave_is_exact = wave_is_exact;
	sizer->steady = false;
	memset(sizer->rates, 0, sizeof(sizer->rates));
}

int64_t sizer_estimate_ns(const struct sizer *sizer, uint64_t items)
{
	const int64_t work_ns = (int64_t)MIN(sizer->ns_per_item * (double)items, 0x1p50);

	return sizer->ns_per_item > 0 ? sizer->overhead.fixed_ns + work_ns : 0;
}

uint64_t sizer_equal_slices(const struct sizer *sizer, int64_t launch_ns, int64_t target_ns)
{
	const int64_t work_ns = MAX(launch_ns - sizer->overhead.fixed_ns, 1),
		      budget = budget_ns(sizer, target_ns);

	return howmany(work_ns, budget + budget / 4);
}

/* Draws a line from the quickest slice to one of at least twice its size. A delay only lowers its foot. */
static void learn_overhead(struct sizer *sizer, struct sample sample)
{
	struct overhead *overhead = &sizer->overhead;
	const uint64_t waves = howmany(sample.items, sizer->wave);
	const bool is_quickest = overhead->slices++ == 0 || sample.took_ns < overhead->quickest_ns;

	if (overhead->quickest_waves > 0 && waves >= 2 * overhead->quickest_waves) {
		const double wave_ns = (double)(sample.took_ns - overhead->quickest_ns) /
				       (double)(waves - overhead->quickest_waves);
		const double foot_ns =
			(double)overhead->quickest_ns - wave_ns * (double)overhead->quickest_waves;

		overhead->fixed_ns = (int64_t)MAX((double)overhead->fixed_ns, foot_ns);
	}
	if (is_quickest) {
		overhead->quickest_ns = sample.took_ns;
		overhead->quickest_waves = waves;
	}
	overhead->fixed_ns = MIN(overhead->fixed_ns, overhead->quickest_ns);
}

static double believed_rate(struct sizer *sizer, struct sample sample, int64_t target_ns)
{
	const int64_t work_ns =
		MAX(sample.took_ns - sizer->overhead.fixed_ns, howmany(sample.took_ns, DEAR_MAX_GROWTH));
	double rate = (double)work_ns / (double)sample.items;

	/* More than a scheduler usually adds is the kernel's own doing. */
	if (sample.timing == TIMED_BY_GPU ||
	    work_ns > (sample.timing == TIMED_BY_HOST ? 6 : 3) * long_beyond_doubt_ns(target_ns) / 4)
		memset(sizer->rates, 0, sizeof(sizer->rates));
	memmove(sizer->rates + 1, sizer->rates, sizeof(sizer->rates) - sizeof(*sizer->rates));
	sizer->rates[0] = rate;
	for (unsigned i = 1; i < SIZER_RATES_KEPT && sizer->rates[i] > 0; i++)
		rate = MIN(rate, sizer->rates[i]);
	return rate;
}

/*
 * One wave that takes most of a slice may be dear, or the submission may be. Only two can tell, so they are
 * tried, ever more rarely. A device's own clock shows no such cost beyond a slice's length.
 */
static bool should_try_two_waves(struct sizer *sizer, struct sample sample, int64_t target_ns)
{
	struct overhead *overhead = &sizer->overhead;

	if (sample.items < sizer->wave || overhead->slices < overhead->next_trial ||
	    overhead->quickest_ns < sample.took_ns / 2 ||
	    sample.took_ns > (sample.timing == TIMED_BY_HOST ? LONGEST_DOUBLED_NS : target_ns))
		return false;
	overhead->next_trial = 4 * overhead->slices;
	return true;
}

/* Returns false if the trial failed, in which case the size is settled. */
static bool end_trial(struct sizer *sizer, uint64_t items, int64_t took_ns)
{
	const uint64_t from_size = sizer->trial_from_size;

	sizer->trial_from_size = 0;
	if (from_size == 0 || (items < from_size && took_ns < sizer->trial_from_ns / 5 * 4))
		return true;
	sizer->size = sizer->floor = from_size;
	sizer->floor_age = 0;
	return false;
}

static uint64_t shrink_below_wave(struct sizer *sizer, uint64_t items, int64_t took_ns, int64_t target_ns)
{
	if (sizer->wave_is_exact || items < 2 || items <= sizer->floor || took_ns < target_ns + target_ns / 4)
		return items;
	sizer->trial_from_size = items;
	sizer->trial_from_ns = took_ns;
	return items / 2;
}

/*
 * A small slice that was merely disturbed looks very dear, and would have all of the next launch cut as
 * small. So a rate counts only as far as a long slice before bears it out, unless it is beyond doubt.
 */
static void lower_next_ceiling(struct sizer *sizer, int64_t took_ns, int64_t target_ns)
{
	const double long_ns_per_item = took_ns > target_ns / 2 ? sizer->ns_per_item : 0;
	const double believed = took_ns > long_beyond_doubt_ns(target_ns)
					? long_ns_per_item
					: MIN(long_ns_per_item, sizer->long_ns_per_item);

	sizer->long_ns_per_item = long_ns_per_item;
	if (believed > 0)
		sizer->next_ceiling = MIN(sizer->next_ceiling ?: UINT64_MAX,
					  (uint64_t)(2 * (double)target_ns / believed) + 1);
}

void sizer_record(struct sizer *sizer, struct sample sample, int64_t target_ns)
{
	const uint64_t items = sample.items;

	sample.took_ns = MAX(sample.took_ns, 1);
	if (sample.timing != TIMED_BY_HOST || !sample.was_submitted_early)
		learn_overhead(sizer, sample);
	/* What was left of a row or a launch says little, unless even that was too long. */
	if (items <= sizer->size / 2 && sample.took_ns < target_ns && sizer->ns_per_item > 0)
		return;

	const int64_t budget = budget_ns(sizer, target_ns);

	sizer->ns_per_item = believed_rate(sizer, sample, target_ns);
	sizer->steady = false;
	lower_next_ceiling(sizer, (int64_t)(sizer->ns_per_item * (double)items), budget);
	if (slices_are_dear(sizer, target_ns))
		sizer->ceiling = MAX(sizer->ceiling, sizer->launch_items / DEAR_LAUNCH_SLICES);
	if (++sizer->floor_age > FLOOR_LIFETIME)
		sizer->floor = 0;
	if (!end_trial(sizer, items, sample.took_ns))
		return;

	const unsigned growth = slices_are_dear(sizer, target_ns) ? DEAR_MAX_GROWTH : MAX_GROWTH;
	const double limit = MAX((double)items * growth, (double)sizer->proven_size);
	const double ideal = MIN((double)budget / sizer->ns_per_item,
				 MIN(limit, (double)MAX(sizer->ceiling, sizer->wave)));
	uint64_t size = (uint64_t)ideal;

	if (size >= sizer->wave)
		size -= size % sizer->wave; /* a last wave that is part empty takes as long as a full one */
	else if (items > sizer->wave || sizer->wave_is_exact)
		size = sizer->wave;
	else if (size < items)
		size = shrink_below_wave(sizer, items, sample.took_ns, target_ns);

	const bool tries_two =
		size == sizer->wave && items == size && should_try_two_waves(sizer, sample, target_ns);
	sizer->size = tries_two ? 2 * size : size;
	/* The host cannot tell the times of two slices apart that are on the device together. */
	sizer->steady = sample.timing != TIMED_BY_HOST && !tries_two && sizer->trial_from_size == 0 &&
			size <= 2 * items && items <= 2 * size;
}
