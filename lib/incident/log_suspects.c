#include "lib/incident/log_suspects.h"

#include "base/base.h"

#define DIGITS "0123456789"

static bool is_alike(const char *kept, const char *message, size_t size)
{
	const bool is_cut = strlen(kept) == size - 1;

	while (*(kept += strspn(kept, DIGITS)) == *(message += strspn(message, DIGITS)) && *kept)
		kept++, message++;
	return !*kept && (!*message || is_cut);
}

static void add(struct suspect_list *list, const char *message, uint64_t line)
{
	const size_t size = sizeof(list->samples->text);

	list->count++;
	for (size_t i = 0; i < list->kept; i++)
		if (is_alike(list->samples[i].text, message, size))
			return;
	if (list->kept == SUSPECTS_KEPT)
		return;
	list->samples[list->kept].line = line;
	snprintf(list->samples[list->kept++].text, size, "%s", message);
}

void log_suspects_note(struct log_suspects *suspects, enum gpu_log_verdict verdict,
		       const struct gpu_event *event, const char *message, uint64_t line)
{
	if (verdict == GPU_LOG_NOTHING || (verdict == GPU_LOG_EVENT && event->is_follow_up))
		return;
	add(&suspects->all, message, line);
	if (verdict == GPU_LOG_SUSPECT)
		add(&suspects->unknown, message, line);
}

const struct suspect_list *log_suspects_to_show(const struct log_suspects *suspects, bool has_incidents)
{
	return has_incidents ? &suspects->unknown : &suspects->all;
}
