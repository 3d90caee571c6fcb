/* The pacer's world with no runtime: a fake clock, and one engine that runs what it is sent in order. */
#pragma once

#include "kernels/core/pacer.h"

#define FAKE_START_NS (1000 * NS_PER_S)

/* Work of equal pieces. */
struct fake_work {
	struct work work;
	unsigned pieces;
	int64_t length_ns, estimate_ns; /* of each */
	int64_t riders_ns;
	unsigned failing, refused; /* the piece with that number, from 1; the work then skips to its last */
	bool waits_for_each, compiles;

	unsigned sent, done, failures;
	int64_t busy_ns, ended_ns;
};

struct fake_gpu {
	int64_t now_ns;
	int64_t reading_ns; /* that passes with each look at the clock */
	bool is_supervised;
	bool gives_no_times;
	struct turn_table *turn_table;
	void (*meddle)(void); /* before each pass */
	struct pass pass;     /* the last */

	int64_t busy_ns, free_ns;
	int64_t longest_queue_ns; /* that a frame could have waited */
	unsigned on_device, most_on_device, passes;
};

extern struct fake_gpu fake;

/* Starts anew, with a page at its defaults and a supervisor. All work has to have ended. */
void fake_reset(void);

/* Each number is a device of its own. They all run on the one engine. */
struct lane fake_lane(unsigned device);

void fake_add(struct lane *lane, struct fake_work *work);

/* Makes a pass whenever the pacer asks for one, or a piece ends. */
void fake_run(int64_t length_ns);

/* The same, until all work has ended. Returns how long that took. */
int64_t fake_finish(void);
