#include "lib/process/cgroup.h"
#include "service/jobs/control.h"
#include "service/jobs/job_gpu.h"

/* Without a scope the answer takes a dozen files, which is too much for each job of a crowd each time. */
const char *job_find_obstacle(struct job *job)
{
	if (job->scope.state != SCOPE_NONE || job_has_been_compositor(job))
		return scope_obstacle(job);
	if (!job->knows_obstacle)
		job->origin_obstacle = scope_obstacle(job);
	job->knows_obstacle = true;
	return job->origin_obstacle;
}

struct situation job_situation(struct job *job)
{
	const struct job_gpu *job_gpu;
	struct situation situation = {
		.has_layer = job_has_layer(job),
		.is_paced_whole = job_is_paced_whole(job),
		.built_for_slices = job_was_built_for_slices(job),
		.bypasses_layer = job_escapes_layer(job),
		.raises_itself = priority_is_left_to_compositor(job),
		.has_scope = job->scope.state == SCOPE_READY,
		.limits_pending = job->scope.setting_limits || job->scope.is_deferred,
		.scope_obstacle = job_find_obstacle(job),
		.limits_failure = *job->scope.failure ? job->scope.failure : NULL,
		.has_dmem = job->settings.values[SETTING_GPU_MEMORY_MAX] &&
			    cgroup_has_gpu_memory(job->manager->dmem_root),
		.dmem_error = job->scope.gpu_memory_error,
	};

	for (enum setting i = 0; situation.has_scope && i < SETTING_COUNT; i++)
		if (scope_controller_of(i) && job->settings.values[i] &&
		    !cgroup_has_controller(CGROUP_ROOT, scope_controller_of(i)))
			situation.missing_controllers |= 1u << i;
	LIST_FOREACH (job_gpu, &job->gpus, link)
		if (situation.gpu_count < ARRAY_SIZE(situation.gpus))
			situation.gpus[situation.gpu_count++] = (struct gpu_situation){
				.backend = job_gpu->device->backend,
				.priority_error = job_gpu->priority_error,
				.usage_error = job_gpu->usage_error,
				.demotion_withheld = priority_is_withheld(job_gpu),
				.hidden_work = job_gpu->hidden_work,
			};
	return situation;
}
