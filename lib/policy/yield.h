/* The share that a job gets now, from its settings and the state of the machine; pure. */
#pragma once

#include "lib/policy/presence.h"
#include "lib/policy/settings.h"

/* What a sensor measures, and a setting may limit. */
enum quantity {
	QUANTITY_TEMPERATURE, /* in thousandths of a degree */
	QUANTITY_POWER,	      /* in microwatts */
	QUANTITY_COUNT,
};

/* What holds a job to its share. */
enum yield_cause {
	CAUSE_SETTING, /* Share=, or nothing */
	CAUSE_AWAY,
	CAUSE_PRESENT,
	CAUSE_RIVAL,
	CAUSE_BATTERY,
	CAUSE_TEMPERATURE,
	CAUSE_POWER,
	CAUSE_HOURS,
};

struct yield_facts {
	int64_t now_ns;
	struct presence presence;
	bool has_rival; /* another program wants one of the job's GPUs */
	bool is_on_battery;
	bool is_off_hours;
	int caps[QUANTITY_COUNT]; /* from the governors */
};

struct yield {
	int share;
	enum yield_cause cause;
};

struct yield yield_decide(const struct settings *settings, const struct yield_facts *facts);

/* Whether anything but Share= has a say in the share; and whether the user's presence and rivals do. */
bool yield_applies(const struct settings *settings);
bool yield_follows_presence(const struct settings *settings);

/* Whether such a job's use of a GPU makes others step back. */
bool yield_is_owed_to(const struct settings *settings);

/* A step of a governor, after which what was measured and is owed still stands. */
bool yield_is_nudge(int old_share, int new_share);

/* What a job's clock on a device (see share.h) reads after a change of share. */
int64_t yield_reprice(int64_t paid_until_ns, int old_share, int new_share, int64_t slice_ns, int64_t now_ns);

/* The same for all of a page's clocks. old_share may come from the page. */
void yield_reprice_page(struct page *page, int old_share, int new_share, int64_t slice_ns, int64_t now_ns);
