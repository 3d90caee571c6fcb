#include "service/jobs/job_gpu.h"

struct job_gpu *job_gpu_get(struct job *job, struct device *device)
{
	const struct manager *manager = job->manager;
	struct job_gpu *job_gpu;

	LIST_FOREACH (job_gpu, &job->gpus, link)
		if (job_gpu->device == device)
			return job_gpu;
	if (!(job_gpu = calloc(1, sizeof(*job_gpu))))
		return NULL;
	if (!parts_allocate(manager->hooks, PART_OF_JOB_GPU, job_gpu->parts)) {
		parts_free(manager->hooks, PART_OF_JOB_GPU, job_gpu->parts);
		free(job_gpu);
		return NULL;
	}
	job_gpu->job = job;
	job_gpu->device = device;
	priority_init(job_gpu);
	pacing_init(job_gpu);
	RUN_HOOKS(manager, job_gpu_added, job_gpu);
	LIST_INSERT_HEAD(&job->gpus, job_gpu, link);
	return job_gpu;
}

void job_gpu_free(struct job_gpu *job_gpu)
{
	const struct manager *manager = job_gpu->job->manager;

	task_cancel(&job_gpu->priority_task);
	task_cancel(&job_gpu->usage_task);
	timer_stop(&job_gpu->priority_timer);
	timer_stop(&job_gpu->usage_timer);
	RUN_HOOKS(manager, job_gpu_removed, job_gpu);
	parts_free(manager->hooks, PART_OF_JOB_GPU, job_gpu->parts);
	gpu_clients_clear(&job_gpu->readings);
	LIST_REMOVE(job_gpu, link);
	free(job_gpu);
}
