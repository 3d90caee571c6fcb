/* i915 cancels a request 20 s after it was ready, even if it has never had the engine. That is no hang. */
#include "service/watchdog/watch.h"

#include "service/jobs/job_gpu.h"

/* With GuC a context's time is booked as it leaves the engine, which three heartbeats of 2.5 s bring about.
 */
#define STILL_NS (8 * NS_PER_S)

static bool has_only_waited(const struct client *client, const struct watch *watch)
{
	const struct job_gpu *job_gpu;

	LIST_FOREACH (job_gpu, &client->job->gpus, link)
		if (device_watch(job_gpu->device) == watch)
			return settings_are_low(&client->job->settings) && !job_gpu->usage_error &&
			       job_gpu->read_ns - job_gpu->progress_ns >= STILL_NS;
	return false;
}

static const struct client *find_named(const struct manager *manager, pid_t thread, int64_t time_ns)
{
	const struct client *client;

	LIST_FOREACH (client, &manager->clients, link)
		if (process_has_thread(client->process.pid, thread))
			return process_started_before(&client->process, time_ns) ? client : NULL;
	return NULL;
}

bool starvation_take_event(struct watch *watch, const struct gpu_event *event, int64_t written_ns)
{
	const struct client *client = event->blame == GPU_BLAME_REQUEST_LIMIT && event->pid > 0
					      ? find_named(watch->manager, event->pid, written_ns)
					      : NULL;

	if (!client || !has_only_waited(client, watch))
		return false;
	lost_work_note_starved(&watch->record.lost_work, event->pid, written_ns);
	log_event(
		LOG_WARNING, "starved",
		(struct log_subject){ .process = &client->process, .gpu = watch->record.gpu.name },
		"has lost work that only waited for GPU %s, as other programs kept it busy until the driver's "
		"limit; nothing has hung. The kernel option i915.request_timeout_ms=0 lets such work wait",
		watch->record.gpu.name);
	watch_wake(watch);
	return true;
}
