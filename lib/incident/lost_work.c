#include "lib/incident/lost_work.h"

#include "lib/incident/incident.h"
#include "lib/process/process.h"

static void note_name(struct lost_work *lost, struct lost_work_name name)
{
	struct lost_work_name *oldest = lost->names;

	for (size_t i = 1; i < LOST_WORK_NAMES; i++)
		if (lost->names[i].time_ns < oldest->time_ns)
			oldest = &lost->names[i];
	*oldest = name;
}

void lost_work_note(struct lost_work *lost, const struct gpu_event *event, int64_t time_ns)
{
	const bool is_fatal = gpu_event_is_fatal(event);

	if (event->is_follow_up &&
	    (lost->trouble_ns == 0 || time_ns - lost->trouble_ns > INCIDENT_PATIENCE_NS))
		return;
	if (event->type != GPU_EVENT_CULPRIT && event->type != GPU_EVENT_RECOVERED)
		lost->trouble_ns = time_ns;
	/* A driver drops a job that timed out, whether or not it says so. */
	if (event->type != GPU_EVENT_CULPRIT)
		lost->last_was_reset = (event->type != GPU_EVENT_FAULT && !event->is_symptom) ||
				       event->reach != GPU_RESET_NONE;
	if (event->pid > 0 && lost->last_was_reset)
		note_name(lost, (struct lost_work_name){ event->pid, time_ns, false });
	/* Work that was sent during a reset may have waited for its end, and be healthy. */
	if (is_fatal || (event->reach == GPU_RESET_WHOLE && event->type != GPU_EVENT_RECOVERED))
		lost->whole_ns = time_ns;
	if (is_fatal)
		lost->dead_ns = time_ns;
	else if (event->type == GPU_EVENT_RECOVERED && event->reach == GPU_RESET_WHOLE)
		lost->dead_ns = 0;
}

void lost_work_note_starved(struct lost_work *lost, pid_t pid, int64_t time_ns)
{
	note_name(lost, (struct lost_work_name){ pid, time_ns, true });
}

int64_t lost_work_named_ns(const struct lost_work *lost, pid_t pid)
{
	int64_t latest_ns = 0;

	for (const struct lost_work_name *name = lost->names; name < lost->names + LOST_WORK_NAMES; name++)
		if (name->time_ns > latest_ns && (name->pid == pid || process_has_thread(pid, name->pid)))
			latest_ns = name->time_ns;
	return latest_ns;
}

enum loss lost_work_judge(const struct lost_work *lost, enum place place, int64_t named_ns,
			  int64_t running_since_ns)
{
	if (running_since_ns <= 0 || place == PLACE_ELSEWHERE)
		return LOSS_NONE;
	if (running_since_ns < named_ns || (place == PLACE_HERE && running_since_ns < lost->dead_ns))
		return LOSS_CERTAIN;
	return place == PLACE_HERE && running_since_ns < lost->whole_ns ? LOSS_POSSIBLE : LOSS_NONE;
}

enum place place_of_work(const struct page_process *work, const struct gpu *gpu, bool has_it_open,
			 bool has_others_open)
{
	if (work && work->running_device[0])
		return strncmp(work->running_device, gpu->name, PCI_ADDRESS_SIZE) == 0 ? PLACE_HERE
										       : PLACE_ELSEWHERE;
	if (!has_it_open)
		return PLACE_ELSEWHERE;
	return has_others_open ? PLACE_MAYBE_HERE : PLACE_HERE;
}
