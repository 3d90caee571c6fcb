/* Keeps the machine from sleeping while queued work runs on mains power. */
#include "service/jobs/log.h"
#include "service/queue/private.h"
#include "service/yield/yielding.h"

/* logind's lock lasts as long as the descriptor in its reply. */
static int on_inhibited(sd_bus_message *reply, void *data, sd_bus_error *unused)
{
	const sd_bus_error *error = sd_bus_message_get_error(reply);
	struct queue *queue = data;

	(void)unused;
	if (error)
		log_event(LOG_WARNING, "inhibit-failed", NO_SUBJECT, "Cannot keep the machine awake: %s",
			  error->message ?: error->name);
	else
		queue->sleep_lock = sd_bus_message_ref(reply);
	return 0;
}

void awake_update(struct queue *queue)
{
	const struct run *run;
	bool has_work = false;

	LIST_FOREACH (run, &queue->runs, link)
		has_work |= !run->paused && run->phase < RUN_BACKING_OFF;
	yielding_want_battery(queue->manager, has_work);
	if (!has_work || yielding_of(queue->manager)->is_on_battery) {
		queue->sleep_call = sd_bus_slot_unref(queue->sleep_call);
		queue->sleep_lock = sd_bus_message_unref(queue->sleep_lock);
	} else if (!queue->sleep_call) {
		/* Not "idle", which would keep the screen on and count as the user's presence. */
		sd_bus_call_method_async(queue->manager->bus, &queue->sleep_call, "org.freedesktop.login1",
					 "/org/freedesktop/login1", "org.freedesktop.login1.Manager",
					 "Inhibit", on_inhibited, queue, "ssss", "sleep", "gpunice",
					 "Queued GPU jobs are running", "block");
	}
}
