#include "lib/incident/grouping.h"

/* Two seconds, so that stamps in whole seconds cannot cut a burst of lines in two. */
#define BURST_GAP_NS (2 * NS_PER_S)

static struct grouped_incident *entry_at(struct grouping *grouping, size_t index)
{
	return &grouping->ring[(grouping->first + index) % GROUPING_SIZE];
}

static void emit_oldest(struct grouping *grouping)
{
	const struct grouped_incident *oldest = entry_at(grouping, 0);

	grouping->callback(&oldest->incident, &oldest->place, grouping->context);
	grouping->first = (grouping->first + 1) % GROUPING_SIZE;
	grouping->count--;
}

/* The service makes one incident of a storm, so as to act on it once. A log's reader wants each hang. */
static bool is_another_event(const struct incident *incident, const struct gpu_event *event, int64_t time_ns,
			     bool is_timed)
{
	const bool is_later = time_ns - incident->last_ns >= BURST_GAP_NS;

	if (event->type != GPU_EVENT_HANG && event->type != GPU_EVENT_FAULT &&
	    event->type != GPU_EVENT_RESET_BEGUN)
		return false;
	if (incident->outcome == OUTCOME_RECOVERED)
		return is_later || (event->type == GPU_EVENT_HANG && event->reach == GPU_RESET_NONE &&
				    !event->is_symptom);
	return incident->outcome == OUTCOME_UNKNOWN && incident->pid && event->pid &&
	       incident->pid != event->pid && (is_later || (!is_timed && incident->xid == event->xid));
}

/* A line that names no device belongs to the incident that was last heard of. */
static struct grouped_incident *find_open(struct grouping *grouping, const struct gpu_event *event,
					  int64_t time_ns)
{
	struct grouped_incident *best = NULL;

	for (size_t i = 0; i < grouping->count; i++) {
		struct grouped_incident *entry = entry_at(grouping, i);

		if (entry->is_closed || !incident_is_continued_by(&entry->incident, event, time_ns))
			continue;
		if (!best || entry->incident.last_ns >= best->incident.last_ns)
			best = entry;
	}
	return best;
}

void grouping_add(struct grouping *grouping, const struct gpu_event *event, int64_t time_ns,
		  const struct log_place *place)
{
	struct grouped_incident *open = find_open(grouping, event, time_ns);
	struct incident incident;

	if (open &&
	    !is_another_event(&open->incident, event, time_ns, place->time[0] || place->realtime_us)) {
		incident_add(&open->incident, event, time_ns);
		return;
	}
	if (!incident_begin(&incident, event, time_ns))
		return;
	if (open)
		open->is_closed = true;
	while (grouping->count == GROUPING_SIZE ||
	       (grouping->count > 0 &&
		(entry_at(grouping, 0)->is_closed ||
		 time_ns - entry_at(grouping, 0)->incident.last_ns > INCIDENT_PATIENCE_NS)))
		emit_oldest(grouping);
	*entry_at(grouping, grouping->count++) =
		(struct grouped_incident){ .incident = incident, .place = *place };
}

void grouping_flush(struct grouping *grouping)
{
	while (grouping->count > 0)
		emit_oldest(grouping);
}
