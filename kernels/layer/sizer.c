#include "kernels/layer/sizer.h"

#include "kernels/common/base.h"

#define MAX_GROWTH 4
#define FIRST_LAUNCH_SLICES 32
/* A cost that rose during a trial gives a false floor, so a floor is tried again after this many slices. */
#define FLOOR_LIFETIME 64

void sizer_begin(struct sizer *sizer, uint64_t launch_items, uint64_t wave, bool wave_is_exact)
{
	sizer->ceiling = sizer->size == 0 ? launch_items / FIRST_LAUNCH_SLICES : sizer->next_ceiling ?: launch_items;
	sizer->next_ceiling = 0;
	sizer->proven_size = sizer->size;
	sizer->size = sizer->size > 0 && !wave_is_exact ? MIN(sizer->size, wave) : wave;
	sizer->wave = wave;
	sizer->wave_is_exact = wave_is_exact;
	sizer->steady = false;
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
	const double believed = took_ns > LONG_BEYOND_DOUBT * target_ns
					? long_ns_per_item
					: MIN(long_ns_per_item, sizer->long_ns_per_item);

	sizer->long_ns_per_item = long_ns_per_item;
	if (believed > 0)
		sizer->next_ceiling = MIN(sizer->next_ceiling ?: UINT64_MAX,
					  (uint64_t)(2 * (double)target_ns / believed) + 1);
}

void sizer_record(struct sizer *sizer, uint64_t items, int64_t took_ns, int64_t target_ns)
{
	sizer->ns_per_item = (double)MAX(took_ns, 1) / (double)items;
	sizer->steady = false;
	lower_next_ceiling(sizer, took_ns, target_ns);
	if (++sizer->floor_age > FLOOR_LIFETIME)
		sizer->floor = 0;
	if (!end_trial(sizer, items, took_ns))
		return;

	const double limit = MAX((double)items * MAX_GROWTH, (double)sizer->proven_size);
	const double ideal = MIN((double)target_ns / sizer->ns_per_item,
				 MIN(limit, (double)MAX(sizer->ceiling, sizer->wave)));
	uint64_t size = (uint64_t)ideal;

	if (size >= sizer->wave)
		size -= size % sizer->wave; /* a last wave that is part empty takes as long as a full one */
	else if (items > sizer->wave || sizer->wave_is_exact)
		size = sizer->wave;
	else if (size < items)
		size = shrink_below_wave(sizer, items, took_ns, target_ns);
	sizer->size = size;
	sizer->steady = sizer->trial_from_size == 0 && size <= 2 * items && items <= 2 * size;
}
