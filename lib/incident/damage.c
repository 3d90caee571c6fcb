#include "lib/incident/damage.h"

#include "lib/incident/incident.h"
#include "lib/process/process.h"

#include <string.h>

static void note_name(struct damage *damage, struct damage_name name)
{
	struct damage_name *oldest = damage->names;

	for (size_t i = 1; i < DAMAGE_NAMES; i++)
		if (damage->names[i].time_ns < oldest->time_ns)
			oldest = &damage->names[i];
	*oldest = name;
}

void damage_note(struct damage *damage, const struct gpu_news *news, int64_t time_ns)
{
	const bool is_fatal = news->type == GPU_NEWS_LOST || news->type == GPU_NEWS_FAILED;

	if (news->is_sequel &&
	    (damage->trouble_ns == 0 || time_ns - damage->trouble_ns > INCIDENT_PATIENCE_NS))
		return;
	if (news->type != GPU_NEWS_CULPRIT && news->type != GPU_NEWS_RECOVERED)
		damage->trouble_ns = time_ns;
	/* A driver drops a job that timed out, whether or not it says so. */
	if (news->type != GPU_NEWS_CULPRIT)
		damage->last_was_reset =
			(news->type != GPU_NEWS_FAULT && !news->is_symptom) || news->reach != GPU_RESET_NONE;
	if (news->pid > 0 && damage->last_was_reset)
		note_name(damage, (struct damage_name){ news->pid, time_ns, false });
	/* Work that was sent during a reset may have waited for its end, and be healthy. */
	if (is_fatal || (news->reach == GPU_RESET_WHOLE && news->type != GPU_NEWS_RECOVERED))
		damage->whole_ns = time_ns;
	if (is_fatal)
		damage->dead_ns = time_ns;
	else if (news->type == GPU_NEWS_RECOVERED && news->reach == GPU_RESET_WHOLE)
		damage->dead_ns = 0;
}

void damage_note_starved(struct damage *damage, pid_t pid, int64_t time_ns)
{
	note_name(damage, (struct damage_name){ pid, time_ns, true });
}

int64_t damage_named_ns(const struct damage *damage, pid_t pid)
{
	int64_t latest_ns = 0;

	for (const struct damage_name *name = damage->names; name < damage->names + DAMAGE_NAMES; name++)
		if (name->time_ns > latest_ns && process_has_thread(pid, name->pid))
			latest_ns = name->time_ns;
	return latest_ns;
}

enum loss damage_judge(const struct damage *damage, enum place place, int64_t named_ns,
		       int64_t running_since_ns)
{
	if (running_since_ns <= 0 || place == PLACE_ELSEWHERE)
		return LOSS_NONE;
	if (running_since_ns < named_ns || (place == PLACE_HERE && running_since_ns < damage->dead_ns))
		return LOSS_CERTAIN;
	return place == PLACE_HERE && running_since_ns < damage->whole_ns ? LOSS_POSSIBLE : LOSS_NONE;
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
