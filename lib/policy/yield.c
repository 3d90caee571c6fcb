#include "lib/policy/yield.h"

/* A job can write anything on its clock. */
#define MOST_DEBT_NS (3600 * NS_PER_S)

static void hold_to(struct yield *yield, int64_t share, enum yield_cause cause)
{
	if (share != 0 && share < yield->share)
		*yield = (struct yield){ (int)share, cause };
}

static struct yield follow_presence(const int64_t *values, const struct yield_facts *facts)
{
	const bool is_away = facts->now_ns >= presence_away_ns(facts->presence, values[SETTING_AWAY_AFTER]);
	struct yield yield = { (int)values[SETTING_SHARE], is_away ? CAUSE_RIVAL : CAUSE_PRESENT };

	if (is_away && !facts->has_rival)
		return (struct yield){ (int)(values[SETTING_SHARE_WHEN_AWAY] ?: values[SETTING_SHARE]),
				       CAUSE_AWAY };
	/* A rival is no reason to speed up. */
	if (is_away)
		hold_to(&yield, values[SETTING_SHARE_WHEN_AWAY], CAUSE_AWAY);
	if (values[SETTING_PRIORITY] == PRIORITY_IDLE)
		hold_to(&yield, SHARE_TRICKLE, is_away ? CAUSE_RIVAL : CAUSE_PRESENT);
	return yield;
}

struct yield yield_decide(const struct settings *settings, const struct yield_facts *facts)
{
	struct yield yield = { (int)settings->values[SETTING_SHARE], CAUSE_SETTING };

	if (yield_follows_presence(settings))
		yield = follow_presence(settings->values, facts);
	if (facts->is_on_battery)
		hold_to(&yield, settings->values[SETTING_SHARE_ON_BATTERY], CAUSE_BATTERY);
	if (facts->is_off_hours)
		hold_to(&yield, SHARE_TRICKLE, CAUSE_HOURS);
	hold_to(&yield, facts->caps[QUANTITY_TEMPERATURE], CAUSE_TEMPERATURE);
	hold_to(&yield, facts->caps[QUANTITY_POWER], CAUSE_POWER);
	return yield;
}

bool yield_follows_presence(const struct settings *settings)
{
	return settings->values[SETTING_PRIORITY] == PRIORITY_IDLE ||
	       settings->values[SETTING_SHARE_WHEN_AWAY];
}

bool yield_applies(const struct settings *settings)
{
	return yield_follows_presence(settings) || settings->values[SETTING_SHARE_ON_BATTERY] ||
	       settings->values[SETTING_TEMPERATURE_MAX] || settings->values[SETTING_POWER_MAX] ||
	       settings->values[SETTING_HOURS];
}

bool yield_is_owed_to(const struct settings *settings)
{
	return !settings_are_low(settings) && !yield_follows_presence(settings);
}

bool yield_is_nudge(int old_share, int new_share)
{
	return old_share == new_share ||
	       (MAX(old_share, new_share) < MIN(SHARE_FULL, 2 * MIN(old_share, new_share)));
}

int64_t yield_reprice(int64_t paid_until_ns, int old_share, int new_share, int64_t slice_ns, int64_t now_ns)
{
	const int64_t debt_ns = MIN(MAX(paid_until_ns, now_ns) - now_ns, MOST_DEBT_NS);
	/* The slice that is running pays the new price too, so that none follows on its heels. */
	const int64_t surcharge_ns = slice_ns * SHARE_FULL / new_share - slice_ns * SHARE_FULL / old_share;

	if (new_share == SHARE_FULL)
		return MIN(paid_until_ns, now_ns);
	return now_ns + debt_ns * old_share / new_share + MAX(surcharge_ns, 0);
}

void yield_reprice_page(struct page *page, int old_share, int new_share, int64_t slice_ns, int64_t now_ns)
{
	for (struct page_device *device = page->devices; device < page->devices + DEVICES_MAX; device++) {
		int64_t seen_ns = device->paid_until_ns;

		/*
		 * One try, as the job could make any number fail. Then it has just booked at the new share.
		 */
		if (seen_ns != 0)
			atomic_compare_exchange_strong(&device->paid_until_ns, &seen_ns,
						       yield_reprice(seen_ns,
								     MIN(MAX(old_share, 1), SHARE_FULL),
								     new_share, slice_ns, now_ns));
	}
}
