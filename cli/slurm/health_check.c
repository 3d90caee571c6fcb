/* The HealthCheckProgram. slurmd runs it as root, and logs its output if it fails. */
#include "base/base.h"
#include "cli/slurm/client.h"
#include "cli/slurm/hooks.h"
#include "lib/bus/client.h"
#include "lib/text/message.h"

#define ASK_FOR_REASON "sinfo --noheader --all --nodes=\"$SLURMD_NODENAME\" --format=%E"
#define UPDATE_NODE "scontrol update NodeName=\"$SLURMD_NODENAME\" "
#define NO_REASON "none"

enum node_change slurm_judge_node(const json_object *status, const char *reason,
				  char ret_reason[DRAIN_REASON_SIZE])
{
	const json_object *gpus = json_object_object_get(status, "gpus");
	bool cause_is_gone = false;

	for (size_t i = 0; i < json_length(gpus); i++) {
		const json_object *gpu = json_object_array_get_idx(gpus, i);
		const char *state = json_get_text(json_object_object_get(gpu, "watchdog"), "state") ?: "";

		snprintf(ret_reason, DRAIN_REASON_SIZE, "gpunice gave up on GPU %s",
			 json_get_text(gpu, "name") ?: "?");
		/* Any reason but ours is someone else's to keep, and to lift. */
		if (strcmp(state, "given-up") == 0)
			return strcmp(reason, NO_REASON) == 0 ? NODE_DRAIN : NODE_STAYS;
		cause_is_gone |= strcmp(state, "ok") == 0 && strcmp(reason, ret_reason) == 0;
	}
	return cause_is_gone ? NODE_UNDRAIN : NODE_STAYS;
}

static int change_node(const json_object *status)
{
	AUTO_FREE char *reason = slurm_run(ASK_FOR_REASON);
	char new_reason[DRAIN_REASON_SIZE];

	if (!reason) {
		say("cannot ask sinfo about this node");
		return EXIT_FAILURE;
	}
	const enum node_change change = slurm_judge_node(status, reason, new_reason);
	if (change == NODE_STAYS)
		return EXIT_SUCCESS;

	setenv("REASON", new_reason, true);
	AUTO_FREE char *done = slurm_run(change == NODE_DRAIN ? UPDATE_NODE "State=DRAIN Reason=\"$REASON\""
							      : UPDATE_NODE "State=UNDRAIN");
	if (!done)
		say("cannot %s this node", change == NODE_DRAIN ? "drain" : "undrain");
	return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

int slurm_health_check_main(int argc, char **argv)
{
	AUTO_CLOSE_BUS sd_bus *bus = NULL;
	AUTO_PUT_JSON json_object *status = NULL;

	(void)argc, (void)argv;
	if (!*(getenv("SLURMD_NODENAME") ?: "")) {
		say("SLURMD_NODENAME is not set; this is for slurmd to run");
		return EXIT_FAILURE;
	}
	return service_connect(&bus) ?: service_describe(bus, &status) ?: change_node(status);
}
