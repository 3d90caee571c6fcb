#include "kernels/control/turn.h"

#define LONGEST_LEAD_NS NS_PER_MS
#define SHORTEST_WAIT_NS (50 * NS_PER_US)
/* Nothing longer is believed of a piece. One that is this late is being compiled, or has hung. */
#define LONGEST_PIECE_NS (100 * NS_PER_MS)
/* In slices: what one may be behind or ahead of the others. */
#define MOST_CREDIT 2
#define MOST_DEBT 4
/* Enough for some dozens of jobs on a busy GPU. Whoever waits longer goes by itself for a while. */
#define PATIENCE_NS (250 * NS_PER_MS)
#define PATIENCE_SLICES 64
#define PATIENCES_ALONE 8

/* All seats on one GPU, added up. */
struct crowd {
	unsigned pieces, waiting_ahead;
	int64_t sent_ns, length_ns, ended_ns, frame_until_ns;
	uint64_t sent_rank_ns;
};

int64_t turn_lead_ns(int64_t slice_ns)
{
	return MIN(slice_ns / 8, LONGEST_LEAD_NS);
}

static bool is_leased(int64_t until_ns, int64_t now_ns)
{
	return until_ns > now_ns && until_ns <= now_ns + 2 * TURN_LEASE_NS + LONGEST_PIECE_NS;
}

static int64_t clamp(int64_t value, int64_t lowest, int64_t highest)
{
	return MAX(MIN(value, highest), lowest);
}

static void add_seat(struct crowd *crowd, const struct turn_seat *seat, uint64_t own_rank_ns, int64_t now_ns)
{
	const int64_t sent_ns = clamp(seat->sent_ns, 0, now_ns), ended_ns = clamp(seat->ended_ns, 0, now_ns);
	const int64_t length_ns = clamp(seat->length_ns, 0, LONGEST_PIECE_NS);
	const unsigned pieces =
		now_ns - sent_ns < length_ns + LONGEST_PIECE_NS ? clamp(seat->pieces, 0, TURN_PIECES) : 0;

	crowd->pieces += pieces;
	crowd->waiting_ahead += seat->is_waiting && (int64_t)(seat->rank_ns - own_rank_ns) < 0;
	crowd->ended_ns = MAX(crowd->ended_ns, ended_ns);
	crowd->frame_until_ns = MAX(crowd->frame_until_ns, seat->frame_until_ns);
	if (sent_ns > crowd->sent_ns) {
		crowd->sent_ns = sent_ns;
		crowd->length_ns = pieces > 0 ? length_ns : 0;
		crowd->sent_rank_ns = seat->sent_rank_ns;
	}
}

static struct crowd look(const struct turn *turn, int64_t now_ns)
{
	struct crowd crowd = { 0 };

	add_seat(&crowd, &turn->own, turn->own.rank_ns, now_ns);
	for (unsigned i = 0; turn->table && now_ns >= turn->alone_until_ns && i < TURN_SEATS; i++) {
		const struct turn_seat *seat = &turn->table->seats[i];
		const int64_t until_ns = seat->lease_until_ns;

		if (is_leased(until_ns, now_ns) && seat->device_key == turn->own.device_key &&
		    (i != turn->seat || until_ns != turn->own.lease_until_ns))
			add_seat(&crowd, seat, turn->own.rank_ns, now_ns);
	}
	return crowd;
}

/* A seat is still ours if it has the lease that we wrote. */
static bool hold_seat(struct turn *turn, int64_t until_ns, int64_t now_ns)
{
	struct turn_seat *seats = turn->table->seats;
	int64_t seen_ns = atomic_exchange(&turn->own.lease_until_ns, until_ns);

	if (atomic_compare_exchange_strong(&seats[turn->seat].lease_until_ns, &seen_ns, until_ns))
		return true;
	for (unsigned i = 0; i < TURN_SEATS; i++) {
		seen_ns = seats[i].lease_until_ns;
		if (!is_leased(seen_ns, now_ns) &&
		    atomic_compare_exchange_strong(&seats[i].lease_until_ns, &seen_ns, until_ns)) {
			turn->seat = i;
			return true;
		}
	}
	return false;
}

static void publish(struct turn *turn, int64_t now_ns)
{
	const struct turn_seat *own = &turn->own;
	const int64_t piece_ns = own->pieces > 0 ? clamp(own->length_ns, 0, LONGEST_PIECE_NS) : 0;

	if (!turn->table || !hold_seat(turn, now_ns + TURN_LEASE_NS + piece_ns, now_ns))
		return;
	struct turn_seat *seat = &turn->table->seats[turn->seat];
	seat->device_key = own->device_key;
	seat->rank_ns = own->rank_ns;
	seat->sent_rank_ns = own->sent_rank_ns;
	seat->length_ns = own->length_ns;
	seat->sent_ns = own->sent_ns;
	seat->ended_ns = own->ended_ns;
	seat->frame_until_ns = own->frame_until_ns;
	seat->pieces = own->pieces;
	seat->is_waiting = own->is_waiting;
}

int64_t turn_renew(struct turn *turn, int64_t now_ns)
{
	if (!turn->table || (turn->own.pieces == 0 && !turn->own.is_waiting))
		return INT64_MAX;
	publish(turn, now_ns);
	return turn->own.lease_until_ns - TURN_LEASE_NS / 2;
}

/* Time in which it had no work earns it little, and a long piece is soon forgiven. */
static void start_waiting(struct turn *turn, int64_t slice_ns, int64_t now_ns)
{
	const uint64_t others_ns = look(turn, now_ns).sent_rank_ns;

	turn->own.rank_ns = others_ns + clamp((int64_t)(turn->own.rank_ns - others_ns),
					      -MOST_CREDIT * slice_ns, MOST_DEBT * slice_ns);
	turn->own.is_waiting = true;
	turn->asked_ns = now_ns;
	turn->waited_ns = 0;
}

/* While the device is full, this is the earliest that it could be. */
static int64_t due_ns(const struct crowd *crowd, int64_t slice_ns, int64_t now_ns)
{
	const int64_t rest_ns = crowd->length_ns - turn_lead_ns(slice_ns);
	const int64_t later_ns = crowd->waiting_ahead * MAX(slice_ns / 4, SHORTEST_WAIT_NS);

	if (crowd->pieces == 0)
		return crowd->ended_ns + later_ns;
	if (crowd->pieces < TURN_PIECES)
		return MAX(MAX(crowd->sent_ns, crowd->ended_ns) + rest_ns,
			   now_ns < crowd->frame_until_ns ? now_ns + 2 * SHORTEST_WAIT_NS : 0) +
		       later_ns;
	return now_ns + MAX(rest_ns, 2 * SHORTEST_WAIT_NS) + later_ns;
}

/* Of two that find it their turn at once, one sees the count of sends change. */
static bool claim(struct turn *turn, uint64_t sends, int64_t length_ns, int64_t now_ns)
{
	const struct turn_seat before = turn->own;
	struct turn_seat *own = &turn->own;

	own->is_waiting = false;
	own->pieces++;
	own->sent_ns = now_ns;
	own->length_ns = length_ns;
	own->sent_rank_ns = atomic_fetch_add(&own->rank_ns, length_ns);
	publish(turn, now_ns);
	if (!turn->table || atomic_compare_exchange_strong(&turn->table->sends, &sends, sends + 1) ||
	    now_ns < turn->alone_until_ns)
		return true;

	const int64_t lease_until_ns = own->lease_until_ns;
	*own = before;
	own->lease_until_ns = lease_until_ns;
	publish(turn, now_ns);
	return false;
}

int64_t turn_take(struct turn *turn, int64_t length_ns, int64_t slice_ns, int64_t now_ns)
{
	const int64_t patience_ns = PATIENCE_NS + PATIENCE_SLICES * MIN(slice_ns, LONGEST_PIECE_NS);
	const uint64_t sends = turn->table ? turn->table->sends : 0;

	if (!turn->own.is_waiting)
		start_waiting(turn, slice_ns, now_ns);
	/* Time in which the process was stopped is nobody else's fault. */
	turn->waited_ns += MIN(now_ns - turn->asked_ns, TURN_LEASE_NS);
	turn->asked_ns = now_ns;
	if (turn->waited_ns >= patience_ns)
		turn->alone_until_ns = now_ns + PATIENCES_ALONE * patience_ns;

	const struct crowd crowd = look(turn, now_ns);
	const int64_t at_ns = due_ns(&crowd, slice_ns, now_ns);
	if (at_ns > now_ns)
		return at_ns;
	return claim(turn, sends, length_ns, now_ns) ? 0 : now_ns + SHORTEST_WAIT_NS;
}

void turn_withdraw(struct turn *turn, int64_t now_ns)
{
	if (atomic_exchange(&turn->own.is_waiting, false))
		publish(turn, now_ns);
}

void turn_note_delay(struct turn *turn, int64_t sent_ns, int64_t took_ns, int64_t slice_ns, int64_t now_ns)
{
	const int64_t last_end_ns = look(turn, now_ns).ended_ns, delay_ns = now_ns - last_end_ns - took_ns;

	/* The delay of one that was sent to an idle device may be the driver's own. */
	if (sent_ns < last_end_ns && delay_ns > slice_ns / 2)
		turn->own.frame_until_ns = now_ns + 2 * slice_ns + MIN(delay_ns, 4 * slice_ns);
}

void turn_end(struct turn *turn, int64_t extra_ns, int64_t now_ns)
{
	turn->own.pieces--;
	turn->own.rank_ns += extra_ns;
	turn->own.ended_ns = now_ns;
	publish(turn, now_ns);
}
