/*
 * Releases held work to each device, a piece at a time: a slice, or work that runs whole. A piece goes when
 * the share clock allows, it is the job's turn, and the one before it is about to end.
 *
 * All of this is for whoever makes the worker's pass, and so are the callbacks, which should not block.
 */
#pragma once

#include "kernels/core/meter.h"
#include "kernels/core/pass.h"

#include <sys/queue.h>

/* Work that is sent in order, as on one of the program's queues. A device's lanes alternate. */
struct lane {
	struct core_device *device;
	unsigned work_count; /* that the pacer has, ready or on the device */
	STAILQ_HEAD(, work) ready;
	TAILQ_ENTRY(lane) link;
};

/* A launch or a submission, as a member of the front end's own record. */
struct work {
	const struct work_calls *calls;
	struct lane *lane;
	unsigned pieces_out;
	STAILQ_ENTRY(work) link;
};

struct piece {
	/* From plan(). */
	const char *name; /* of its kernel */
	bool is_last;
	bool may_compile;    /* before it runs, with no sign of when that is over */
	uint64_t items;	     /* 0 if it is no kernel */
	int64_t estimate_ns; /* 0: unknown */
	int64_t riders_ns;   /* other work that it releases, which the front end settles; send() may update it
			      */

	/* The front end's own. */
	uint64_t first, count;
	void *handle;
	int error;

	/* The pacer's. */
	struct work *work;
	int64_t booked_ns, turn_ns, sent_ns;
	int64_t running_ns; /* since when it counts as on the device; 0 while it may be being compiled */
	bool overlaps;	    /* it was sent while another was on the device */
};

enum piece_state {
	PIECE_SENT,
	PIECE_RUNNING,
	PIECE_DONE,
	PIECE_FAILED,
};

struct work_calls {
	/*
	 * Describes the next piece, or returns false while that has to wait for one on the device. It may be
	 * asked again for a piece that was never sent, so only send() moves the work on.
	 */
	bool (*plan)(struct work *work, struct piece *ret);

	/* False if the driver refused it. A last piece is never refused: let poll() fail it. */
	bool (*send)(struct piece *piece);
	enum piece_state (*poll)(struct piece *piece);

	/* Of a piece that is done, on the device's clock. All zero if there are none. */
	struct span (*read_times)(const struct piece *piece);

	/* With no measurement it has failed or was refused. After all its pieces the pacer is done with a
	 * work. */
	void (*end)(const struct piece *piece, const struct measurement *measurement);
};

static inline bool piece_is_being_compiled(const struct piece *piece)
{
	return piece->may_compile && piece->running_ns == 0;
}

/* Takes over work whose dependencies are met. A lane starts as all zeroes but for its device. */
void pacer_add(struct work *work);

/* The steps of a pass, in order. */
void pacer_collect(struct pass *pass);
void pacer_send(struct pass *pass);
void pacer_watch(struct pass *pass);

bool pacer_is_idle(void);
