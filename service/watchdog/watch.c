#include "service/watchdog/watch.h"

#include "service/watchdog/unmanaged.h"

#define WATCHES_MAX 128
#define REPAIR_PATIENCE_NS (60 * NS_PER_S)
#define CANARY_REST_NS (30 * NS_PER_S)

int64_t watch_setting(const struct watch *watch, enum global_setting setting)
{
	return policy_global(watch->manager->policy, setting)->value;
}

bool watch_is_log_only(const struct watch *watch)
{
	return watch_setting(watch, GLOBAL_RECOVERY) == RECOVERY_LOG;
}

struct device *watch_device(const struct watch *watch)
{
	struct device *device;

	LIST_FOREACH (device, &watch->manager->devices, link)
		if (device_watch(device) == watch)
			return device;
	return NULL;
}

void watch_wake(struct watch *watch)
{
	timer_set_by(&watch->timer, now_ns());
}

void watch_set_health(struct watch *watch, enum health health)
{
	if (watch->record.recovery.health == health)
		return;
	watch->record.recovery.health = health;
	watch->health_changed = true;
	watch_wake(watch);
}

static void send_canary(struct watch *watch)
{
	watch->canary_rest_until_ns = now_ns() + CANARY_REST_NS;
	if (watch->record.is_present)
		canary_send(&watch->canary, watch->manager->bus, watch->record.gpu.name,
			    watch_setting(watch, GLOBAL_STALL_TIMEOUT));
	else
		watch->canary.state = CANARY_UNAVAILABLE;
}

void watch_suspect(struct watch *watch, const struct client *client)
{
	const struct recovery_state *recovery = &watch->record.recovery;

	if (recovery->is_open || recovery->health != HEALTH_OK || canary_is_out(watch->canary.state) ||
	    now_ns() < watch->canary_rest_until_ns)
		return;
	watch->suspect = client->process;
	send_canary(watch);
}

static void judge_suspect(struct watch *watch)
{
	const struct client *client = client_find(watch->manager, watch->suspect.pid);
	struct recovery_state *recovery = &watch->record.recovery;

	if (!client || client->process.start_ticks != watch->suspect.start_ticks ||
	    watch->canary.state == CANARY_UNAVAILABLE)
		return;
	if (!job_is_touched(client->job)) {
		unmanaged_judge(client, watch);
	} else if (watch->canary.state == CANARY_STARVED) {
		watch_take_stall(watch, client);
		recovery->concerns_gpu = recovery->needs_containing = true;
	}
}

static void on_canary(void *owner)
{
	struct watch *watch = owner;
	struct watch_record *record = &watch->record;

	if (watch->suspect.pid)
		judge_suspect(watch);
	watch->suspect.pid = 0;
	if (watch->canary.state == CANARY_ANSWERED && record->recovery.is_open &&
	    record->recovery.concerns_gpu && record->incident.outcome == OUTCOME_UNKNOWN)
		record->incident.outcome = OUTCOME_RECOVERED;
	watch_wake(watch);
}

static void contain(struct watch *watch)
{
	struct recovery_state *recovery = &watch->record.recovery;

	recovery->needs_containing = false;
	if (watch_is_log_only(watch))
		return;
	if (recovery->health == HEALTH_OK && watch->record.is_present) {
		watch_set_health(watch, HEALTH_HELD);
		announce_step(watch, "hold", NULL, "Holding low-priority work on GPU %s until it answers",
			      watch->record.gpu.name);
	}
	involved_shorten_slices(watch);
}

static void give_up(struct watch *watch)
{
	const int64_t window_ns = watch_setting(watch, GLOBAL_RESET_WINDOW);
	const char *name = watch->record.gpu.name;

	watch_set_health(watch, HEALTH_GIVEN_UP);
	announce_step(
		watch, "give-up", NULL,
		"GPU %s has hung %u times within %s; its low-priority work is held until: gpunice resume --device %s",
		name, recovery_recent_resets(&watch->record.recovery, window_ns),
		format_duration(window_ns).text, name);
}

static void release(struct watch *watch)
{
	const bool has_answered =
		watch->canary.state == CANARY_ANSWERED || watch->record.incident.outcome == OUTCOME_RECOVERED;

	watch_set_health(watch, HEALTH_OK);
	announce_step(watch, "release", NULL,
		      has_answered ? "GPU %s answers again; held work goes on"
				   : "There is no telling whether GPU %s answers again; held work goes on",
		      watch->record.gpu.name);
}

void watch_close_incident(struct watch *watch)
{
	struct watch_record *record = &watch->record;

	if (!record->recovery.is_announced)
		announce_incident(watch);
	task_cancel(&watch->dump_task);
	if (record->recovery.health == HEALTH_DEAD && record->is_present)
		announce_step(
			watch, "give-up", NULL,
			"GPU %s is out of order%s; it gets no low-priority work until its driver is bound again, or: "
			"gpunice resume --device %s",
			record->gpu.name, repair_refusal(watch), record->gpu.name);
	record->recovery.is_open = record->recovery.needs_containing = false;
	record->recovery.dump = record->recovery.rebind = REPAIR_NONE;
	announce_close(watch);
}

static void save_dump(struct watch *watch)
{
	watch->record.recovery.dump = REPAIR_RUNNING;
	task_submit(&watch->dump_task);
}

static void rebind(struct watch *watch)
{
	watch->record.recovery.rebind = REPAIR_RUNNING;
	task_submit(&watch->rebind_task);
}

static void (*const steps[])(struct watch *watch) = {
	[STEP_ANNOUNCE] = announce_incident,
	[STEP_CONTAIN] = contain,
	[STEP_GIVE_UP] = give_up,
	[STEP_SAVE_DUMP] = save_dump,
	[STEP_REBIND] = rebind,
	[STEP_ASK_CANARY] = send_canary,
	[STEP_RELEASE] = release,
	[STEP_CLOSE] = watch_close_incident,
};

static enum recovery_step decide(struct watch *watch, int64_t now)
{
	const struct watch_record *record = &watch->record;
	const struct recovery_facts facts = {
		.outcome = record->incident.outcome,
		.kind = record->incident.kind,
		.resets = record->incident.resets,
		.canary = watch->canary.state,
		.is_log_only = watch_is_log_only(watch),
		.may_rebind = record->recovery.rebind == REPAIR_DUE && repair_may_rebind(watch),
		.is_in_use = record->recovery.rebind == REPAIR_DUE && involved_use_gpu(watch),
		.has_had_uevent = record->uevent_resets > 0,
		.jobs_are_unsettled = record->recovery.is_open && record->recovery.is_announced &&
				      involved_settle(watch, now),
		.stall_timeout_ns = watch_setting(watch, GLOBAL_STALL_TIMEOUT),
		.reset_window_ns = watch_setting(watch, GLOBAL_RESET_WINDOW),
		.reset_limit = watch_setting(watch, GLOBAL_RESET_LIMIT),
	};

	return recovery_next(&record->recovery, &facts, now);
}

static void on_timer(void *owner)
{
	struct watch *watch = owner;
	const struct recovery_state *recovery = &watch->record.recovery;
	const int64_t now = now_ns(), report_ns = announce_missed(watch, now);

	/* The line that names a process can come after the announcement. */
	if (recovery->is_open)
		involved_describe(watch);
	for (enum recovery_step step; (step = decide(watch, now)) != STEP_WAIT;)
		steps[step](watch);
	watchdog_save(watch->manager);
	if (watch->health_changed) {
		watch->health_changed = false;
		jobs_update(watch->manager);
	}
	if (recovery->is_open || recovery->health == HEALTH_HELD)
		timer_set_by(&watch->timer, now + (recovery->is_announced ? HEARTBEAT_NS : GATHER_NS));
	else if (report_ns)
		timer_set_by(&watch->timer, report_ns);
}

struct watch *watch_get(struct manager *manager, const char *name)
{
	struct watch *watch;
	unsigned count = 0;

	LIST_FOREACH (watch, &watchdog_of(manager)->watches, link) {
		if (strcmp(watch->record.gpu.name, name) == 0)
			return watch;
		count++;
	}
	if (count >= WATCHES_MAX || !(watch = calloc(1, sizeof(*watch))))
		return NULL;
	watch->manager = manager;
	watch->record.gpu = (struct gpu){ .card_minor = GPU_NO_NODE, .render_minor = GPU_NO_NODE };
	snprintf(watch->record.gpu.name, sizeof(watch->record.gpu.name), "%s", name);
	watch->timer = timer_make(manager->event, on_timer, watch);
	helper_init(&watch->helper, manager->event, REPAIR_PATIENCE_NS);
	canary_init(&watch->canary, manager->event, on_canary, watch);
	repair_init(watch);
	LIST_INSERT_HEAD(&watchdog_of(manager)->watches, watch, link);
	return watch;
}
