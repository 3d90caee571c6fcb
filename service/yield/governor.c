#include "service/yield/governor.h"

#include "kernels/control/page.h"

#define LOWEST_CAP 0.01
/* Readings stop while a job rests, and that time says nothing about the cap. */
#define LONGEST_STEP_S 2.0
#define LARGEST_CHANGE 0.5
/* A cap above what the job takes anyway does nothing, so it comes down this much faster, by half at most. */
#define SLACK_HASTE 40
#define SLACK_MARGIN 1.1

/*
 * An error is in degrees, or in parts of the power limit. tests/unit/test_governor.c has the GPUs that these
 * suit.
 */
static const struct {
	double smoothing_s;
	double for_change; /* of the cap, for each unit that the reading moves */
	double for_error;  /* of the cap in a second, for each unit that it is off */
} gains[QUANTITY_COUNT] = {
	[QUANTITY_TEMPERATURE] = { 2, 0.045, 0.0016 },
	[QUANTITY_POWER] = { 1, 0.1, 0.15 },
};

static double clamp(double value, double lowest, double highest)
{
	return MIN(MAX(value, lowest), highest);
}

/* Opposite changes undo each other, so noise does not drag the cap down. */
static double scale(double cap, double change)
{
	change = clamp(change, -LARGEST_CHANGE, LARGEST_CHANGE);
	return change >= 0 ? cap * (1 + change) : cap / (1 - change);
}

void governor_step(struct governor *governor, enum quantity quantity, const struct governor_reading *reading)
{
	const double unit = quantity == QUANTITY_TEMPERATURE ? 1000 : (double)reading->limit;

	if (governor->cap == 0)
		*governor = (struct governor){ reading->time_ns, (double)reading->value, 1 };

	const double step_s =
		clamp((double)(reading->time_ns - governor->time_ns) / NS_PER_S, 0, LONGEST_STEP_S);
	const double moved = ((double)reading->value - governor->smoothed) * step_s /
			     (step_s + gains[quantity].smoothing_s);

	governor->time_ns = reading->time_ns;
	governor->smoothed += moved;

	/* The part for change brakes a fast rise before the limit, as a heat sink lags by a minute. */
	const double change =
		(gains[quantity].for_error * ((double)reading->limit - governor->smoothed) * step_s -
		 gains[quantity].for_change * moved) /
		unit;
	const double hastened =
		MAX(governor->cap / clamp(1 - SLACK_HASTE * change, 1, 2), SLACK_MARGIN * reading->used);

	governor->cap = clamp(scale(change < 0 ? MIN(governor->cap, hastened) : governor->cap, change),
			      LOWEST_CAP, 1);
}

int governor_share(const struct governor *governor)
{
	return governor->cap == 0 ? SHARE_FULL : (int)(governor->cap * SHARE_FULL);
}
