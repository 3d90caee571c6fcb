#include "cli/top/footer.h"

#include "cli/top/in_helper.h"
#include "lib/incident/history.h"
#include "lib/queue/client.h"
#include "lib/queue/outcome.h"

#define PATIENCE_NS (60 * NS_PER_S)
/* Below the time for which an idle helper lives, so that it need not be started again. */
#define SHORTEST_INTERVAL_NS (3 * NS_PER_S / 2)
/* Keeps each line's cost, ours and the service's together, to this fraction of a core. */
#define COST_FACTOR 500
#define LONGEST_INTERVAL_NS (60 * NS_PER_S)

#define US_PER_S INT64_C(1000000)
#define INCIDENT_DAYS 30
/* Entries can reach the journal a while after the time that they bear. */
#define OVERLAP_US (10 * US_PER_S)

struct footer_data {
	char line[FOOTER_LINE_SIZE];
	int64_t since_us, took_ns;
};

static void prepare(void *owner, void *shared)
{
	const struct footer_line *item = owner;
	struct footer_data *data = shared;

	memcpy(data->line, item->line, FOOTER_LINE_SIZE);
	data->since_us = item->since_us;
	data->took_ns = -now_ns();
}

static void finish(void *owner, const void *shared)
{
	const struct footer_data *data = shared;
	struct footer_line *item = owner;
	const int64_t took_ns = data ? data->took_ns + now_ns() : PATIENCE_NS;

	snprintf(item->line, FOOTER_LINE_SIZE, "%s", data ? data->line : "unknown, as there was no answer");
	item->since_us = data ? data->since_us : 0;
	item->due_ns = now_ns() + MIN(MAX(took_ns * COST_FACTOR, SHORTEST_INTERVAL_NS), LONGEST_INTERVAL_NS);
}

/* As "2 running, 14 queued, 30 done", counting each part of an array. */
static void write_queue(FILE *out, const json_object *queue)
{
	const json_object *jobs = json_object_object_get(queue, "jobs");
	const char *separator = "";

	for (enum part_state state = 0; state < PART_STATE_COUNT; state++) {
		int64_t count = 0;

		for (size_t i = 0; i < json_length(jobs); i++)
			count += json_get_number(
				json_object_object_get(json_object_array_get_idx(jobs, i), "counts"),
				part_state_names[state]);
		if (count == 0)
			continue;
		fprintf(out, "%s%" PRId64 " %s", separator, count, part_state_names[state]);
		separator = ", ";
	}
	fprintf(out, "%s%s", *separator ? "" : "empty",
		json_get_flag(queue, "paused") ? "; yours is paused" : "");
}

static void fetch_queue(void *shared)
{
	struct footer_data *data = shared;
	AUTO_FCLOSE FILE *out = fmemopen(data->line, FOOTER_LINE_SIZE, "w");
	AUTO_PUT_JSON json_object *queue = NULL;

	helper_leave_terminal();
	sd_bus *bus = helper_bus();
	if (out && bus && queue_list(bus, &queue) == EXIT_SUCCESS)
		write_queue(out, queue);
	else if (out)
		fputs("unknown", out);
}

static void note_incident(const struct incident *incident, int64_t time_us, void *context)
{
	struct footer_data *data = context;
	const time_t seconds = time_us / US_PER_S;
	char when[32] = "";
	struct tm local;

	if (localtime_r(&seconds, &local))
		strftime(when, sizeof(when), "%b %d %H:%M", &local);
	(void)FORMAT_INTO(data->line, "%s, %s%s%s on %s, %s", when, incident_kind_names[incident->kind],
			  *incident->process ? " of " : "", incident->process,
			  *incident->device ? incident->device : incident->driver,
			  incident->outcome == OUTCOME_UNKNOWN ? "end unknown"
							       : incident_outcome_names[incident->outcome]);
}

static void fetch_incident(void *shared)
{
	struct footer_data *data = shared;
	const int64_t now_us = time(NULL) * US_PER_S;
	const struct history_query query = {
		.since_us = data->since_us ?: now_us - INCIDENT_DAYS * 86400 * US_PER_S
	};

	helper_leave_terminal();
	if (data->since_us == 0)
		(void)FORMAT_INTO(data->line, "none in %d days", INCIDENT_DAYS);
	const int error = history_list(&query, note_incident, data);
	if (error < 0)
		(void)FORMAT_INTO(data->line, "unknown, as %s",
				  error == -EACCES ? "only the group systemd-journal may read the journal"
						   : "there is no journal to read");
	data->since_us = error < 0 ? 0 : now_us - OVERLAP_US;
}

void footer_open(struct footer *footer, sd_event *event, struct view *view)
{
	static const struct task_type queue_type = { prepare, fetch_queue, finish };
	static const struct task_type incident_type = { prepare, fetch_incident, finish };

	helper_init(&footer->helper, event, PATIENCE_NS);
	footer->queue = (struct footer_line){
		.task = { .type = &queue_type, .owner = &footer->queue, .helper = &footer->helper },
		.line = view->queue,
	};
	footer->incident = (struct footer_line){
		.task = { .type = &incident_type, .owner = &footer->incident, .helper = &footer->helper },
		.line = view->incident,
	};
}

void footer_close(struct footer *footer)
{
	helper_close(&footer->helper);
}

static void read_if_due(struct footer_line *item)
{
	if (now_ns() >= item->due_ns && !task_is_pending(&item->task))
		task_submit(&item->task);
}

void footer_read(struct footer *footer)
{
	read_if_due(&footer->queue);
	read_if_due(&footer->incident);
}
