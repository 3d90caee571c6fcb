/*
 * A run's transient unit. It is over when systemd no longer knows it, which is when its last process has
 * gone.
 */
#include "service/jobs/log.h"
#include "service/jobs/transient.h"
#include "service/queue/private.h"

/* The bus lets us wait for 128 replies, and scopes and polkit need some too. */
#define CALLS_AT_ONCE 8
#define CALL_RETRY_NS NS_PER_S
#define STOP_TIMEOUT_US (10 * UINT64_C(1000000))
/* The service turns gpunice run away while its user is over their budget. */
#define UNSEEN_NS (2 * NS_PER_S)

static const sd_bus_error *take_reply(struct run *run, sd_bus_message *reply)
{
	run->call = sd_bus_slot_unref(run->call);
	queue_advance_by(run->queue, now_ns() + (sd_bus_message_get_error(reply) ? CALL_RETRY_NS : 0));
	return sd_bus_message_get_error(reply);
}

static bool is_gone(const sd_bus_error *error)
{
	return sd_bus_error_has_name(error, SYSTEMD ".NoSuchUnit");
}

static void fail_start(struct run *run, const char *cause)
{
	log_event(LOG_WARNING, "queued-job-deferred", NO_SUBJECT, "Cannot start %s yet: %s",
		  basename(run->cgroup), cause);
	run->end.unit_was_started = false;
	/* After a timeout it may have started all the same. */
	run->start_failed = run->wants_check = true;
	queue_advance_by(run->queue, now_ns());
}

static int on_started(sd_bus_message *reply, void *run, sd_bus_error *unused)
{
	const sd_bus_error *error = take_reply(run, reply);

	(void)unused;
	if (error)
		fail_start(run, error->message ?: error->name);
	return 0;
}

/* Errors stick to the message, and fail its sending. Nothing in it was chosen by the user. */
static void append_properties(sd_bus_message *message, const struct run *run, int spool)
{
	char user[16], slice[32], logs[32], identifier[48];

	snprintf(identifier, sizeof(identifier), QUEUE_UNIT_PREFIX "%" PRId64, run->attempt.job);
	snprintf(user, sizeof(user), "%u", run->uid);
	snprintf(slice, sizeof(slice), "gpunice-%u.slice", run->uid);
	snprintf(logs, sizeof(logs), QUEUE_LOGS_FORMAT, run->uid);
	const char *const texts[][2] = {
		{ "User", user },
		{ "Slice", slice },
		{ "SyslogIdentifier", identifier },
		/* The runner passes SIGTERM on, and has to outlive a job that runs out of memory. */
		{ "KillMode", "mixed" },
		{ "OOMPolicy", "continue" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		sd_bus_message_append(message, "(sv)", texts[i][0], "s", texts[i][1]);
	sd_bus_message_append(message, "(sv)", "ExecStart", "a(sasb)", 1, BINARY_DIRECTORY "/gpunice", 2,
			      "gpunice", QUEUE_RUNNER_COMMAND, false);
	sd_bus_message_append(message, "(sv)", "StandardInputFileDescriptor", "h", spool);
	sd_bus_message_append(message, "(sv)(sv)", "LogsDirectory", "as", 1, logs, "LogsDirectoryMode", "u",
			      0700);
	sd_bus_message_append(message, "(sv)", "IgnoreSIGPIPE", "b", false);
	sd_bus_message_append(message, "(sv)", "TimeoutStopUSec", "t", STOP_TIMEOUT_US);
	/* At boot, home directories are there first. At shutdown, the service has thawed it first. */
	sd_bus_message_append(message, "(sv)", "After", "as", 1, "systemd-user-sessions.service");
	sd_bus_message_append(message, "(sv)", "Before", "as", 1, "gpunice.service");
}

static int send_start(struct run *run)
{
	AUTO_CLOSE const int spool = spool_write(run);
	char description[64];

	if (spool < 0)
		return spool;
	snprintf(description, sizeof(description), "Queued GPU job %" PRId64, run->attempt.job);
	AUTO_UNREF_MESSAGE sd_bus_message *message =
		transient_new(run->queue->manager->bus, basename(run->cgroup), description);
	if (message)
		append_properties(message, run, spool);
	return transient_send(message, &run->call, on_started, run);
}

static void start(struct run *run)
{
	const bool is_unwanted = run->wants_stop || run->paused || run->unrecorded_pause;
	const int error = is_unwanted ? 0 : send_start(run);

	run->phase = is_unwanted ? RUN_OVER : RUN_LIVE;
	run->end.unit_was_started = !is_unwanted;
	run->started_ns = now_ns();
	run->due_ns = run->started_ns + UNSEEN_NS;
	if (error < 0)
		fail_start(run, strerror(-error));
	if (is_unwanted)
		queue_advance_by(run->queue, now_ns());
}

static int on_checked(sd_bus_message *reply, void *data, sd_bus_error *unused)
{
	struct run *run = data;
	const sd_bus_error *error = take_reply(run, reply);

	(void)unused;
	if (is_gone(error)) {
		run->phase = RUN_OVER;
		run->over_ns = now_ns();
		queue_advance_by(run->queue, now_ns());
	} else if (error) {
		run->wants_check = true;
	}
	return 0;
}

static int on_stopping(sd_bus_message *reply, void *data, sd_bus_error *unused)
{
	struct run *run = data;
	const sd_bus_error *error = take_reply(run, reply);

	(void)unused;
	run->wants_stop = error && !is_gone(error);
	run->stop_sent = !run->wants_stop;
	return 0;
}

static void ask(struct run *run)
{
	sd_bus *bus = run->queue->manager->bus;
	const char *unit = basename(run->cgroup);
	const int error =
		run->wants_check
			? sd_bus_call_method_async(bus, &run->call, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER,
						   "GetUnit", on_checked, run, "s", unit)
			: sd_bus_call_method_async(bus, &run->call, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER,
						   "StopUnit", on_stopping, run, "ss", unit, "replace");

	if (error < 0)
		queue_advance_by(run->queue, now_ns() + CALL_RETRY_NS);
	else
		run->wants_check = false;
}

/* systemd also sends this for every unit when it reloads, so it is only a cause to ask. */
static int on_unit_removed(sd_bus_message *message, void *data, sd_bus_error *unused)
{
	struct queue *queue = data;
	const char *unit = "";
	struct run *run;

	(void)unused;
	sd_bus_message_read(message, "s", &unit);
	LIST_FOREACH (run, &queue->runs, link)
		if (run->phase == RUN_LIVE && strcmp(basename(run->cgroup), unit) == 0) {
			run->wants_check = true;
			queue_advance_by(queue, now_ns());
		}
	return 0;
}

/* Only while there are runs, so that other units do not wake an idle service. */
static bool follow_removals(struct queue *queue)
{
	sd_bus *bus = queue->manager->bus;

	if (LIST_EMPTY(&queue->runs)) {
		queue->removals = sd_bus_slot_unref(queue->removals);
		return true;
	}
	return queue->removals ||
	       (sd_bus_call_method_async(bus, NULL, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER, "Subscribe", NULL,
					 NULL, "") >= 0 &&
		sd_bus_match_signal_async(bus, &queue->removals, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER,
					  "UnitRemoved", on_unit_removed, NULL, queue) >= 0);
}

static void look_for_job(struct run *run)
{
	if (now_ns() < run->due_ns) {
		queue_advance_by(run->queue, run->due_ns);
		return;
	}
	run->due_ns = run_job(run) ? 0 : now_ns() + 5 * UNSEEN_NS;
	if (run->due_ns) {
		discovery_request(run->queue->manager);
		queue_advance_by(run->queue, run->due_ns);
	}
}

void units_advance(struct queue *queue)
{
	unsigned calls = 0;
	struct run *run;

	if (!follow_removals(queue)) {
		queue_advance_by(queue, now_ns() + CALL_RETRY_NS);
		return;
	}
	LIST_FOREACH (run, &queue->runs, link)
		calls += run->call != NULL;
	LIST_FOREACH (run, &queue->runs, link) {
		if (!run->call && calls < CALLS_AT_ONCE) {
			if (run->phase == RUN_RECORDED && run->commit <= queue->synced)
				start(run);
			else if (run->phase == RUN_LIVE && (run->wants_check || run->wants_stop))
				ask(run);
			calls += run->call != NULL;
		}
		if (run->phase == RUN_LIVE)
			timer_set_by(&queue->heartbeat, now_ns() + HEARTBEAT_NS);
		if (run->phase == RUN_LIVE && run->due_ns)
			look_for_job(run);
	}
}
