/* HangTimeout= for a job that has the layer but no gpunice run beside it. */
#include "service/daemon/job.h"

#include "service/daemon/log.h"
#include "service/run/members.h"

#include <signal.h>
#include <sys/syscall.h>

#define TERM_GRACE_NS (2 * NS_PER_S)

static void signal_job(const struct job *job, int signal)
{
	const struct client *client;

	TAILQ_FOREACH (client, &job->clients, job_link)
		syscall(SYS_pidfd_send_signal, sd_event_source_get_io_fd(client->exit), signal, NULL, 0);
}

static bool has_hung(struct client *client, int64_t tick_ns)
{
	const struct job *job = client->job;
	const int64_t running_since_ns = job->page->processes[client->slot].running_since_ns;
	struct process now;

	/* A process that does not run cannot notice that its work is done. */
	const bool stopped = running_since_ns != 0 && running_since_ns == client->stall.running_since_ns &&
			     (job->scope.frozen || !process_read(client->process.pid, &now) || now.stopped);
	stall_observe(&client->stall, running_since_ns, stopped, tick_ns);
	return client->stall.stalled_ns >= job->settings.values[SETTING_HANG_TIMEOUT];
}

void job_watch_for_hang(struct job *job, int64_t now_ns)
{
	struct client *client;

	if (job->terminated_ns != 0) {
		if (now_ns - job->terminated_ns > TERM_GRACE_NS)
			signal_job(job, SIGKILL);
		return;
	}
	TAILQ_FOREACH (client, &job->clients, job_link) {
		if (client->slot == NO_SLOT || !has_hung(client, now_ns - job->last_beat_ns))
			continue;
		log_event(LOG_WARNING, "hang-timeout", ABOUT_PROCESS(&client->process),
			  "has made no progress in kernel %.*s for %s; ending it", PAGE_NAME_SIZE,
			  job->page->processes[client->slot].running_kernel,
			  format_duration(job->settings.values[SETTING_HANG_TIMEOUT]).text);
		job->terminated_ns = now_ns;
		signal_job(job, SIGTERM);
		return;
	}
}
