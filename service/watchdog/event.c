/* Gathers all that tells of one event into a watch's incident. */
#include "service/watchdog/watch.h"

/* udev or journald can pass an event on long after the other has told the same. */
#define LATE_EVENT_NS (30 * NS_PER_S)

static void reopen_incident(struct watch *watch)
{
	watch->record.recovery.is_open = true;
	watch->record.recovery.opened_ns = now_ns();
}

static void open_incident(struct watch *watch)
{
	struct watch_record *record = &watch->record;
	struct incident *incident = &record->incident;

	memcpy(incident->device, record->gpu.name, sizeof(incident->device));
	if (*record->gpu.driver)
		memcpy(incident->driver, record->gpu.driver, sizeof(incident->driver));
	record->logged_resets = record->uevent_resets = 0;
	record->log_awaits_reset = false;
	record->recovery.is_announced = record->recovery.concerns_gpu = false;
	reopen_incident(watch);
}

/* The log and the uevents tell of the same resets, and either may miss one. */
static void count_resets(struct watch_record *record, unsigned counted, int64_t time_ns)
{
	for (; counted < MAX(record->logged_resets, record->uevent_resets); counted++)
		recovery_count_reset(&record->recovery, time_ns);
	record->incident.resets = counted;
}

/* An incident of a job's own, or a fault, can turn out to be the GPU's hang. */
static void raise_to_hang(struct watch_record *record)
{
	if (record->recovery.concerns_gpu && record->incident.kind != INCIDENT_FAULT)
		return;
	if (record->incident.kind == INCIDENT_FAULT)
		record->incident.kind = INCIDENT_HANG;
	record->recovery.is_announced &= !record->is_muted;
}

static void follow_event(struct watch *watch, const struct gpu_event *event)
{
	struct watch_record *record = &watch->record;
	struct recovery_state *recovery = &record->recovery;
	const bool is_trouble = event->type == GPU_EVENT_HANG || event->type == GPU_EVENT_RESET_BEGUN;

	/* amdgpu has its dump only when the reset is over. */
	if (!*record->incident.dump && recovery->dump == REPAIR_NONE)
		recovery->dump = REPAIR_DUE;
	if (is_trouble)
		raise_to_hang(record);
	recovery->concerns_gpu = true;
	recovery->needs_containing |= is_trouble;
	recovery->heard_ns = now_ns();
	if (gpu_event_is_fatal(event) && *record->gpu.name && !watch_is_log_only(watch))
		watch_set_health(watch, HEALTH_DEAD);
	/* An earlier answer says nothing of this. */
	if (is_trouble && !canary_is_out(watch->canary.state))
		canary_reset(&watch->canary);
	watch_wake(watch);
}

/* Returns whether the GPU is still dead. */
static bool stays_dead(struct watch *watch, const struct gpu_event *event)
{
	if (watch->record.recovery.health == HEALTH_DEAD && gpu_event_revives(event))
		watch_set_health(watch, HEALTH_OK);
	return watch->record.recovery.health == HEALTH_DEAD;
}

void watch_adopt_incident(struct watch *watch, struct watch *from)
{
	struct watch_record *record = &watch->record;

	/* The next GPU to be named need not be the one that has died. */
	if (from->record.incident.kind == INCIDENT_LOST)
		return;
	record->incident = from->record.incident;
	open_incident(watch);
	record->recovery.is_announced = from->record.recovery.is_announced;
	record->is_muted = from->record.is_muted;
	record->logged_resets = from->record.logged_resets;
	count_resets(record, 0, record->incident.first_ns);
	memcpy(record->lost_work.names, from->record.lost_work.names, sizeof(record->lost_work.names));
	from->record.recovery.is_open = from->record.recovery.needs_containing = false;
	from->record.lost_work = (struct lost_work){ 0 };
}

static void take_event(struct watch *watch, const struct gpu_event *event, int64_t time_ns)
{
	struct watch_record *record = &watch->record;
	struct incident *incident = &record->incident;
	const bool is_related = incident->first_ns != 0 && incident_is_continued_by(incident, event, time_ns);

	/* As when the lines of hours are read at once, after a restart. */
	if (record->recovery.is_open && !is_related && record->recovery.rebind != REPAIR_RUNNING)
		watch_close_incident(watch);
	lost_work_note(&record->lost_work, event, time_ns - event->delay_ns);
	if (stays_dead(watch, event) && !record->recovery.is_open && is_related) {
		incident->last_ns = time_ns; /* it goes on complaining */
		return;
	}
	if (!record->recovery.is_open && record->uevent_resets > 0 && record->logged_resets == 0 &&
	    time_ns - incident->last_ns < LATE_EVENT_NS)
		reopen_incident(watch);

	const unsigned counted = record->recovery.is_open ? incident->resets : 0;
	if (record->recovery.is_open) {
		/* Whom the driver names counts for more than whose own timeout passed meanwhile. */
		if (!record->recovery.concerns_gpu)
			incident->pid = 0, incident->process[0] = incident->kernel[0] = '\0';
		/* A uevent or the canary has told of the end of this very reset before a late journal. */
		if (record->log_awaits_reset && event->type == GPU_EVENT_RESET_BEGUN &&
		    incident->outcome == OUTCOME_RECOVERED)
			incident->outcome = OUTCOME_UNKNOWN;
		incident->resets = record->logged_resets;
		incident_add(incident, event, time_ns);
	} else if (incident_begin(incident, event, time_ns)) {
		open_incident(watch);
	} else {
		return;
	}
	if (event->type != GPU_EVENT_CULPRIT)
		record->log_awaits_reset =
			incident->outcome == OUTCOME_UNKNOWN && incident->reset_reach == GPU_RESET_NONE;
	record->logged_resets = incident->resets;
	count_resets(record, counted, time_ns);
	follow_event(watch, event);
}

/* Calls go on failing on a dead NVIDIA GPU, in lines that name none. A neighbour's fault must not get them.
 */
static bool may_be_of_another_gpu(const struct watch *watch, const struct gpu_event *event)
{
	const struct watch *other;

	if (*event->device || !*event->driver || event->reach != GPU_RESET_NONE || event->is_follow_up ||
	    !gpu_event_is_fatal(event) || watch->record.recovery.health == HEALTH_DEAD)
		return false;
	LIST_FOREACH (other, &watchdog_of(watch->manager)->watches, link)
		if (other != watch && strcmp(other->record.gpu.driver, event->driver) == 0)
			return true;
	return false;
}

void watch_take_event(struct watch *watch, const struct gpu_event *event, int64_t time_ns)
{
	if (may_be_of_another_gpu(watch, event))
		watch = watch_get(watch->manager, "");
	if (watch)
		take_event(watch, event, time_ns);
}

void watch_take_uevent(struct watch *watch, const struct gpu_uevent *uevent)
{
	struct watch_record *record = &watch->record;
	const int64_t now = now_ns();
	const bool asks_for_rebind = uevent->may_rebind || uevent->may_reset_bus;
	const bool is_known = record->uevent_resets < record->logged_resets &&
			      now - record->incident.last_ns < LATE_EVENT_NS;

	if (stays_dead(watch, &uevent->event) && !asks_for_rebind)
		return;
	if (!record->recovery.is_open && is_known && uevent->event.type == GPU_EVENT_FAILED) {
		reopen_incident(watch);
	} else if (!record->recovery.is_open && (is_known || !uevent->counts_as_reset)) {
		record->uevent_resets += uevent->counts_as_reset;
		return;
	} else if (!record->recovery.is_open) {
		record->incident = (struct incident){ .kind = INCIDENT_HANG, .first_ns = now };
		open_incident(watch);
	}
	const unsigned counted = record->incident.resets;
	/* A uevent has no time, and the named process may have begun healthy work since. The log has one. */
	if (!is_known)
		lost_work_note(
			&record->lost_work,
			&(struct gpu_event){ .type = uevent->event.type, .reach = uevent->event.reach }, now);
	incident_add(&record->incident, &uevent->event, now);
	record->uevent_resets += uevent->counts_as_reset;
	count_resets(record, counted, now);
	follow_event(watch, &uevent->event);
	if (asks_for_rebind && record->recovery.rebind == REPAIR_NONE) {
		record->recovery.rebind = REPAIR_DUE;
		record->may_reset_bus = uevent->may_reset_bus;
		record->needs_bus_reset = !uevent->may_rebind;
	}
}

void watch_take_stall(struct watch *watch, const struct client *client)
{
	struct watch_record *record = &watch->record;
	struct incident *incident = &record->incident;
	const struct page_process *work = client_work(client);
	const int64_t now = now_ns();

	if (!record->recovery.is_open) {
		*incident = (struct incident){ .kind = INCIDENT_HANG,
					       .pid = client->process.pid,
					       .first_ns = now };
		memcpy(incident->process, client->process.name, sizeof(incident->process));
		if (work)
			snprintf(incident->kernel, sizeof(incident->kernel), "%.*s", PAGE_NAME_SIZE - 1,
				 work->running_kernel);
		open_incident(watch);
	}
	incident->last_ns = record->recovery.heard_ns = now;
	watch_wake(watch);
}
