/* Gathers all that tells of one event into a watch's incident. */
#include "service/watchdog/watch.h"

#include <string.h>

/* udev can pass an event on long after the log has told the same. */
#define LATE_UEVENT_NS (30 * NS_PER_S)

static void open_incident(struct watch *watch)
{
	struct watch_record *record = &watch->record;
	struct incident *incident = &record->incident;

	memcpy(incident->device, record->gpu.name, sizeof(incident->device));
	if (*record->gpu.driver)
		memcpy(incident->driver, record->gpu.driver, sizeof(incident->driver));
	record->logged_resets = record->signalled_resets = 0;
	record->recovery.is_open = true;
	record->recovery.is_announced = record->recovery.concerns_gpu = false;
	record->recovery.opened_ns = now_ns();
}

/* The log and the uevents tell of the same resets, and either may miss one. */
static void count_resets(struct watch_record *record, unsigned counted, int64_t time_ns)
{
	for (; counted < MAX(record->logged_resets, record->signalled_resets); counted++)
		recovery_count_reset(&record->recovery, time_ns);
	record->incident.resets = counted;
}

static void follow_news(struct watch *watch, const struct gpu_news *news)
{
	struct recovery_state *recovery = &watch->record.recovery;
	const bool is_trouble = news->type == GPU_NEWS_HANG || news->type == GPU_NEWS_RESET_BEGUN;

	if ((is_trouble || !recovery->concerns_gpu) && !*watch->record.incident.dump &&
	    recovery->dump == ERRAND_NONE)
		recovery->dump = ERRAND_DUE;
	recovery->concerns_gpu = true;
	recovery->needs_containing |= is_trouble;
	recovery->heard_ns = now_ns();
	if ((news->type == GPU_NEWS_FAILED || news->type == GPU_NEWS_LOST) && !watch_is_log_only(watch))
		watch_set_standing(watch, STANDING_DEAD);
	/* An earlier answer says nothing of this. */
	if (is_trouble && !canary_is_out(watch->canary.state))
		canary_reset(&watch->canary);
	watch_wake(watch);
}

void watch_take_news(struct watch *watch, const struct gpu_news *news, int64_t time_ns)
{
	struct watch_record *record = &watch->record;
	const unsigned counted = record->recovery.is_open ? record->incident.resets : 0;

	damage_note(&record->damage, news, time_ns);
	if (news->type == GPU_NEWS_RECOVERED && news->reach == GPU_RESET_WHOLE &&
	    record->recovery.standing == STANDING_DEAD)
		watch_set_standing(watch, STANDING_OK);
	if (record->recovery.is_open) {
		record->incident.resets = record->logged_resets;
		incident_add(&record->incident, news, time_ns);
	} else if (record->recovery.standing != STANDING_DEAD &&
		   incident_begin(&record->incident, news, time_ns)) {
		open_incident(watch);
	} else {
		return; /* a late verdict, or a dead GPU that goes on complaining */
	}
	record->logged_resets = record->incident.resets;
	count_resets(record, counted, time_ns);
	follow_news(watch, news);
}

void watch_take_signal(struct watch *watch, const struct gpu_signal *signal)
{
	struct watch_record *record = &watch->record;
	const int64_t now = now_ns();
	const bool asks_for_rebind = signal->may_rebind || signal->may_reset_bus;
	const bool is_known = record->signalled_resets < record->logged_resets &&
			      now - record->incident.last_ns < LATE_UEVENT_NS;

	if (!record->recovery.is_open) {
		if (!asks_for_rebind && (record->recovery.standing == STANDING_DEAD ||
					 (is_known && signal->news.type != GPU_NEWS_FAILED))) {
			record->signalled_resets += signal->counts_as_reset;
			return;
		}
		record->incident = (struct incident){ .kind = INCIDENT_HANG, .first_ns = now };
		open_incident(watch);
	}
	const unsigned counted = record->incident.resets;
	/* The log has the earlier time, and work that began in between is healthy. */
	if (!is_known)
		damage_note(&record->damage, &signal->news, now);
	incident_add(&record->incident, &signal->news, now);
	record->signalled_resets += signal->counts_as_reset;
	count_resets(record, counted, now);
	follow_news(watch, &signal->news);
	if (asks_for_rebind && record->recovery.rebind == ERRAND_NONE) {
		record->recovery.rebind = ERRAND_DUE;
		record->may_reset_bus = signal->may_reset_bus;
		record->needs_bus_reset = !signal->may_rebind;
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
