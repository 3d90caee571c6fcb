/*
 * Undoes the service's changes from what the system and the notes in state.h show, so the same code serves a
 * clean stop and, run by systemd, a crash. What may block in a driver comes last.
 */
#include "drm/priority.h"
#include "lib/bus/names.h"
#include "lib/process/cgroup.h"
#include "lib/queue/names.h"
#include "service/jobs/job.h"
#include "service/jobs/log.h"
#include "service/jobs/timeouts.h"

#include <glob.h>

#define MAX_FINDINGS 32768
#define SYSTEMD_TIMEOUT_US (5 * UINT64_C(1000000))

struct inventory {
	const char *dmem_root;
	struct finding *findings;
	size_t finding_count;
	struct gpu *gpus;
	int gpu_count;
	glob_t scopes;
};

static void lift_limits(const struct inventory *inventory, sd_bus *bus)
{
	for (size_t i = 0; i < inventory->scopes.gl_pathc; i++) {
		const char *cgroup = inventory->scopes.gl_pathv[i] + strlen(CGROUP_ROOT);
		AUTO_UNREF_MESSAGE sd_bus_message *message = scope_lift(bus, inventory->dmem_root, cgroup);
		const int error = message ? sd_bus_call(bus, message, SYSTEMD_TIMEOUT_US, NULL, NULL) : 0;

		if (error < 0 && cgroup_is_populated(CGROUP_ROOT, cgroup))
			log_event(LOG_WARNING, "release-failed", NO_SUBJECT,
				  "Cannot lift the limits of %s: %s", basename(cgroup), strerror(-error));
	}
}

/* Whoever holds the master file will do here, logind too. */
static int restore_priority(const struct inventory *inventory, const struct gpu *gpu,
			    const struct gpu_process *process)
{
	struct gpu_priority_result result;
	int error = gpu_set_priority(&gpu_system_roots, gpu, process, NULL, GPU_PRIORITY_NORMAL, &result);

	for (size_t i = 0; error == -ENXIO && i < inventory->finding_count; i++) {
		const struct finding *holder = &inventory->findings[i];
		AUTO_CLOSE const int pidfd =
			use_includes_card(&holder->use, gpu) ? process_hold(&holder->process) : -1;

		if (pidfd >= 0)
			error = gpu_set_priority(&gpu_system_roots, gpu, process,
						 &(struct gpu_process){ holder->process.pid, pidfd },
						 GPU_PRIORITY_NORMAL, &result);
	}
	return error == -ENOENT || error == -ESRCH || error == -EOPNOTSUPP ? 0 : error;
}

static void release_priority(const char *name, void *data)
{
	const struct inventory *inventory = data;
	struct process process;
	AUTO_CLOSE const int pidfd = state_name_parse(name, &process) ? process_hold(&process) : -1;
	bool undone = true;

	for (int i = 0; pidfd >= 0 && i < inventory->gpu_count; i++) {
		const char *gpu_name = inventory->gpus[i].name;
		const int error = restore_priority(inventory, &inventory->gpus[i],
						   &(struct gpu_process){ process.pid, pidfd });

		if (error && process_read(process.pid, &process))
			log_event(LOG_WARNING, "release-failed",
				  (struct log_subject){ .process = &process, .gpu = gpu_name },
				  "keeps its priority on GPU %s: %s", gpu_name,
				  error == -ENXIO ? "the driver needs a compositor to change it"
						  : strerror(-error));
		undone &= !error;
	}
	/* Otherwise the next service tries again. */
	if (undone)
		state_remove(STATE_PRIORITIES, name);
}

static void release_protection(const char *name, void *data)
{
	compositor_unprotect(((const struct inventory *)data)->dmem_root, name);
}

static void drop_record_if_stale(const char *name, void *data)
{
	const struct inventory *inventory = data;
	struct process process;
	AUTO_CLOSE const int pidfd = state_name_parse(name, &process) ? process_hold(&process) : -1;

	for (size_t i = 0; i < inventory->scopes.gl_pathc; i++)
		if (strstr(inventory->scopes.gl_pathv[i], name))
			return;
	if (pidfd < 0)
		state_remove(STATE_JOBS, name);
}

void release_everything(const char *dmem_root)
{
	AUTO_FREE struct finding *findings = calloc(MAX_FINDINGS, sizeof(*findings));
	AUTO_CLOSE_BUS sd_bus *bus = NULL;
	struct inventory inventory = { .dmem_root = dmem_root, .findings = findings };

	glob(CGROUP_ROOT SCOPE_PATTERN, GLOB_NOSORT, NULL, &inventory.scopes);
	glob(CGROUP_ROOT QUEUE_UNIT_PATTERN, GLOB_NOSORT | GLOB_APPEND, NULL, &inventory.scopes);
	/* Once without the bus, so that no job stays frozen while we wait for it. */
	lift_limits(&inventory, NULL);
	if (findings)
		inventory.finding_count = scan_all(getpid(), findings, MAX_FINDINGS);
	for (size_t i = 0; findings && i < inventory.finding_count; i++)
		job_release_page(&findings[i]);
	if (inventory.scopes.gl_pathc > 0 && sd_bus_open_system(&bus) >= 0)
		lift_limits(&inventory, bus);
	state_for_each(STATE_PROTECTED, release_protection, &inventory);
	state_for_each(STATE_JOBS, drop_record_if_stale, &inventory);

	inventory.gpu_count = gpu_discover(&gpu_system_roots, &inventory.gpus);
	if (inventory.gpu_count >= 0)
		state_for_each(STATE_PRIORITIES, release_priority, &inventory);
	for (int i = 0; i < inventory.gpu_count; i++)
		for (enum gpu_timeout kind = 0; kind < GPU_TIMEOUT_COUNT; kind++)
			timeouts_apply(&inventory.gpus[i], kind, 0);
	free(inventory.gpus);
	globfree(&inventory.scopes);
}
