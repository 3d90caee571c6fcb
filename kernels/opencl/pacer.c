#include "kernels/opencl/pacer.h"

#include "kernels/control/share.h"
#include "kernels/opencl/compile_watch.h"
#include "kernels/opencl/job.h"
#include "kernels/opencl/piece.h"

#include <sys/resource.h>

#define MAX_PIECES 2
/* A piece is sent this long before the last one should end: enough for a late timer and a submission. */
#define MAX_LEAD_NS NS_PER_MS
#define SHORTEST_POLL_NS (100 * NS_PER_US)

struct engine {
	struct device *device;
	TAILQ_HEAD(, queue) queues; /* with launches ready; they take turns */
	struct piece pieces[MAX_PIECES];
	unsigned piece_count;
	_Atomic bool compiled_piece_completed;
	int64_t last_end_ns;

	struct piece next; /* booked on the share clock, if it has a launch */
	int64_t next_start_ns;
	struct compile_watch compile_watch; /* for the one piece that may be being compiled */
};

static struct engine engines[DEVICES_MAX];
static unsigned engine_count, launch_count;

bool pacer_is_idle(void)
{
	return launch_count == 0;
}

void pacer_add(struct launch *launch)
{
	struct queue *queue = launch->queue;
	struct engine *engine = engines;

	while (engine->device && engine->device != queue->device)
		engine++;
	if (!engine->device) {
		engine->device = queue->device;
		TAILQ_INIT(&engine->queues);
		engine_count++;
	}
	if (TAILQ_EMPTY(&queue->ready))
		TAILQ_INSERT_TAIL(&engine->queues, queue, ready_link);
	TAILQ_INSERT_TAIL(&queue->ready, launch, link);
	launch_count++;
	queue->paced_launches++;
}

static void stop_sending(struct engine *engine, struct launch *launch)
{
	TAILQ_REMOVE(&launch->queue->ready, launch, link);
	if (TAILQ_EMPTY(&launch->queue->ready))
		TAILQ_REMOVE(&engine->queues, launch->queue, ready_link);
}

static void fail(struct engine *engine, const struct piece *piece, cl_int error)
{
	piece_fail(piece, error);
	if (engine->next.launch == piece->launch) {
		share_settle(&engine->device->counters->paid_until_ns, job_share(now_ns()),
			     -engine->next.booked_ns);
		engine->next.launch = NULL;
	}
}

static int64_t start_ns(const struct engine *engine, const struct piece *piece)
{
	return MAX(piece->sent_ns, engine->last_end_ns);
}

static void finish_piece(struct engine *engine, const struct piece *piece, cl_int status, int64_t now)
{
	struct launch *launch = piece->launch;
	const int64_t waited_ns = MAX(now - start_ns(engine, piece), 0);
	struct measurement measurement = { .took_ns = waited_ns, .new_ns = waited_ns };

	engine->last_end_ns = now;
	launch->pieces_out--;
	if (status == CL_COMPLETE) {
		meter_read(engine->device, piece->event, &measurement);
		meter_discount_stop(&measurement, now);
		piece_record(piece, &measurement);
		engine->device->counters->finished_items += launch->is_transfer ? 0 : piece->items;
		launch->function->counters->busy_ns += measurement.new_ns;
	} else {
		fail(engine, piece, status);
	}
	meter_settle(engine->device, &measurement, piece->estimate_ns, now);
	if (piece->is_last) {
		launch_count--;
		launch->queue->paced_launches--;
		object_drop(launch);
	} else {
		driver.clReleaseEvent(piece->event);
	}
}

static bool is_being_compiled(const struct piece *piece)
{
	return piece->may_compile && piece->running_ns == 0;
}

static long page_faults(void)
{
	struct rusage usage = { 0 };

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_minflt + usage.ru_majflt;
}

/* Returns its status, and notes when it starts to count as on the device. */
static cl_int observe(struct engine *engine, struct piece *piece, int64_t now)
{
	const bool compiling = is_being_compiled(piece) && !engine->compiled_piece_completed;
	/* rusticl would not answer before the end, and the hang must be made known first. */
	const cl_int status = compiling && engine->device->runtime == RUNTIME_RUSTICL
				      ? CL_QUEUED
				      : event_outcome(engine->device, piece->event);

	if (compiling && !compile_watch_observe(&engine->compile_watch, page_faults(), now))
		piece->running_ns = now;
	if (engine->device->tells_running && status == CL_RUNNING)
		piece->running_ns = piece->running_ns ?: now;
	return status;
}

void pacer_collect(struct pass *pass)
{
	for (struct engine *engine = engines; engine < engines + engine_count; engine++)
		for (unsigned i = 0; i < engine->piece_count;) {
			const cl_int status = observe(engine, &engine->pieces[i], pass->now_ns);
			const struct piece piece = engine->pieces[i];

			if (status > CL_COMPLETE) {
				i++;
				continue;
			}
			engine->pieces[i] = engine->pieces[--engine->piece_count];
			finish_piece(engine, &piece, status, now_ns());
			pass->moved = true;
		}
}

static int64_t riders_ns(const struct launch *launch)
{
	pthread_mutex_lock(&layer_lock);
	const int64_t load_ns = launch->riders_ns;
	pthread_mutex_unlock(&layer_lock);
	return load_ns;
}

static void book_next(struct engine *engine, int64_t now)
{
	struct queue *queue;

	TAILQ_FOREACH (queue, &engine->queues, ready_link) {
		if (!piece_may_follow(TAILQ_FIRST(&queue->ready)))
			continue;
		engine->next = piece_plan(TAILQ_FIRST(&queue->ready));
		engine->next.booked_ns = engine->next.estimate_ns +
					 (engine->next.is_last ? riders_ns(engine->next.launch) : 0);
		engine->next_start_ns = share_book(&engine->device->counters->paid_until_ns, job_share(now),
						   engine->next.booked_ns, now);
		TAILQ_REMOVE(&engine->queues, queue, ready_link);
		TAILQ_INSERT_TAIL(&engine->queues, queue, ready_link);
		return;
	}
}

static void send_next(struct engine *engine)
{
	struct piece piece = engine->next;
	struct launch *launch = piece.launch;

	piece.sent_ns = now_ns();
	piece.overlaps = engine->piece_count > 0;
	if (piece.may_compile) {
		engine->compile_watch = (struct compile_watch){ 0 };
		engine->compiled_piece_completed = false;
	} else if (!engine->device->tells_running) {
		piece.running_ns = piece.sent_ns;
	}
	const cl_int error = piece_send(&piece, piece.may_compile ? &engine->compiled_piece_completed : NULL);
	if (error) {
		fail(engine, &piece, error);
		return;
	}
	engine->next.launch = NULL;
	engine->pieces[engine->piece_count++] = piece;
	launch->pieces_out++;
	if (piece.is_last) {
		/* More launches may have joined the ride while the gate waited for its time. */
		share_settle(&engine->device->counters->paid_until_ns, job_share(now_ns()),
			     piece.estimate_ns + riders_ns(launch) - piece.booked_ns);
		stop_sending(engine, launch);
	}
}

static void send_pieces(struct engine *engine, struct pass *pass)
{
	const int64_t slice_ns = job_slice_ns();
	const int64_t lead_ns = MIN(slice_ns / 8, MAX_LEAD_NS);

	while (engine->piece_count < MAX_PIECES && !TAILQ_EMPTY(&engine->queues)) {
		const struct piece *running = engine->pieces;
		const int64_t now = now_ns();
		int64_t due_ns = 0;

		if (engine->piece_count > 0)
			due_ns = start_ns(engine, running) + (running->estimate_ns ?: slice_ns) - lead_ns;
		if (job_is_paused(now) || (engine->piece_count > 0 && is_being_compiled(running)))
			return;
		if (now >= due_ns && !engine->next.launch)
			book_next(engine, now);
		/* The clock is set back when the share changes. */
		const int64_t paid_until_ns = engine->device->counters->paid_until_ns;
		if (engine->next.launch && job_is_supervised(now))
			due_ns = MAX(due_ns, MIN(engine->next_start_ns, paid_until_ns) - lead_ns);
		if (now < due_ns)
			pass_wake_by(pass, due_ns);
		if (now < due_ns || !engine->next.launch)
			return;
		send_next(engine);
		pass->moved = true;
	}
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
				pass_note_on_device(pass, piece->launch, piece->running_ns);
			/* A runtime's callbacks may come late, so look for ourselves too. */
			pass_wake_by(pass, MAX(end_ns, pass->now_ns) +
						   MAX((pass->now_ns - end_ns) / 4, SHORTEST_POLL_NS));
		}
}
