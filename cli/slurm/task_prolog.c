/* The TaskProlog. Slurm runs it as the job's user before each task, and obeys the lines that it prints. */
#include "cli/run/environment.h"
#include "cli/slurm/client.h"
#include "cli/slurm/hooks.h"
#include "kernels/control/handover.h"
#include "lib/cuda/links.h"
#include "lib/process/slurm.h"

#include <syslog.h>

#define ASK_FOR_GRES "sinfo --noheader --all --exact --nodes=\"$SLURMD_NODENAME\" --format=%G"

static long number_in(const char *variable, long fallback)
{
	const char *text = getenv(variable);

	return text ? strtol(text, NULL, 10) : fallback;
}

/* Returns NULL, or why the task goes without a share. */
static const char *print_share(long shards)
{
	AUTO_FREE char *gres = slurm_run(ASK_FOR_GRES);
	AUTO_FREE char *layer = environment_find_layer();
	AUTO_FREE char *layers = layer ? environment_layer_list(getenv("OPENCL_LAYERS"), layer) : NULL;
	const char *libraries = getenv("LD_LIBRARY_PATH") ?: "";
	const double shards_per_gpu = gres ? slurm_shards_per_gpu(gres) : 0;

	if (shards_per_gpu == 0)
		return "sinfo does not tell how many shards a GPU has";
	if (!layers || strchr(layers, '\n'))
		return "the layer cannot be added to OPENCL_LAYERS";

	const double share = MIN(SHARE_FULL * (double)shards / shards_per_gpu, SHARE_FULL);
	printf("export OPENCL_LAYERS=%s\nexport " LAYERS_COPY_VARIABLE "=%s\n", layers, layers);
	if (cuda_service_has_links() && !cuda_service_is_on_path() && !strchr(libraries, '\n'))
		printf("export LD_LIBRARY_PATH=%s%s" CUDA_DIRECTORY "\n", libraries, *libraries ? ":" : "");
	printf("export " SHARE_VARIABLE "=%s\n",
	       format_percent(MAX((int64_t)share, setting_table[SETTING_SHARE].min)).text);
	/* A step has its shards once, however many tasks it has. The batch script is no step. */
	printf("export " GROUP_VARIABLE "=slurm-%ld.%ld\n", number_in("SLURM_JOB_ID", 0),
	       number_in("SLURM_STEP_ID", -1));
	return access(handover_service_socket(), F_OK) < 0 ? "gpunice.service has not been started" : NULL;
}

int slurm_task_prolog_main(int argc, char **argv)
{
	const long shards = number_in("SLURM_SHARDS_ON_NODE", 0);

	(void)argc, (void)argv;
	/* These come along from wherever the job or the step was submitted. */
	puts("unset " SOCKET_VARIABLE "\nunset " SHARE_VARIABLE "\nunset " GROUP_VARIABLE);

	/* The task's output is its own, and a failure here would cancel it. */
	const char *obstacle = shards > 0 ? print_share(shards) : NULL;
	if (obstacle)
		syslog(LOG_WARNING, "the shards of Slurm job %ld are not enforced: %s",
		       number_in("SLURM_JOB_ID", 0), obstacle);
	return EXIT_SUCCESS;
}
