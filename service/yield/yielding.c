#include "service/yield/yielding.h"

#include "service/jobs/job_gpu.h"
#include "service/yield/battery.h"

#define BATTERY_INTERVAL_NS (3 * NS_PER_S)

/* A desktop's programs repaint now and then, and a game rests while it loads. */
#define RIVAL_PERCENT 5
#define RIVAL_LINGER_NS (10 * NS_PER_S)
/* Two readings fit in this, so a game on a pad is known before its player counts as away. */
#define RIVAL_LEAD_NS (3 * NS_PER_S)

struct presence yielding_presence(const struct manager *manager)
{
	const struct device *device;
	bool has_compositor = false;

	LIST_FOREACH (device, &manager->devices, link)
		has_compositor |= device->compositor != NULL;
	return seats_presence(&manager->yielding.seats, has_compositor);
}

const struct process *yielding_find_rival(const struct job *job, int64_t now_ns)
{
	const struct job_gpu *job_gpu;

	LIST_FOREACH (job_gpu, &job->gpus, link)
		if (now_ns < job_gpu->device->rivalry.until_ns)
			return &job_gpu->device->rivalry.rival;
	return NULL;
}

static struct yield decide(const struct job *job, struct presence presence, int64_t now)
{
	struct yield_facts facts = {
		.now_ns = now,
		.presence = presence,
		.has_rival = yielding_find_rival(job, now),
		.is_on_battery = job->manager->yielding.is_on_battery,
		.caps = { SHARE_FULL, SHARE_FULL },
	};
	const struct job_gpu *job_gpu;

	LIST_FOREACH (job_gpu, &job->gpus, link)
		for (enum quantity i = 0; i < QUANTITY_COUNT; i++)
			facts.caps[i] =
				MIN(facts.caps[i], governor_share(&job_gpu->sensing.gauges[i].governor));
	return yield_decide(&job->settings, &facts);
}

void yielding_request_review(struct manager *manager)
{
	if (manager->yielding.is_in_use)
		timer_set_by(&manager->yielding.review, now_ns());
}

void yielding_update_job(struct job *job)
{
	struct yielding *yielding = &job->manager->yielding;
	struct job_gpu *job_gpu;

	LIST_FOREACH (job_gpu, &job->gpus, link)
		sensing_update(job_gpu);
	job->yield = decide(job, yielding_presence(job->manager), now_ns());
	yielding->is_in_use |= yield_applies(&job->settings);
	yielding_request_review(job->manager);
}

static void review_by(struct manager *manager, int64_t due_ns, int64_t now)
{
	if (due_ns > now && due_ns != INT64_MAX)
		timer_set_by(&manager->yielding.review, due_ns);
}

/* While the user is there the job has stepped back anyway. */
static void watch_for_rivals(struct job *job, struct presence presence, int64_t now)
{
	const int64_t away_ns = presence_away_ns(presence, job->settings.values[SETTING_AWAY_AFTER]);
	struct job_gpu *job_gpu;

	review_by(job->manager, away_ns, now);
	if (away_ns != INT64_MAX)
		review_by(job->manager, away_ns - RIVAL_LEAD_NS, now);
	LIST_FOREACH (job_gpu, &job->gpus, link) {
		job_gpu->device->rivalry.will_be_watched |= now >= away_ns - RIVAL_LEAD_NS;
		review_by(job->manager, job_gpu->device->rivalry.until_ns, now);
	}
}

static void start_and_stop_watching(struct manager *manager)
{
	struct device *device;
	struct job_gpu *job_gpu;
	struct job *job;
	bool changed = false;

	LIST_FOREACH (device, &manager->devices, link) {
		changed |= device->rivalry.is_watched != device->rivalry.will_be_watched;
		device->rivalry.is_watched = device->rivalry.will_be_watched;
		device->rivalry.will_be_watched = false;
	}
	if (changed)
		LIST_FOREACH (job, &manager->jobs, link)
			LIST_FOREACH (job_gpu, &job->gpus, link)
				pacing_update(job_gpu);
}

static void watch_battery(struct yielding *yielding, bool needed)
{
	if (needed && yielding->battery_timer.due_ns == 0 && !task_is_pending(&yielding->battery_task))
		task_submit(&yielding->battery_task);
	if (needed)
		return;
	task_cancel(&yielding->battery_task);
	timer_stop(&yielding->battery_timer);
	yielding->is_on_battery = false;
}

static void review(void *data)
{
	struct manager *manager = data;
	const struct presence presence = yielding_presence(manager);
	const int64_t now = now_ns();
	bool needs_battery = false;
	struct job *job;

	manager->yielding.is_in_use = false;
	LIST_FOREACH (job, &manager->jobs, link) {
		if (!yield_applies(&job->settings))
			continue;
		const struct yield yield = decide(job, presence, now);

		manager->yielding.is_in_use = true;
		needs_battery |= job->settings.values[SETTING_SHARE_ON_BATTERY] != 0;
		if (yield.share != job->yield.share || yield.cause != job->yield.cause)
			job_update(job);
		if (yield_follows_presence(&job->settings))
			watch_for_rivals(job, presence, now);
	}
	start_and_stop_watching(manager);
	watch_battery(&manager->yielding, needs_battery);
}

static bool may_be_rival(const struct job_gpu *job_gpu)
{
	return job_gpu->device->rivalry.is_watched && yield_is_owed_to(&job_gpu->job->settings) &&
	       !job_has_been_compositor(job_gpu->job);
}

bool yielding_needs_usage(const struct job_gpu *job_gpu)
{
	return may_be_rival(job_gpu) || sensing_is_wanted(job_gpu);
}

void yielding_take_usage(struct job_gpu *job_gpu, const struct throttle_reading *reading)
{
	struct rivalry *rivalry = &job_gpu->device->rivalry;
	const bool is_busy =
		reading->elapsed_ns > 0 && reading->used_ns >= reading->elapsed_ns / 100 * RIVAL_PERCENT;
	const int64_t now = now_ns();

	sensing_take_usage(job_gpu, reading);
	/* Work that the driver does not count, as with ROCm, may be there. */
	if (!may_be_rival(job_gpu) || !(is_busy || job_gpu->hidden_work))
		return;
	if (now >= rivalry->until_ns)
		yielding_request_review(job_gpu->job->manager);
	rivalry->until_ns = now + RIVAL_LINGER_NS;
	rivalry->rival = job_leader(job_gpu->job)->process;
}

static void prepare_battery(void *manager, void *shared)
{
	(void)manager, (void)shared;
}

static void read_battery(void *shared)
{
	*(bool *)shared = battery_is_in_use(POWER_SUPPLIES);
}

static void finish_battery(void *data, const void *shared)
{
	struct manager *manager = data;

	if (shared)
		manager->yielding.is_on_battery = *(const bool *)shared;
	timer_set(&manager->yielding.battery_timer, now_ns() + BATTERY_INTERVAL_NS);
	yielding_request_review(manager);
}

static void on_battery_timer(void *data)
{
	task_submit(&((struct manager *)data)->yielding.battery_task);
}

int yielding_start(struct manager *manager)
{
	static const struct task_type battery = { prepare_battery, read_battery, finish_battery };
	struct yielding *yielding = &manager->yielding;

	yielding->review = timer_make(manager->event, review, manager);
	yielding->battery_timer = timer_make(manager->event, on_battery_timer, manager);
	yielding->battery_task =
		(struct task){ .type = &battery, .owner = manager, .helper = &manager->discovery.helper };
	yielding->seats = (struct seats){ .changed = review, .owner = manager };
	seats_start(&yielding->seats, manager->event);
	return 0;
}
