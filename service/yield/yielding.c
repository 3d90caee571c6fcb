#include "service/yield/yielding.h"

#include "lib/policy/hours.h"
#include "service/yield/battery.h"
#include "service/yield/sensing.h"

#define BATTERY_INTERVAL_NS (3 * NS_PER_S)

/* A desktop's programs repaint now and then, and a game rests while it loads. */
#define RIVAL_PERCENT 5
#define RIVAL_LINGER_NS (10 * NS_PER_S)
/* Two readings fit in this, so a game on a pad is known before its player counts as away. */
#define RIVAL_LEAD_NS (3 * NS_PER_S)

/* A device's part. */
struct rivalry {
	bool is_watched, will_be_watched;
	int64_t until_ns;
	struct process rival;
};

static struct rivalry *rivalry_of(const struct device *device)
{
	return device->parts[FEATURE_YIELD];
}

struct presence yielding_presence(const struct manager *manager)
{
	const struct device *device;
	bool has_compositor = false;

	LIST_FOREACH (device, &manager->devices, link)
		has_compositor |= device->compositor != NULL;
	return seats_presence(&yielding_of(manager)->seats, has_compositor);
}

const struct process *yielding_find_rival(const struct job *job, int64_t now_ns)
{
	const struct job_gpu *job_gpu;

	LIST_FOREACH (job_gpu, &job->gpus, link)
		if (now_ns < rivalry_of(job_gpu->device)->until_ns)
			return &rivalry_of(job_gpu->device)->rival;
	return NULL;
}

static struct yield decide(const struct job *job, struct presence presence, int64_t now)
{
	const int64_t hours = job->settings.values[SETTING_HOURS];
	struct yield_facts facts = {
		.now_ns = now,
		.presence = presence,
		.has_rival = yielding_find_rival(job, now),
		.is_on_battery = yielding_of(job->manager)->is_on_battery,
		.is_off_hours = hours && !hours_include(hours, current_minute_of_day()),
		.caps = { SHARE_FULL, SHARE_FULL },
	};
	const struct job_gpu *job_gpu;

	LIST_FOREACH (job_gpu, &job->gpus, link)
		for (enum quantity i = 0; i < QUANTITY_COUNT; i++)
			facts.caps[i] =
				MIN(facts.caps[i], governor_share(&sensing_of(job_gpu)->gauges[i].governor));
	return yield_decide(&job->settings, &facts);
}

/* Somebody who plays with a pad gives no input, but their game uses the GPU. */
static enum user_state find_user(const struct job *job, struct presence presence, int64_t now)
{
	if (now < presence_away_ns(presence, job->settings.values[SETTING_AWAY_AFTER]) ||
	    yielding_find_rival(job, now))
		return USER_PRESENT;
	return presence.state == PRESENCE_NOBODY ? USER_NOT_AT_SEAT : USER_AWAY;
}

static bool depends_on_facts(const struct job *job)
{
	return yield_applies(&job->settings) || job_follows_display(job);
}

void yielding_request_review(struct manager *manager)
{
	if (yielding_of(manager)->is_in_use)
		timer_set_by(&yielding_of(manager)->review, now_ns());
}

static void update_job(struct job *job)
{
	struct yielding *yielding = yielding_of(job->manager);
	struct job_gpu *job_gpu;

	LIST_FOREACH (job_gpu, &job->gpus, link)
		sensing_update(job_gpu);
	job->yield = decide(job, yielding_presence(job->manager), now_ns());
	job->user = find_user(job, yielding_presence(job->manager), now_ns());
	yielding->is_in_use |= depends_on_facts(job);
	yielding_request_review(job->manager);
}

void yielding_want_battery(struct manager *manager, bool is_wanted)
{
	if (yielding_of(manager)->is_battery_wanted != is_wanted)
		timer_set_by(&yielding_of(manager)->review, now_ns());
	yielding_of(manager)->is_battery_wanted = is_wanted;
}

static void review_by(struct manager *manager, int64_t due_ns, int64_t now)
{
	if (due_ns > now && due_ns != INT64_MAX)
		timer_set_by(&yielding_of(manager)->review, due_ns);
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
		rivalry_of(job_gpu->device)->will_be_watched |= now >= away_ns - RIVAL_LEAD_NS;
		review_by(job->manager, rivalry_of(job_gpu->device)->until_ns, now);
	}
}

static void start_and_stop_watching(struct manager *manager)
{
	struct device *device;
	struct job_gpu *job_gpu;
	struct job *job;
	bool changed = false;

	LIST_FOREACH (device, &manager->devices, link) {
		changed |= rivalry_of(device)->is_watched != rivalry_of(device)->will_be_watched;
		rivalry_of(device)->is_watched = rivalry_of(device)->will_be_watched;
		rivalry_of(device)->will_be_watched = false;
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
	bool needs_battery = yielding_of(manager)->is_battery_wanted;
	struct job *job;

	yielding_of(manager)->is_in_use = false;
	LIST_FOREACH (job, &manager->jobs, link) {
		if (!depends_on_facts(job))
			continue;
		const struct yield yield = decide(job, presence, now);

		yielding_of(manager)->is_in_use = true;
		needs_battery |= job->settings.values[SETTING_SHARE_ON_BATTERY] != 0;
		if (yield.share != job->yield.share || yield.cause != job->yield.cause)
			job_update(job);
		job->user = find_user(job, presence, now);
		if (yield_follows_presence(&job->settings) ||
		    (presence.state == PRESENCE_IDLE && !job->settings.values[SETTING_TIME_SLICE]))
			watch_for_rivals(job, presence, now);
		if (job->settings.values[SETTING_HOURS])
			review_by(manager, next_minute_ns(), now);
	}
	start_and_stop_watching(manager);
	displays_update(&yielding_of(manager)->displays, seats_refresh_hz(&yielding_of(manager)->seats),
			yielding_of(manager)->is_in_use);
	watch_battery(yielding_of(manager), needs_battery);
}

static bool may_be_rival(const struct job_gpu *job_gpu)
{
	return rivalry_of(job_gpu->device)->is_watched && yield_is_owed_to(&job_gpu->job->settings) &&
	       !job_has_been_compositor(job_gpu->job);
}

static bool wants_usage(const struct job_gpu *job_gpu)
{
	return may_be_rival(job_gpu) || sensing_is_wanted(job_gpu);
}

static void take_usage(struct job_gpu *job_gpu, const struct throttle_reading *reading)
{
	struct rivalry *rivalry = rivalry_of(job_gpu->device);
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

static void read_battery(void *shared)
{
	*(bool *)shared = battery_is_in_use(POWER_SUPPLIES);
}

static void finish_battery(void *data, const void *shared)
{
	struct manager *manager = data;

	if (shared)
		yielding_of(manager)->is_on_battery = *(const bool *)shared;
	timer_set(&yielding_of(manager)->battery_timer, now_ns() + BATTERY_INTERVAL_NS);
	yielding_request_review(manager);
}

static void on_battery_timer(void *data)
{
	task_submit(&yielding_of(data)->battery_task);
}

int yielding_start(struct manager *manager)
{
	static const struct task_type battery = { NULL, read_battery, finish_battery };
	struct yielding *yielding = yielding_of(manager);

	yielding->review = timer_make(manager->event, review, manager);
	yielding->battery_timer = timer_make(manager->event, on_battery_timer, manager);
	yielding->battery_task =
		(struct task){ .type = &battery, .owner = manager, .helper = &manager->discovery.helper };
	yielding->seats = (struct seats){ .changed = review, .owner = manager };
	displays_init(&yielding->displays, manager);
	seats_start(&yielding->seats, manager->event);
	return 0;
}

static void look_at_displays(struct manager *manager)
{
	displays_look(&yielding_of(manager)->displays);
}

static void add_job(struct job *job)
{
	job->desktop = &yielding_of(job->manager)->displays.desktop;
}

static void forget_job(struct job *job)
{
	yielding_request_review(job->manager);
}

const struct hooks yielding_hooks = {
	.sizes = { [PART_OF_MANAGER] = sizeof(struct yielding),
		   [PART_OF_DEVICE] = sizeof(struct rivalry),
		   [PART_OF_JOB_GPU] = sizeof(struct sensing) },
	.devices_changed = look_at_displays,
	.job_added = add_job,
	.job_removed = forget_job,
	.job_gpu_added = sensing_init,
	.job_gpu_removed = sensing_close,
	.decide = update_job,
	.wants_usage = wants_usage,
	.take_usage = take_usage,
};
