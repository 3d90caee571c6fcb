/* What gpunice status says about yielding. */
#include "service/yield/sensing.h"
#include "service/yield/yielding.h"

#define WHY_SIZE 192

/* How a share is held does not depend on which it is, as long as it is not all. */
static struct control judge_pacing(const struct situation *situation)
{
	return control_judge(situation, SETTING_SHARE, SHARE_TRICKLE);
}

static struct control judge_gauge(const struct job *job, const struct situation *situation,
				  enum quantity quantity)
{
	static const char *const missing[] = {
		[QUANTITY_TEMPERATURE] = "the driver shows no temperature sensor for this GPU",
		[QUANTITY_POWER] = "the driver shows no power sensor for this GPU",
	};
	struct control worst = judge_pacing(situation);
	const struct job_gpu *job_gpu;

	if (LIST_EMPTY(&job->gpus))
		return (struct control){ CONTROL_PENDING, "the program has no GPU open" };
	LIST_FOREACH (job_gpu, &job->gpus, link) {
		const struct control control = control_from_error(sensing_of(job_gpu)->gauges[quantity].error,
								  NULL, missing[quantity]);

		if (control.state != CONTROL_ENFORCED && control.state >= worst.state)
			worst = control;
	}
	return worst;
}

/* Half of what it means is the trickle, which needs nothing of the driver. */
static struct control judge_idleness(const struct situation *situation)
{
	const struct control priority = control_judge(situation, SETTING_PRIORITY, PRIORITY_IDLE),
			     pacing = judge_pacing(situation);

	if (priority.state == CONTROL_UNAVAILABLE && pacing.state <= CONTROL_COARSE)
		return (struct control){ CONTROL_COARSE,
					 "it steps back by its share, but its contexts are not lowered" };
	return pacing.state > priority.state ? pacing : priority;
}

struct control yielding_judge(const struct job *job, const struct situation *situation, enum setting setting)
{
	const int64_t value = job->settings.values[setting];

	for (enum quantity i = 0; value && i < QUANTITY_COUNT; i++)
		if (setting == limit_of_quantity[i])
			return judge_gauge(job, situation, i);
	if (value && (setting == SETTING_SHARE_WHEN_AWAY || setting == SETTING_SHARE_ON_BATTERY ||
		      setting == SETTING_HOURS))
		return judge_pacing(situation);
	if (setting == SETTING_PRIORITY && value == PRIORITY_IDLE)
		return judge_idleness(situation);
	if (setting == SETTING_AWAY_AFTER)
		return (struct control){ CONTROL_ENFORCED,
					 "it matters only with Priority=idle or ShareWhenAway=" };
	return control_judge(situation, setting, value);
}

static const char *explain_presence(const struct job *job)
{
	switch (yielding_presence(job->manager).state) {
	case PRESENCE_NOBODY:
		return "nobody is logged in to a desktop";
	case PRESENCE_UNKNOWN:
		return "no gpunice agent tells whether the user is away";
	case PRESENCE_INHIBITED:
		return "a program keeps the screen on, as for a video";
	default:
		return job->yield.cause == CAUSE_AWAY ? "the user is away" : "the user is present";
	}
}

static void explain_gauge(const struct job *job, enum quantity quantity, char why[WHY_SIZE])
{
	const struct job_gpu *job_gpu;

	LIST_FOREACH (job_gpu, &job->gpus, link) {
		const struct gauge *gauge = &sensing_of(job_gpu)->gauges[quantity];
		const bool is_heat = quantity == QUANTITY_TEMPERATURE;

		if (governor_share(&gauge->governor) != job->yield.share)
			continue;
		if (gauge->error)
			snprintf(why, WHY_SIZE, "the last reading of GPU %s stands",
				 job_gpu->device->gpu.name);
		else
			snprintf(why, WHY_SIZE, "GPU %s is at %.0f%s", job_gpu->device->gpu.name,
				 (double)gauge->value / (is_heat ? 1e3 : 1e6), is_heat ? "C" : "W");
	}
}

static const char *explain(const struct job *job, bool may_name_rival, char why[WHY_SIZE])
{
	const struct process *rival = may_name_rival ? yielding_find_rival(job, now_ns()) : NULL;

	switch (job->yield.cause) {
	case CAUSE_SETTING:
		return "nothing holds it below its Share=";
	case CAUSE_BATTERY:
		return "the machine runs on its battery";
	case CAUSE_HOURS:
		return "it is outside its Hours=";
	case CAUSE_RIVAL:
		if (!rival)
			return "another program has just used the GPU";
		snprintf(why, WHY_SIZE, "%s (%d) uses the GPU", rival->name, rival->pid);
		return why;
	case CAUSE_TEMPERATURE:
	case CAUSE_POWER:
		explain_gauge(job, job->yield.cause == CAUSE_POWER ? QUANTITY_POWER : QUANTITY_TEMPERATURE,
			      why);
		return why;
	default:
		return explain_presence(job);
	}
}

json_object *yielding_describe(const struct job *job, const struct situation *situation, bool may_name_rival)
{
	static const char *const cause_names[] = {
		[CAUSE_SETTING] = "setting", [CAUSE_AWAY] = "away",
		[CAUSE_PRESENT] = "present", [CAUSE_RIVAL] = "other-program",
		[CAUSE_BATTERY] = "battery", [CAUSE_TEMPERATURE] = "temperature",
		[CAUSE_POWER] = "power",     [CAUSE_HOURS] = "hours",
	};
	const struct control control = judge_pacing(situation);
	json_object *object = yield_applies(&job->settings) ? json_object_new_object() : NULL;
	char why[WHY_SIZE] = "";

	if (!object)
		return NULL;
	json_put_text(object, "value", format_percent(job->yield.share).text);
	json_put_text(object, "cause", cause_names[job->yield.cause]);
	json_put_text(object, "why", explain(job, may_name_rival, why));
	json_put_text(object, "state", control_state_name(control.state));
	json_put_text(object, "reason", control.reason);
	return object;
}
