/* The programs that slurm.conf names. Scripts in units/ start them, as Slurm passes no arguments. */
#pragma once

#include "lib/text/json.h"

#define DRAIN_REASON_SIZE 128

int slurm_task_prolog_main(int argc, char **argv);
int slurm_health_check_main(int argc, char **argv);

enum node_change {
	NODE_STAYS,
	NODE_DRAIN,
	NODE_UNDRAIN,
};

/* From the service's status and the reason that the node has now, as sinfo prints it. */
enum node_change slurm_judge_node(const json_object *status, const char *reason,
				  char ret_reason[DRAIN_REASON_SIZE]);
