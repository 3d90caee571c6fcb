#include "lib/incident/incident.h"

#include <string.h>

/* The lines of one hang come closer together than this, and the hangs of the fastest loop do not. */
#define SAME_RESET_NS (400 * NS_PER_MS)

#define FILL_IF_EMPTY(to, from) ((to)[0] ? (void)0 : (void)memcpy(to, from, sizeof(to)))

static enum incident_kind kind_of(const struct gpu_news *news)
{
	if (news->type == GPU_NEWS_FAULT)
		return INCIDENT_FAULT;
	/* The driver has given the device up, and has said nothing of a hang. */
	if (news->type == GPU_NEWS_LOST || (news->type == GPU_NEWS_FAILED && news->reach == GPU_RESET_NONE))
		return INCIDENT_LOST;
	return INCIDENT_HANG;
}

bool incident_begin(struct incident *ret, const struct gpu_news *news, int64_t time_ns)
{
	if (news->type == GPU_NEWS_CULPRIT || news->type == GPU_NEWS_RECOVERED || news->is_sequel)
		return false;
	*ret = (struct incident){
		.kind = kind_of(news), .blame = news->blame, .first_ns = time_ns, .last_ns = time_ns
	};
	incident_add(ret, news, time_ns);
	return true;
}

bool incident_is_on(const struct incident *incident, const char *driver, const char *device)
{
	if (incident->device[0] && device[0])
		return strcmp(incident->device, device) == 0;
	return !incident->driver[0] || !driver[0] || strcmp(incident->driver, driver) == 0;
}

bool incident_is_continued_by(const struct incident *incident, const struct gpu_news *news, int64_t time_ns)
{
	const bool is_verdict = news->type == GPU_NEWS_RECOVERED || news->type == GPU_NEWS_FAILED;
	const bool is_repeat = news->xid != 0 && news->xid == incident->xid && news->pid == incident->pid &&
			       news->type == GPU_NEWS_HANG;
	const bool may_be_late = incident->outcome == OUTCOME_FAILED ||
				 (incident->outcome == OUTCOME_UNKNOWN && (is_verdict || is_repeat));

	return incident_is_on(incident, news->driver, news->device) &&
	       time_ns - incident->last_ns <= (may_be_late ? INCIDENT_PATIENCE_NS : INCIDENT_QUIET_NS);
}

static void count_reset(struct incident *incident, const struct gpu_news *news, int64_t time_ns)
{
	const bool is_later = time_ns - incident->reset_ns >= SAME_RESET_NS;
	const bool is_next_step = news->reach > incident->reset_reach;
	const bool is_new = incident->outcome == OUTCOME_RECOVERED ? is_later || news->type == GPU_NEWS_HANG
								   : is_later && !is_next_step;

	if (incident->resets == 0 || is_new) {
		incident->resets++;
		incident->reset_ns = time_ns;
		incident->reset_reach = GPU_RESET_NONE;
	}
	if (news->reach > incident->reset_reach) {
		incident->reset_ns = time_ns;
		incident->reset_reach = news->reach;
	}
}

static enum incident_outcome outcome_after(const struct incident *incident, const struct gpu_news *news,
					   int64_t time_ns)
{
	const bool has_failed = incident->outcome == OUTCOME_FAILED;

	switch (news->type) {
	case GPU_NEWS_LOST:
	case GPU_NEWS_FAILED:
		return OUTCOME_FAILED;
	case GPU_NEWS_RECOVERED:
		/* xe can declare a device wedged and, in the same breath, that it needs no recovery. */
		if (has_failed && news->reach == GPU_RESET_NONE && news->xid == 0 &&
		    time_ns - incident->last_ns < SAME_RESET_NS)
			return OUTCOME_FAILED;
		return OUTCOME_RECOVERED;
	case GPU_NEWS_CULPRIT:
		return incident->outcome;
	default:
		if (has_failed)
			return OUTCOME_FAILED;
		return news->is_over ? OUTCOME_RECOVERED : OUTCOME_UNKNOWN;
	}
}

/* After a reset of the whole GPU, a driver may list the jobs that it has thrown away. */
static bool is_aftermath(const struct incident *incident, const struct gpu_news *news, int64_t time_ns)
{
	return incident->outcome == OUTCOME_RECOVERED && incident->reset_reach == GPU_RESET_WHOLE &&
	       news->type == GPU_NEWS_HANG && (news->reach == GPU_RESET_CONTEXT || news->is_symptom) &&
	       time_ns - incident->last_ns < SAME_RESET_NS;
}

void incident_add(struct incident *incident, const struct gpu_news *news, int64_t time_ns)
{
	const bool is_trouble = news->type != GPU_NEWS_CULPRIT && news->type != GPU_NEWS_RECOVERED;

	FILL_IF_EMPTY(incident->driver, news->driver);
	FILL_IF_EMPTY(incident->device, news->device);
	FILL_IF_EMPTY(incident->engine, news->engine);
	if (incident->pid == 0 && (!incident->process[0] || strcmp(incident->process, news->process) == 0))
		incident->pid = news->pid;
	if (incident->pid == news->pid)
		FILL_IF_EMPTY(incident->process, news->process);
	if (news->type == GPU_NEWS_LOST)
		incident->kind = INCIDENT_LOST;
	if (news->type == GPU_NEWS_LOST || (is_trouble && news->blame == GPU_BLAME_HARDWARE))
		incident->blame = news->blame;
	if (news->xid != 0 && news->type != GPU_NEWS_RECOVERED &&
	    (incident->xid == 0 || news->type == GPU_NEWS_LOST))
		incident->xid = news->xid;
	if (!is_aftermath(incident, news, time_ns)) {
		if ((news->type == GPU_NEWS_HANG && !news->is_symptom) || news->type == GPU_NEWS_RESET_BEGUN)
			count_reset(incident, news, time_ns);
		incident->outcome = outcome_after(incident, news, time_ns);
	}
	incident->reach = MAX(incident->reach, news->reach);
	incident->last_ns = MAX(incident->last_ns, time_ns);
}

bool incident_has_step(const struct incident *incident, const char *word)
{
	const size_t length = strlen(word);

	for (const char *at = incident->steps; (at = strstr(at, word)); at += length)
		if ((at == incident->steps || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
			return true;
	return false;
}

const char *incident_kind_name(enum incident_kind kind)
{
	static const char *const names[] = { "hang", "fault", "lost" };

	return names[kind];
}

const char *incident_outcome_name(enum incident_outcome outcome)
{
	static const char *const names[] = { "unknown", "recovered", "failed" };

	return names[outcome];
}
