/* How long a job's slices are on each device; pure, but for the writing of the page. */
#pragma once

#include "lib/display/desktop.h"
#include "lib/policy/settings.h"

/* Far below the 500 ms after which the least patient drivers reset. */
#define LONG_SLICE_NS (30 * NS_PER_MS)
/* Below this a slice costs more to send than to run. */
#define SHORTEST_SLICE_NS (250 * NS_PER_US)

enum user_state {
	USER_PRESENT, /* or nothing is known */
	USER_AWAY,
	USER_NOT_AT_SEAT, /* nobody is logged in at the machine's own monitors */
};

struct slice_facts {
	const struct desktop *desktop;
	enum user_state user;
	int64_t longest_ns; /* to which the watchdog has shortened them, or 0 */
};

struct slice {
	int64_t ns;
	enum slice_source source;
	unsigned refresh_hz; /* of the device's display, whether or not that has decided; 0: it has none */
};

struct slice_origin {
	char text[64];
};

int64_t slice_ns_at_rate(unsigned refresh_hz);

/* The address is as for desktop_refresh(). */
struct slice slice_choose(const struct settings *settings, const struct slice_facts *facts,
			  const char *address);

/* Call it at each heartbeat, as the job starts on new devices. */
void slices_write(struct page *page, const struct settings *settings, const struct slice_facts *facts);

/* What a device was last given. It is valid, whatever the job has written there. */
struct slice slice_of_device(const struct page *page, const struct page_device *device);

/* A phrase that can follow "from". */
struct slice_origin slice_describe(struct slice slice);
