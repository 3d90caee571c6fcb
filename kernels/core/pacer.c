#include "kernels/core/pacer.h"

#include "kernels/control/share.h"
#include "kernels/core/compile_watch.h"

#include <sys/resource.h>

#define SHORTEST_POLL_NS (100 * NS_PER_US)

/* One for each entry of the page's devices. */
struct engine {
	TAILQ_HEAD(, lane) lanes; /* with work ready */
	struct piece pieces[TURN_PIECES];
	unsigned piece_count;
	int64_t last_end_ns;
	struct turn turn;

	struct piece next; /* booked on the share clock, if it has work */
	int64_t next_start_ns;
	struct compile_watch compile_watch; /* for the one piece that may be being compiled */
};

static struct engine engines[DEVICES_MAX];
static unsigned engine_count, work_count;

static struct core_device *device_of(const struct piece *piece)
{
	return piece->work->lane->device;
}

bool pacer_is_idle(void)
{
	return work_count == 0;
}

void pacer_add(struct work *work)
{
	struct lane *lane = work->lane;
	const unsigned index = lane->device->counters - job_page->devices;

	for (; engine_count <= index; engine_count++)
		TAILQ_INIT(&engines[engine_count].lanes);
	engines[index].turn.own.device_key = lane->device->key;
	if (STAILQ_EMPTY(&lane->ready)) {
		STAILQ_INIT(&lane->ready);
		TAILQ_INSERT_TAIL(&engines[index].lanes, lane, link);
	}
	STAILQ_INSERT_TAIL(&lane->ready, work, link);
	lane->work_count++;
	work_count++;
}

static void cancel_next(struct engine *engine, int64_t now)
{
	share_settle(&device_of(&engine->next)->counters->paid_until_ns, job_share(now),
		     -engine->next.booked_ns);
	engine->next.work = NULL;
	turn_withdraw(&engine->turn, now);
}

static int64_t start_ns(const struct engine *engine, const struct piece *piece)
{
	return MAX(piece->sent_ns, engine->last_end_ns);
}

static void finish_piece(struct engine *engine, const struct piece *piece, bool failed, int64_t now)
{
	struct work *work = piece->work;
	struct core_device *device = device_of(piece);
	struct measurement measurement = measured_by_host(MAX(now - start_ns(engine, piece), 0));

	engine->last_end_ns = now;
	work->pieces_out--;
	if (!failed) {
		meter_measure(device, work->calls->read_times(piece), &measurement);
		meter_discount_stop(device, &measurement, now);
		device->counters->finished_items += piece->items;
		turn_note_delay(&engine->turn, piece->sent_ns, measurement.took_ns, device_slice_ns(device),
				now);
	} else if (engine->next.work == work) {
		cancel_next(engine, now);
	}
	turn_end(&engine->turn, measurement.new_ns + piece->riders_ns - piece->turn_ns, now);
	meter_settle(device, &measurement, piece->estimate_ns, now);
	work->lane->work_count -= piece->is_last;
	work_count -= piece->is_last;
	work->calls->end(piece, failed ? NULL : &measurement);
}

static long page_faults(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

/* Returns its state, and notes when it starts to count as on the device. */
static enum piece_state observe(struct engine *engine, struct piece *piece, int64_t now)
{
	const enum piece_state state = piece->work->calls->poll(piece);

	if (piece_is_being_compiled(piece) &&
	    !compile_watch_observe(&engine->compile_watch, page_faults(), now))
		piece->running_ns = now;
	if (device_of(piece)->tells_running && state == PIECE_RUNNING)
		piece->running_ns = piece->running_ns ?: now;
	return state;
}

void pacer_collect(struct pass *pass)
{
	for (struct engine *engine = engines; engine < engines + engine_count; engine++) {
		engine->turn.table = pass->turn_table;
		for (unsigned i = 0; i < engine->piece_count;) {
			const enum piece_state state = observe(engine, &engine->pieces[i], pass->now_ns);
			const struct piece piece = engine->pieces[i];

			if (state < PIECE_DONE) {
				i++;
				continue;
			}
			engine->pieces[i] = engine->pieces[--engine->piece_count];
			finish_piece(engine, &piece, state == PIECE_FAILED, pass->clock());
			pass->moved = true;
		}
	}
}

static void book_next(struct engine *engine, int64_t now)
{
	struct lane *lane;

	TAILQ_FOREACH (lane, &engine->lanes, link) {
		struct piece piece = { .work = STAILQ_FIRST(&lane->ready) };

		if (!piece.work->calls->plan(piece.work, &piece))
			continue;
		piece.booked_ns = piece.estimate_ns + piece.riders_ns;
		piece.turn_ns = (piece.estimate_ns ?: device_slice_ns(lane->device)) + piece.riders_ns;
		engine->next = piece;
		engine->next_start_ns = share_book(&lane->device->counters->paid_until_ns, job_share(now),
						   piece.booked_ns, now);
		TAILQ_REMOVE(&engine->lanes, lane, link);
		TAILQ_INSERT_TAIL(&engine->lanes, lane, link);
		return;
	}
}

static void send_next(struct engine *engine, int64_t now)
{
	struct piece piece = engine->next;
	struct work *work = piece.work;
	struct lane *lane = work->lane;

	piece.sent_ns = now;
	piece.overlaps = engine->piece_count > 0;
	if (piece.may_compile)
		engine->compile_watch = (struct compile_watch){ 0 };
	else if (!lane->device->tells_running)
		piece.running_ns = now;
	if (!work->calls->send(&piece)) {
		cancel_next(engine, now);
		turn_end(&engine->turn, -piece.turn_ns, now);
		work->calls->end(&piece, NULL);
		return;
	}
	engine->next.work = NULL;
	engine->pieces[engine->piece_count++] = piece;
	work->pieces_out++;
	share_settle(&lane->device->counters->paid_until_ns, job_share(now),
		     piece.estimate_ns + piece.riders_ns - piece.booked_ns);
	if (piece.is_last)
		STAILQ_REMOVE_HEAD(&lane->ready, link);
	if (STAILQ_EMPTY(&lane->ready))
		TAILQ_REMOVE(&engine->lanes, lane, link);
}

/* Returns when the job's own work and share let the next piece go. If that is now, the piece is booked. */
static int64_t prepare_next(struct engine *engine, int64_t lead_ns, int64_t now)
{
	const struct piece *running = engine->piece_count > 0 ? engine->pieces : NULL;
	const int64_t due_ns = running ? start_ns(engine, running) + running->turn_ns - lead_ns : 0;

	if (job_is_paused(now) || (running && piece_is_being_compiled(running)))
		return INT64_MAX;
	if (now < due_ns)
		return due_ns;
	if (!engine->next.work)
		book_next(engine, now);
	if (!engine->next.work)
		return INT64_MAX;
	/* The clock is set back when the share changes. */
	const int64_t paid_until_ns = device_of(&engine->next)->counters->paid_until_ns;
	return job_is_supervised(now) ? MIN(engine->next_start_ns, paid_until_ns) - lead_ns : now;
}

static void send_pieces(struct engine *engine, struct pass *pass)
{
	engine->turn.table = pass->turn_table;
	while (engine->piece_count < TURN_PIECES && !TAILQ_EMPTY(&engine->lanes)) {
		const int64_t slice_ns = device_slice_ns(TAILQ_FIRST(&engine->lanes)->device);
		const int64_t asked_ns = pass->clock();
		const int64_t ready_ns = prepare_next(engine, turn_lead_ns(slice_ns), asked_ns);
		const int64_t now = pass->clock();

		/* It has come due meanwhile, and may not be booked yet. */
		if (ready_ns > asked_ns && ready_ns <= now)
			continue;

		const int64_t due_ns =
			ready_ns > now ? ready_ns
				       : turn_take(&engine->turn, engine->next.turn_ns, slice_ns, now);

		if (ready_ns > now)
			turn_withdraw(&engine->turn, now);
		if (due_ns > now) {
			pass_wake_by(pass, due_ns);
			break;
		}
		send_next(engine, now);
		pass->moved = true;
	}
	pass_wake_by(pass, turn_renew(&engine->turn, pass->clock()));
}

void pacer_send(struct pass *pass)
{
	for (unsigned i = 0; i < engine_count; i++)
		send_pieces(&engines[i], pass);
}

void pacer_watch(struct pass *pass)
{
	for (const struct engine *engine = engines; engine < engines + engine_count; engine++)
		for (unsigned i = 0; i < engine->piece_count; i++) {
			const struct piece *piece = &engine->pieces[i];
			const int64_t end_ns = start_ns(engine, piece) + piece->estimate_ns;

			if (piece->running_ns)
				pass_note_on_device(pass, device_of(piece), piece->name, piece->running_ns);
			/* A runtime's callbacks may come late, so look for ourselves too. */
			pass_wake_by(pass, MAX(end_ns, pass->now_ns) +
						   MAX((pass->now_ns - end_ns) / 4, SHORTEST_POLL_NS));
		}
}
