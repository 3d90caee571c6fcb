#include "lib/incident/incident.h"

/*
 * The kernel writes the lines of one hang closer together than this, and the hangs of the fastest loop
 * further apart. When a busy journald gets to read them says nothing.
 */
#define SAME_RESET_NS (400 * NS_PER_MS)

#define FILL_IF_EMPTY(to, from) ((to)[0] ? (void)0 : (void)memcpy(to, from, sizeof(to)))

const char *const incident_kind_names[] = { "hang", "fault", "lost", NULL };
const char *const incident_outcome_names[] = { "unknown", "recovered", "failed", NULL };

static enum incident_kind kind_of(const struct gpu_event *event)
{
	if (event->type == GPU_EVENT_FAULT)
		return INCIDENT_FAULT;
	/* The driver has given the device up, and has said nothing of a hang. */
	if (event->type == GPU_EVENT_LOST ||
	    (event->type == GPU_EVENT_FAILED && event->reach == GPU_RESET_NONE))
		return INCIDENT_LOST;
	return INCIDENT_HANG;
}

bool incident_begin(struct incident *ret, const struct gpu_event *event, int64_t time_ns)
{
	if (event->type == GPU_EVENT_CULPRIT || event->type == GPU_EVENT_RECOVERED || event->is_follow_up)
		return false;
	*ret = (struct incident){
		.kind = kind_of(event), .blame = event->blame, .first_ns = time_ns, .last_ns = time_ns
	};
	incident_add(ret, event, time_ns);
	return true;
}

bool incident_is_on(const struct incident *incident, const char *driver, const char *device)
{
	if (incident->device[0] && device[0])
		return strcmp(incident->device, device) == 0;
	return !incident->driver[0] || !driver[0] || strcmp(incident->driver, driver) == 0;
}

bool incident_is_continued_by(const struct incident *incident, const struct gpu_event *event, int64_t time_ns)
{
	const bool is_verdict = event->type == GPU_EVENT_RECOVERED || event->type == GPU_EVENT_FAILED;
	const bool is_repeat = event->xid != 0 && event->xid == incident->xid &&
			       event->pid == incident->pid && event->type == GPU_EVENT_HANG;
	const bool may_be_late = incident->outcome == OUTCOME_FAILED ||
				 (incident->outcome == OUTCOME_UNKNOWN && (is_verdict || is_repeat));

	return incident_is_on(incident, event->driver, event->device) &&
	       time_ns - incident->last_ns <= (may_be_late ? INCIDENT_PATIENCE_NS : INCIDENT_QUIET_NS);
}

static void count_reset(struct incident *incident, const struct gpu_event *event, int64_t written_ns)
{
	const bool is_later = written_ns - incident->reset_ns >= SAME_RESET_NS;
	const bool is_next_step = event->reach > incident->reset_reach;
	const bool is_new = incident->outcome == OUTCOME_RECOVERED ? is_later || event->type == GPU_EVENT_HANG
								   : is_later && !is_next_step;

	if (incident->resets == 0 || is_new) {
		incident->resets++;
		incident->reset_ns = written_ns;
		incident->reset_reach = GPU_RESET_NONE;
	}
	if (event->reach > incident->reset_reach) {
		incident->reset_ns = written_ns;
		incident->reset_reach = event->reach;
	}
}

static enum incident_outcome outcome_after(const struct incident *incident, const struct gpu_event *event,
					   int64_t written_ns)
{
	const bool has_failed = incident->outcome == OUTCOME_FAILED;

	switch (event->type) {
	case GPU_EVENT_LOST:
	case GPU_EVENT_FAILED:
		return OUTCOME_FAILED;
	case GPU_EVENT_RECOVERED:
		/* xe can declare a device wedged and, in the same breath, that it needs no recovery. */
		if (has_failed && event->reach == GPU_RESET_NONE && event->xid == 0 &&
		    written_ns - incident->written_ns < SAME_RESET_NS)
			return OUTCOME_FAILED;
		return OUTCOME_RECOVERED;
	case GPU_EVENT_CULPRIT:
		return incident->outcome;
	default:
		if (has_failed)
			return OUTCOME_FAILED;
		return event->is_over ? OUTCOME_RECOVERED : OUTCOME_UNKNOWN;
	}
}

/* After a reset of the whole GPU, a driver may list the jobs that it has thrown away. */
static bool is_aftermath(const struct incident *incident, const struct gpu_event *event, int64_t written_ns)
{
	return incident->outcome == OUTCOME_RECOVERED && incident->reset_reach == GPU_RESET_WHOLE &&
	       event->type == GPU_EVENT_HANG && (event->reach == GPU_RESET_CONTEXT || event->is_symptom) &&
	       written_ns - incident->written_ns < SAME_RESET_NS;
}

void incident_add(struct incident *incident, const struct gpu_event *event, int64_t time_ns)
{
	const bool is_trouble = event->type != GPU_EVENT_CULPRIT && event->type != GPU_EVENT_RECOVERED;
	const int64_t written_ns = time_ns - event->delay_ns;

	FILL_IF_EMPTY(incident->driver, event->driver);
	FILL_IF_EMPTY(incident->device, event->device);
	FILL_IF_EMPTY(incident->engine, event->engine);
	if (incident->pid == 0 && (!incident->process[0] || strcmp(incident->process, event->process) == 0))
		incident->pid = event->pid;
	if (incident->pid == event->pid)
		FILL_IF_EMPTY(incident->process, event->process);
	if (event->type == GPU_EVENT_LOST)
		incident->kind = INCIDENT_LOST;
	if (event->type == GPU_EVENT_LOST || (is_trouble && event->blame == GPU_BLAME_HARDWARE))
		incident->blame = event->blame;
	if (event->xid != 0 && event->type != GPU_EVENT_RECOVERED &&
	    (incident->xid == 0 || event->type == GPU_EVENT_LOST))
		incident->xid = event->xid;
	if (!is_aftermath(incident, event, written_ns)) {
		if ((event->type == GPU_EVENT_HANG && !event->is_symptom) ||
		    event->type == GPU_EVENT_RESET_BEGUN)
			count_reset(incident, event, written_ns);
		incident->outcome = outcome_after(incident, event, written_ns);
	}
	incident->reach = MAX(incident->reach, event->reach);
	incident->last_ns = MAX(incident->last_ns, time_ns);
	incident->written_ns = written_ns;
}

bool incident_has_step(const struct incident *incident, const char *word)
{
	const size_t length = strlen(word);

	for (const char *at = incident->steps; (at = strstr(at, word)); at += length)
		if ((at == incident->steps || at[-1] == ' ') && (at[length] == ' ' || at[length] == '\0'))
			return true;
	return false;
}
