#include "kernels/core/wait.h"

#include "kernels/control/share.h"

/* Of the share clock: enough for the device to stay busy through a late wake-up. */
#define WINDOW_NS (20 * NS_PER_MS)
#define SHORTEST_WINDOW_NS (2 * NS_PER_MS)
/* Keeps the number in flight below the depth of a driver's queue. */
#define LIGHTEST_NS (20 * NS_PER_US)
/* A kernel may wait for a later launch or never end, so none holds others up for long. */
#define PATIENCE_NS (150 * NS_PER_MS)
#define LONGEST_ESTIMATE_NS (2 * NS_PER_S)
#define LONGEST_WRITTEN_OFF_CHARGE_NS (10 * NS_PER_S)
#define SUSPECT_LAUNCHES 256
#define USUAL_CALL_NS (50 * NS_PER_US)
#define LONGEST_EVENT_GAP_NS (10 * NS_PER_US)

#define PAGE_POLL_NS (10 * NS_PER_MS)
#define BACKLOG_POLL_NS NS_PER_MS
#define UNMEASURED_POLL_NS (100 * NS_PER_US)
/* Short launches go in batches, as a sleep for each would cost much of a core. The clock's credit makes up
 * for it. */
#define SHORTEST_SLEEP_NS (3 * NS_PER_MS)

static int64_t window_ns(int share)
{
	return MAX(WINDOW_NS * share / SHARE_FULL, SHORTEST_WINDOW_NS);
}

static void leave_backlog(struct backlog *backlog, struct ticket *ticket)
{
	if (ticket->is_written_off) {
		backlog->written_off_count--;
		return;
	}
	if (backlog->suspect == ticket)
		backlog->suspect = NULL;
	LIST_REMOVE(ticket, link);
	backlog->count--;
	backlog->unmeasured_count -= ticket->is_unmeasured;
	backlog->weight_ns -= ticket->weight_ns;
}

static void write_off(struct backlog *backlog, int64_t now_ns)
{
	for (struct ticket *ticket; (ticket = LIST_FIRST(&backlog->tickets));) {
		leave_backlog(backlog, ticket);
		ticket->is_written_off = true;
		backlog->written_off_count++;
		ticket->released_ns = now_ns;
	}
}

static void book(struct backlog *backlog, struct ticket *ticket, int share, int64_t now_ns)
{
	struct estimate *estimate = ticket->estimate;
	const int64_t half_window_ns = window_ns(share) / 2;

	ticket->is_booked = true;
	ticket->is_unmeasured = !estimate->is_measured;
	ticket->booked_ns = estimate->length_ns;
	ticket->weight_ns = MAX(estimate->length_ns, estimate->is_measured ? LIGHTEST_NS : half_window_ns);
	/* To hold a launch that it waits for would make it longer, and so the next hold too. It pays
	 * afterwards. */
	if (estimate->suspect_launches > 0) {
		estimate->suspect_launches--;
		ticket->is_suspect = true;
		ticket->booked_ns = 0;
		ticket->weight_ns = MIN(ticket->weight_ns, half_window_ns);
	}
	ticket->weight_ns += ticket->riders_ns;

	/* Time in which work was in flight is not idle time, which the clock would forget. */
	if (backlog->count + backlog->written_off_count == 0)
		backlog->settled_ns = now_ns;
	ticket->start_ns = share_book(&backlog->device->counters->paid_until_ns, share, ticket->booked_ns,
				      MAX(backlog->settled_ns, now_ns - LONGEST_ESTIMATE_NS));
	LIST_INSERT_HEAD(&backlog->tickets, ticket, link);
	backlog->count++;
	backlog->unmeasured_count += ticket->is_unmeasured;
	backlog->weight_ns += ticket->weight_ns;
	backlog->last_sent_ns = now_ns;
}

static int64_t wait_for_room(struct backlog *backlog, int share, int64_t now_ns)
{
	const int64_t waited_ns = now_ns - backlog->last_sent_ns;
	const int64_t shortest_ns = backlog->unmeasured_count > 0 ? UNMEASURED_POLL_NS : BACKLOG_POLL_NS;

	if (backlog->count <= 1 || backlog->weight_ns < window_ns(share))
		return 0;
	if (waited_ns < PATIENCE_NS + 2 * backlog->weight_ns)
		return now_ns + MIN(MAX(waited_ns / 4, shortest_ns), PAGE_POLL_NS);
	write_off(backlog, now_ns);
	return 0;
}

static int64_t wait_for_clock(const struct backlog *backlog, const struct ticket *ticket, int share,
			      int64_t now_ns)
{
	/* The clock is set back when earlier work was shorter than booked, and when the share changes. */
	const int64_t own_price_ns = ticket->booked_ns * SHARE_FULL / share;
	const int64_t due_ns = MIN(ticket->start_ns, backlog->device->counters->paid_until_ns - own_price_ns);

	if (share == SHARE_FULL || now_ns >= due_ns)
		return 0;
	if (!ticket->is_suspect && backlog->suspect && now_ns - backlog->suspect->sent_ns < PATIENCE_NS)
		return 0;
	return now_ns + MIN(MAX(due_ns - now_ns, SHORTEST_SLEEP_NS),
			    backlog->count > 1 ? SHORTEST_SLEEP_NS : PAGE_POLL_NS);
}

int64_t wait_until_ns(struct backlog *backlog, struct ticket *ticket, int64_t now_ns)
{
	const int share = job_share(now_ns);
	int64_t until_ns = job_is_paused(now_ns) ? now_ns + PAGE_POLL_NS : 0;
	struct ticket *earlier;

	if (!until_ns && !ticket->is_booked) {
		until_ns = wait_for_room(backlog, share, now_ns);
		if (until_ns)
			return until_ns;
		book(backlog, ticket, share, now_ns);
	}
	until_ns = until_ns ?: wait_for_clock(backlog, ticket, share, now_ns);
	if (until_ns) {
		ticket->held_ns = ticket->held_ns ?: now_ns;
		return until_ns;
	}

	if (ticket->is_suspect && !ticket->is_written_off)
		backlog->suspect = ticket;
	if (ticket->held_ns)
		LIST_FOREACH (earlier, &backlog->tickets, link)
			if (now_ns - ticket->held_ns > (now_ns - earlier->sent_ns) / 2)
				earlier->released_ns = now_ns;
	ticket->sent_ns = backlog->last_sent_ns = now_ns;
	return 0;
}

void wait_cancel(struct backlog *backlog, struct ticket *ticket, int64_t now_ns)
{
	if (!ticket->is_booked)
		return;
	leave_backlog(backlog, ticket);
	share_settle(&backlog->device->counters->paid_until_ns, job_share(now_ns), -ticket->booked_ns);
}

void wait_note_running(const struct ticket *ticket, int64_t length_ns)
{
	ticket->estimate->length_ns = MAX(ticket->estimate->length_ns, MIN(length_ns, LONGEST_ESTIMATE_NS));
}

/* Time that is not charged still counts here: too low an estimate would let a burst through. */
static void learn(const struct ticket *ticket, const struct measurement *measurement, int64_t idle_ns)
{
	struct estimate *estimate = ticket->estimate;
	const int64_t held_ns = ticket->released_ns - ticket->sent_ns;

	/* It ended just as we let another go. If that was chance, it is only paced less evenly for a while.
	 */
	if (held_ns >= SHORTEST_SLEEP_NS && llabs(measurement->took_ns - held_ns) < held_ns / 8)
		estimate->suspect_launches = SUSPECT_LAUNCHES;
	if (estimate->is_measured)
		estimate->length_ns += (measurement->new_ns + idle_ns - estimate->length_ns) / 2;
	else
		estimate->length_ns = measurement->took_ns + idle_ns;
	estimate->length_ns = MIN(estimate->length_ns, LONGEST_ESTIMATE_NS);
	estimate->is_measured = true;
}

/*
 * The meter remembers few spans. Those of one stream are joined, at no charge, or a launch that has waited
 * behind many of them would pay for them again.
 */
static void close_gap(struct backlog *backlog, struct span span)
{
	const uint64_t gap_ns = span.start_ns - backlog->last_end_ns;

	if (gap_ns <= MIN((span.end_ns - span.start_ns) / 4, (uint64_t)LONGEST_EVENT_GAP_NS))
		spans_add(&backlog->device->recent, (struct span){ backlog->last_end_ns, span.start_ns });
	backlog->last_end_ns = MAX(backlog->last_end_ns, span.end_ns);
}

struct measurement wait_settle(struct backlog *backlog, struct ticket *ticket, struct span span,
			       int64_t call_ns, int64_t now_ns)
{
	struct core_device *device = backlog->device;
	struct measurement measurement = measured_by_host(ticket->booked_ns), riders;
	/* The device was idle while the call loaded the kernel or lost its core. A call may also await the
	 * kernel. */
	int64_t idle_ns = call_ns - USUAL_CALL_NS - ticket->booked_ns;

	if (idle_ns < 0 || span.start_ns + idle_ns >= span.end_ns)
		idle_ns = 0;
	span.start_ns += idle_ns;
	if (meter_measure(device, span, &measurement))
		learn(ticket, &measurement, idle_ns);
	close_gap(backlog, span);
	if (ticket->riders_ns > 0 &&
	    meter_measure(device, (struct span){ span.start_ns - ticket->riders_ns, span.start_ns }, &riders))
		device->counters->busy_ns += riders.new_ns;

	const int64_t forgiven_ns =
		ticket->is_written_off ? MAX(measurement.new_ns - LONGEST_WRITTEN_OFF_CHARGE_NS, 0) : 0;
	meter_settle(device, &measurement, ticket->booked_ns + forgiven_ns, now_ns);
	leave_backlog(backlog, ticket);
	backlog->settled_ns = now_ns;
	return measurement;
}
