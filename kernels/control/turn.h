/*
 * Turns on a GPU: all processes together have one piece running on it, and one about to start.
 *
 * Each process that has work for a GPU takes a seat in a shared table, on a short lease, and says there what
 * it has sent and whether it waits. Of those that wait, the one that has had least time goes first, and the
 * others a little later each, in case it does not. Nobody is woken or waited for, so a process that dies or
 * stops only leaves a lease to run out. One that lies is ignored by whoever has waited too long.
 */
#pragma once

#include "base/base.h"

#define TURN_SEATS 256
#define TURN_PIECES 2
#define TURN_LEASE_NS (25 * NS_PER_MS)

struct turn_seat {
	_Atomic int64_t lease_until_ns;
	_Atomic uint64_t device_key;
	_Atomic uint64_t rank_ns, sent_rank_ns; /* the time that it has had, on a scale that wraps */
	_Atomic int64_t sent_ns, length_ns;	/* of its latest piece */
	_Atomic int64_t ended_ns;
	_Atomic int64_t frame_until_ns; /* others' work came between the pieces, and more may follow */
	_Atomic uint32_t pieces, is_waiting;
};

struct turn_table {
	_Atomic uint64_t sends;
	struct turn_seat seats[TURN_SEATS];
};

/* One process's turn on one GPU. It starts as all zeroes. */
struct turn {
	struct turn_table *table; /* NULL: it sees only itself. It may be changed between calls */
	struct turn_seat own;	  /* what it says in the table; the caller sets its device_key */
	unsigned seat;
	int64_t asked_ns, waited_ns, alone_until_ns;
};

/* A piece is sent this long before the last one should end: enough for a late timer and a submission. */
int64_t turn_lead_ns(int64_t slice_ns);

/* Returns 0 if the caller is to send a piece of that length now, and else when to ask again. */
int64_t turn_take(struct turn *turn, int64_t length_ns, int64_t slice_ns, int64_t now_ns);

/* For one that no longer asks. */
void turn_withdraw(struct turn *turn, int64_t now_ns);

/*
 * Call it before turn_end(). A piece that waited for a pass of a frame started later than anyone could see.
 * Had the next been sent by the clock, the next pass would wait for both. So for a while each awaits the
 * last.
 */
void turn_note_delay(struct turn *turn, int64_t sent_ns, int64_t took_ns, int64_t slice_ns, int64_t now_ns);

/* A piece has left the device, after this much more than its length. */
void turn_end(struct turn *turn, int64_t extra_ns, int64_t now_ns);

/* Keeps its seat, while it waits or has a piece on the device. Returns by when to call it again. */
int64_t turn_renew(struct turn *turn, int64_t now_ns);
