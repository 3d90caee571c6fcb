/* Measures a job's time on one GPU, and holds it to its share by freezing where the layer cannot. */
#include "service/jobs/job_gpu.h"

#include "service/jobs/counters.h"

/*
 * Where a reading only serves to notice work that bypasses the layer, or that there is a measure after all.
 */
#define WATCHING_NS (500 * NS_PER_MS)
#define IDLE_WATCHING_NS (2 * NS_PER_S)

static void prepare(void *owner, void *counters)
{
	const struct job_gpu *job_gpu = owner;
	const struct client *client;

	counters_begin(counters, &job_gpu->device->gpu, job_gpu->nvml_cursor_us);
	TAILQ_FOREACH (client, &job_gpu->job->clients, job_link)
		if (use_includes(&client->use, &job_gpu->device->gpu))
			counters_add(counters, &client->process);
}

static int64_t used_by_samples(struct job_gpu *job_gpu, const struct counters *data)
{
	const int64_t advance_us =
		(int64_t)MIN(data->nvml_cursor_us - job_gpu->nvml_cursor_us, INT64_MAX / NS_PER_US);
	unsigned percent = 0;

	for (size_t i = 0; i < data->process_count; i++)
		percent += data->processes[i].nvml_percent;
	job_gpu->nvml_cursor_us = data->nvml_cursor_us;
	if (job_gpu->read_ns != 0)
		return throttle_time_of_samples(&job_gpu->sample_clock, percent, advance_us * NS_PER_US,
						data->read_ns);
	job_gpu->sample_clock = (struct sample_clock){ .newest_ns = data->read_ns };
	return 0;
}

static int64_t used_by_files(struct job_gpu *job_gpu, const struct counters *data, int64_t elapsed_ns)
{
	struct gpu_clients after = counters_copy_files(data);

	if (!after.items)
		return FDINFO_UNKNOWN;

	const int64_t used_ns = gpu_clients_advance(&job_gpu->readings, &after, elapsed_ns);
	gpu_clients_clear(&job_gpu->readings);
	job_gpu->readings = after;
	/* amdgpu shows no counter until the first job. */
	if (job_gpu->throttle.accounting == GPU_COUNTS_QUEUED &&
	    after.items[0].info.client_id != FDINFO_UNKNOWN)
		return MAX(used_ns, 0);
	return used_ns;
}

static void count_frozen_time(struct job_gpu *job_gpu, int64_t until_ns)
{
	if (job_gpu->frozen_since_ns == 0 || job_gpu->frozen_since_ns > until_ns)
		return;
	job_gpu->frozen_ns += until_ns - job_gpu->frozen_since_ns;
	job_gpu->frozen_since_ns = until_ns;
}

void pacing_follow_freezer(struct job_gpu *job_gpu)
{
	const int64_t now = now_ns();

	count_frozen_time(job_gpu, now);
	job_gpu->frozen_since_ns = job_gpu->job->scope.frozen ? now : 0;
}

static struct throttle_reading take_reading(struct job_gpu *job_gpu, const struct counters *data)
{
	const bool is_first = job_gpu->read_ns == 0;
	const int64_t layer_busy_ns = job_layer_busy_ns(job_gpu->job);
	struct throttle_reading reading = {
		.elapsed_ns = is_first ? 0 : data->read_ns - job_gpu->read_ns,
		.layer_used_ns = is_first ? 0 : layer_busy_ns - job_gpu->layer_busy_ns,
		.layer_running_ns = job_layer_running_ns(job_gpu->job, data->read_ns),
	};

	/* A GPU that sleeps has done nothing. */
	if (data->error != -EAGAIN) {
		reading.used_ns = job_gpu->device->backend->usage_from_nvml
					  ? used_by_samples(job_gpu, data)
					  : used_by_files(job_gpu, data, reading.elapsed_ns);
		job_gpu->hidden_work = NULL;
		for (size_t i = 0; i < data->process_count; i++)
			job_gpu->hidden_work = job_gpu->hidden_work ?: data->processes[i].hidden_work;
	}
	for (size_t i = 0; i < data->file_count; i++)
		reading.has_work |= data->files[i].info.has_active_memory;
	if (is_first || reading.used_ns != 0)
		job_gpu->progress_ns = data->read_ns;
	count_frozen_time(job_gpu, data->read_ns);
	reading.frozen_ns = job_gpu->frozen_ns;
	if (reading.used_ns != FDINFO_UNKNOWN)
		throttle_correct(&job_gpu->throttle, &reading);
	job_gpu->used_ns += MAX(reading.used_ns, 0);
	job_gpu->read_ns = data->read_ns;
	job_gpu->layer_busy_ns = layer_busy_ns;
	job_gpu->frozen_ns = 0;
	return reading;
}

/* Returns how long to wait for the next reading. */
static int64_t apply_reading(struct job_gpu *job_gpu, const struct throttle_reading *reading)
{
	const struct job *job = job_gpu->job;

	/* It is only watched, in case it starves the desktop. */
	if (job->page && !job_is_touched(job) && job_gpu->device->compositor)
		return IDLE_WATCHING_NS;
	if (job_has_layer(job))
		throttle_compare_with_layer(&job_gpu->throttle, reading);
	if (!job_escapes_layer(job) || job->paused || job_gpu->share == SHARE_FULL ||
	    job->scope.state == SCOPE_REFUSED)
		return reading->used_ns > 0 || reading->layer_used_ns > 0 || reading->elapsed_ns == 0
			       ? WATCHING_NS
			       : IDLE_WATCHING_NS;

	const int64_t freeze_ns = throttle_charge(&job_gpu->throttle, (int)job_gpu->share, reading);
	if (freeze_ns > 0 && !job_gpu->in_debt) {
		job_gpu->in_debt = true;
		job_gpu->thaw_ns = now_ns() + freeze_ns;
	}
	if (!job_gpu->in_debt)
		return job_gpu->throttle.interval_ns;
	return job_gpu->throttle.watch_ns ?: THROTTLE_LONGEST_FREEZE_NS;
}

static void finish(void *owner, const void *shared)
{
	struct job_gpu *job_gpu = owner;
	const struct counters *data = shared;
	int64_t wait_ns = IDLE_WATCHING_NS;
	const int error = data ? data->error : -ETIMEDOUT;

	job_gpu->usage_error = error == -EAGAIN ? 0 : error;
	if (data && !job_gpu->usage_error) {
		const struct throttle_reading reading = take_reading(job_gpu, data);

		RUN_HOOKS(job_gpu->job->manager, take_usage, job_gpu, &reading);
		/* panfrost counts only while profiling is on, so this can change. */
		job_gpu->usage_error = reading.used_ns == FDINFO_UNKNOWN ? -ENODATA : 0;
		wait_ns = job_gpu->usage_error ? WATCHING_NS : apply_reading(job_gpu, &reading);
	}
	timer_set(&job_gpu->usage_timer, now_ns() + wait_ns);
	if (job_gpu->in_debt)
		timer_set_by(&job_gpu->usage_timer, job_gpu->thaw_ns);
	job_update_freezer(job_gpu->job);
}

static void on_timer(void *owner)
{
	struct job_gpu *job_gpu = owner;

	if (!job_gpu->in_debt || now_ns() < job_gpu->thaw_ns) {
		task_submit(&job_gpu->usage_task);
		/* The thaw does not wait for the driver. */
		if (job_gpu->in_debt)
			timer_set(&job_gpu->usage_timer, job_gpu->thaw_ns);
		return;
	}
	task_cancel(&job_gpu->usage_task);
	job_gpu->in_debt = false;
	timer_set(&job_gpu->usage_timer, now_ns() + job_gpu->throttle.interval_ns);
	job_update_freezer(job_gpu->job);
}

void pacing_update(struct job_gpu *job_gpu)
{
	const struct job *job = job_gpu->job;
	const int share = job->yield.share;
	const bool measuring = job_gpu->usage_timer.due_ns != 0 || task_is_pending(&job_gpu->usage_task);

	/*
	 * A pause and a demotion that depends on slicing also need to know of work that bypasses the layer.
	 */
	const bool depends_on_layer = job->paused || (settings_are_low(&job->settings) &&
						      job_gpu->device->backend->demotion_risks_reset);
	/* The watchdog has to tell a lowered job that is starved from one that hangs. */
	const bool may_starve = settings_are_low(&job->settings) &&
				job_gpu->device->backend->demotion_risks_reset &&
				!priority_is_withheld(job_gpu);
	const bool needed = share < SHARE_FULL || may_starve || (job->page && depends_on_layer) ||
			    ANY_HOOK(job->manager, wants_usage, job_gpu);

	if (measuring && needed && yield_is_nudge((int)job_gpu->share, share)) {
		job_gpu->share = share;
		return;
	}
	task_cancel(&job_gpu->usage_task);
	timer_stop(&job_gpu->usage_timer);
	gpu_clients_clear(&job_gpu->readings);
	job_gpu->throttle = (struct throttle){ .accounting = job_gpu->device->backend->accounting,
					       .bypasses_layer = job_gpu->throttle.bypasses_layer };
	pacing_follow_freezer(job_gpu);
	job_gpu->share = share;
	job_gpu->read_ns = 0;
	job_gpu->in_debt = false;
	if (needed)
		task_submit(&job_gpu->usage_task);
}

void pacing_init(struct job_gpu *job_gpu)
{
	static const struct task_type type = { prepare, counters_read, finish };

	job_gpu->usage_task =
		(struct task){ .type = &type, .owner = job_gpu, .helper = &job_gpu->device->helper };
	job_gpu->usage_timer = timer_make(job_gpu->job->manager->event, on_timer, job_gpu);
}
