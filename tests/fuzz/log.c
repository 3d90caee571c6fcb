#include "lib/incident/explain.h"
#include "lib/incident/fields.h"
#include "lib/incident/log_file.h"
#include "lib/incident/log_line.h"
#include "tests/fuzz/fuzz.h"

static void check(const struct incident *incident, const struct log_place *place, void *context)
{
	AUTO_FREE char *summary = incident_summary(incident);
	AUTO_FREE char *advice = incident_advice(incident);
	struct incident_fields fields;

	(void)context;
	REQUIRE(place->line > 0 && incident->pid >= 0 && incident->first_ns <= incident->last_ns);
	REQUIRE(summary && advice && !strpbrk(summary, "\n\033"));
	incident_to_fields(incident, &fields);
	for (size_t i = 0; i < fields.count; i++)
		REQUIRE(!strchr(fields.text[i], '\n'));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FCLOSE FILE *file = fmemopen((void *)data, size, "r");
	AUTO_FREE char *text = strndup((const char *)data, size);
	struct log_file_totals totals;
	struct log_line line;
	struct gpu_event event;

	REQUIRE(log_file_read(file, check, NULL, &totals) == 0);
	/* Again in a buffer with no room to spare, and with newlines kept as in the journal. */
	log_line_split(text, &line);
	gpu_log_judge(line.message, &event);
	return 0;
}
