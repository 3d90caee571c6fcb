/* Keeps a job's contexts on one GPU at their priority. */
#include "service/jobs/job_gpu.h"

#include "drm/priority.h"
#include "service/jobs/log.h"

/*
 * No driver tells of a new context, so the priority is set again and again. Each time stalls the program for
 * some milliseconds, which matters most to a compositor; and most contexts are made soon after the start.
 */
#define FIRST_INTERVAL_NS NS_PER_S
#define LONGEST_INTERVAL_NS (8 * NS_PER_S)
#define LONGEST_COMPOSITOR_INTERVAL_NS (32 * NS_PER_S)
/* A busy program is stalled for about as long as a pass takes, so one with many contexts gets fewer. */
#define REST_FACTOR 50
#define LONGEST_REST_NS (20 * NS_PER_S)

struct priority_data {
	struct gpu gpu;
	struct process master; /* pid 0: none */
	int error;
	int64_t took_ns;
	const char *hidden_work; /* a constant, at the same address in the helper */
	size_t count;
	struct change {
		struct process process;
		enum gpu_priority priority;
	} changes[JOB_GPU_PROCESSES];
};

bool priority_is_withheld(const struct job_gpu *job_gpu)
{
	const int64_t *values = job_gpu->job->settings.values;

	return settings_are_low(&job_gpu->job->settings) && job_gpu->device->backend->demotion_risks_reset &&
	       values[SETTING_DEMOTE] == DEMOTE_SLICED && !job_is_sliced(job_gpu->job);
}

/* Xorg has every capability when it runs as root, but asks for nothing. */
static bool raises_itself(const struct client *client)
{
	return client->identity.may_raise && client->identity.uid != 0;
}

bool priority_is_left_to_compositor(const struct job *job)
{
	const struct client *client;

	TAILQ_FOREACH (client, &job->clients, job_link)
		if (client_is_compositor(client) && raises_itself(client))
			return true;
	return false;
}

static enum gpu_priority wanted(const struct job_gpu *job_gpu, const struct client *client)
{
	const struct job *job = job_gpu->job;

	if (settings_are_low(&job->settings))
		return priority_is_withheld(job_gpu) ? GPU_PRIORITY_NORMAL : GPU_PRIORITY_LOW;
	if (job->settings.values[SETTING_PRIORITY] != PRIORITY_HIGH)
		return GPU_PRIORITY_NORMAL;
	if (job_has_compositor(job) && (!client_is_compositor(client) || raises_itself(client)))
		return GPU_PRIORITY_NORMAL;
	/* A user chooses what shares a job, so a rule raises only the process that it matches. */
	const bool by_administrator = job->owner == 0 || settings_has(&job->imposed, SETTING_PRIORITY);
	return job_has_compositor(job) || client->has_high_rule || by_administrator ? GPU_PRIORITY_HIGH
										    : GPU_PRIORITY_NORMAL;
}

/* One that we have never changed is left at whatever it chose for itself. */
static bool is_concerned(const struct job_gpu *job_gpu, const struct client *client)
{
	/* On another VT it is no master, and an undo could not tell that it may have raised itself. */
	if (job_gpu->device->backend->priority_needs_master && client->has_been_compositor &&
	    !client_is_compositor(client))
		return false;
	return use_includes(&client->use, &job_gpu->device->gpu) &&
	       (client->priority_changed || wanted(job_gpu, client) != GPU_PRIORITY_NORMAL);
}

static void prepare(void *owner, void *shared)
{
	const struct job_gpu *job_gpu = owner;
	const struct device *device = job_gpu->device;
	struct priority_data *data = shared;
	struct client *client;

	data->gpu = device->gpu;
	data->master = device->compositor ? device->compositor->process : (struct process){ 0 };
	data->count = 0;
	data->error = 0;
	TAILQ_FOREACH (client, &job_gpu->job->clients, job_link) {
		if (!is_concerned(job_gpu, client) || data->count == JOB_GPU_PROCESSES)
			continue;
		if (!client->priority_changed)
			data->error =
				state_write(STATE_PRIORITIES, state_name_of(&client->process).text, "", 0);
		if (data->error)
			return;
		client->priority_changed = true;
		data->changes[data->count++] = (struct change){ client->process, wanted(job_gpu, client) };
	}
}

static void run(void *shared)
{
	struct priority_data *data = shared;
	AUTO_CLOSE const int master_pidfd = data->master.pid ? process_hold(&data->master) : -1;
	const struct gpu_process master = { data->master.pid, master_pidfd };
	const int64_t start_ns = now_ns();

	data->hidden_work = NULL;
	for (const struct change *change = data->changes; change < data->changes + data->count; change++) {
		AUTO_CLOSE const int pidfd = process_hold(&change->process);
		struct gpu_priority_result result = { 0 };
		const int error =
			pidfd < 0 ? pidfd
				  : gpu_set_priority(&gpu_system_roots, &data->gpu,
						     &(struct gpu_process){ change->process.pid, pidfd },
						     master_pidfd < 0 ? NULL : &master, change->priority,
						     &result);

		data->hidden_work = data->hidden_work ?: result.hidden_work;
		if (error != -ESRCH && error != -ENOENT)
			data->error = data->error ?: error;
	}
	data->took_ns = now_ns() - start_ns;
}

static void forget_if_all_undone(struct job *job)
{
	const struct job_gpu *job_gpu;
	struct client *client;

	LIST_FOREACH (job_gpu, &job->gpus, link)
		if (job_gpu->device->backend->set_priority && job_gpu->priority_error != -EOPNOTSUPP &&
		    (job_gpu->priority_error || task_is_pending(&job_gpu->priority_task)))
			return;
	TAILQ_FOREACH (client, &job->clients, job_link) {
		bool undone = client->priority_changed;

		LIST_FOREACH (job_gpu, &job->gpus, link)
			undone &= wanted(job_gpu, client) == GPU_PRIORITY_NORMAL;
		if (undone) {
			state_remove(STATE_PRIORITIES, state_name_of(&client->process).text);
			client->priority_changed = false;
		}
	}
}

static void set_timer(struct job_gpu *job_gpu, int64_t took_ns)
{
	const bool is_compositor = job_has_compositor(job_gpu->job);
	const int64_t longest_ns = is_compositor ? LONGEST_COMPOSITOR_INTERVAL_NS : LONGEST_INTERVAL_NS;

	job_gpu->priority_interval_ns =
		MIN(MAX(2 * job_gpu->priority_interval_ns, FIRST_INTERVAL_NS), longest_ns);
	timer_set(&job_gpu->priority_timer,
		  now_ns() + MAX(job_gpu->priority_interval_ns, MIN(REST_FACTOR * took_ns, LONGEST_REST_NS)));
}

static void finish(void *owner, const void *shared)
{
	struct job_gpu *job_gpu = owner;
	const struct priority_data *data = shared;
	const char *gpu_name = job_gpu->device->gpu.name;
	const int error = data ? data->error : -ETIMEDOUT;

	if (error && error != job_gpu->priority_error && error != -EAGAIN && error != -ENXIO)
		log_event(LOG_WARNING, "priority-failed",
			  (struct log_subject){ .process = &job_leader(job_gpu->job)->process,
						.gpu = gpu_name },
			  "did not get its priority on GPU %s: %s", gpu_name, strerror(-error));
	job_gpu->priority_error = error;
	if (data)
		job_gpu->hidden_work = data->hidden_work;
	/* Only now, as what is wanted may have changed while the task ran. */
	priority_update(job_gpu);
	forget_if_all_undone(job_gpu->job);
	if (error != -EOPNOTSUPP)
		set_timer(job_gpu, data ? data->took_ns : 0);
}

static uint64_t hash_changes(const struct job_gpu *job_gpu)
{
	const struct client *master =
		job_gpu->device->backend->priority_needs_master ? job_gpu->device->compositor : NULL;
	const struct client *client;
	uint64_t hash = 0;

	TAILQ_FOREACH (client, &job_gpu->job->clients, job_link)
		if (is_concerned(job_gpu, client)) {
			char change[64];

			snprintf(change, sizeof(change), "%d %d %u %d;", client->process.pid,
				 wanted(job_gpu, client), client->use.descriptors,
				 master ? master->process.pid : 0);
			hash = hash_bytes(hash ?: HASH_START, change, strlen(change));
		}
	return hash;
}

void priority_update(struct job_gpu *job_gpu)
{
	if (!job_gpu->device->backend->set_priority) {
		job_gpu->priority_error = -EOPNOTSUPP;
		return;
	}

	const uint64_t hash = hash_changes(job_gpu);
	if (hash != 0 && hash != job_gpu->priority_hash) {
		job_gpu->priority_interval_ns = 0;
		job_gpu->priority_error = -EINPROGRESS;
		task_submit(&job_gpu->priority_task);
	} else if (hash == 0 && job_gpu->job->page && priority_is_withheld(job_gpu)) {
		/* The job may start to be sliced at any time, and nothing tells us. */
		timer_set_by(&job_gpu->priority_timer, now_ns() + FIRST_INTERVAL_NS);
	}
	job_gpu->priority_hash = hash;
}

static void on_timer(void *owner)
{
	struct job_gpu *job_gpu = owner;

	priority_update(job_gpu);
	if (job_gpu->priority_hash != 0 && !task_is_pending(&job_gpu->priority_task))
		task_submit(&job_gpu->priority_task);
}

void priority_init(struct job_gpu *job_gpu)
{
	static const struct task_type type = { prepare, run, finish };

	job_gpu->priority_task =
		(struct task){ .type = &type, .owner = job_gpu, .helper = &job_gpu->device->helper };
	job_gpu->priority_timer = timer_make(job_gpu->job->manager->event, on_timer, job_gpu);
}
