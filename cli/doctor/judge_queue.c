#include "cli/doctor/judge.h"

#include "lib/queue/names.h"

void judge_queue(const json_object *description, json_object *findings)
{
	const json_object *queue = json_object_object_get(description, "queue");
	const char *state = json_get_text(queue, "state") ?: "";
	const char *reason = json_get_text(queue, "reason") ?: "no cause is given";

	if (strcmp(state, "damaged") == 0)
		FOUND(findings, "queue-damaged", SEVERITY_BROKEN, NULL,
		      PHRASE("The queue neither takes nor starts jobs, as its store %s.", reason),
		      "Set it aside and start an empty one; then submit the unfinished jobs again. The logs stay. "
		      "What is set aside holds the jobs' environments, so delete it once you have no use for it:",
		      "sudo systemctl stop gpunice && sudo mv --backup=numbered -T " QUEUE_DIRECTORY
		      " " QUEUE_DIRECTORY ".damaged && sudo systemctl start gpunice");
	else if (strcmp(state, "failing") == 0)
		FOUND(findings, "queue-failing", SEVERITY_BROKEN, NULL,
		      PHRASE("The queue neither takes nor starts jobs: %s.", reason),
		      "It goes on by itself once that is put right. To look at its disk:",
		      "df -h /var/lib/gpunice");
}
