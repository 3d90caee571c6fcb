#include "cli/tune/tasks.h"

#include "kernels/icd/devices.h"

#define PROCESS_NAME_LENGTH 15

/* BOINC's programs have long names, and another user sees only as much of them as the kernel keeps. */
static bool is_named(const json_object *process, const char *name)
{
	const char *path = json_get_text(process, "executable");
	const char *short_name = json_get_text(process, "name") ?: "";

	if (!path)
		return strncmp(short_name, basename(name), PROCESS_NAME_LENGTH) == 0;
	return strcmp(short_name, name) == 0 || strcmp(path, name) == 0 || strcmp(basename(path), name) == 0;
}

static bool has_share(const json_object *job)
{
	const json_object *share =
		json_object_object_get(job, "share")
			?: json_object_object_get(json_object_object_get(job, "settings"), "Share");

	return share && strcmp(json_get_text(share, "value") ?: "", "100%") != 0;
}

/* False if the job has no process of that name. */
static bool read_task(const struct task_list *list, const json_object *job, struct tuned_task *ret)
{
	const json_object *processes = json_object_object_get(job, "processes");
	const json_object *work = json_object_object_get(job, "finished_work");
	bool named = false;

	for (size_t i = 0; i < json_length(processes); i++)
		named |= is_named(json_object_array_get_idx(processes, i), list->name);
	*ret = (struct tuned_task){ .pid = (pid_t)json_get_number(job, "pid"),
				    .device = NO_DEVICE,
				    .held = json_get_flag(job, "held_in_turn"),
				    .task_limit = json_get_number(job, "task_limit"),
				    .has_share = has_share(job) };
	for (size_t i = 0; named && i < json_length(processes); i++)
		ret->cpu_ns += list->read_cpu_ns(
			(pid_t)json_get_number(json_object_array_get_idx(processes, i), "pid"));
	for (size_t i = 0; i < MIN(json_length(work), DEVICES_MAX); i++) {
		const uint64_t items = json_object_get_uint64(json_object_array_get_idx(work, i));

		if (items > ret->work) {
			ret->work = items;
			ret->device = (int)i;
		}
	}
	return named;
}

bool task_list_takes_part(const struct task_list *list, const struct tuned_task *task)
{
	return task->working && task->device == list->device;
}

static void follow(struct task_list *list, struct tuned_task *task, const struct tuned_task *before,
		   int64_t elapsed_ns)
{
	const bool advanced = task->work > before->work;

	if (!advanced)
		task->quiet_ns = before->quiet_ns + (task->held ? 0 : elapsed_ns);
	task->working = advanced || (before->working && task->quiet_ns < list->patience_ns);
	if (task_list_takes_part(list, task) && !task->held && task->cpu_ns >= before->cpu_ns) {
		list->cpu_ns += task->cpu_ns - before->cpu_ns;
		list->running_ns += elapsed_ns;
	}
}

void task_list_update(struct task_list *list, const json_object *status, int64_t elapsed_ns)
{
	const json_object *jobs = json_object_object_get(status, "jobs");
	const struct task_list before = *list;

	list->count = list->uncounted = 0;
	list->cpu_ns = list->running_ns = 0;
	for (size_t i = 0; i < json_length(jobs) && list->count < SEARCH_JOBS_MAX; i++) {
		const json_object *job = json_object_array_get_idx(jobs, i);
		struct tuned_task *task = &list->tasks[list->count];

		if (!read_task(list, job, task))
			continue;
		if (!json_object_object_get(job, "finished_work")) {
			list->uncounted++;
			continue;
		}
		for (size_t j = 0; j < before.count; j++)
			if (before.tasks[j].pid == task->pid)
				follow(list, task, &before.tasks[j], elapsed_ns);
		list->count++;
	}
}

int task_list_busiest_device(const struct task_list *list)
{
	unsigned counts[DEVICES_MAX] = { 0 };
	int busiest = NO_DEVICE;

	for (const struct tuned_task *task = list->tasks; task < list->tasks + list->count; task++)
		if (task->working && ++counts[task->device] > (busiest == NO_DEVICE ? 0 : counts[busiest]))
			busiest = task->device;
	return busiest;
}

size_t task_list_jobs(const struct task_list *list, struct search_job ret[SEARCH_JOBS_MAX])
{
	size_t count = 0;

	for (const struct tuned_task *task = list->tasks; task < list->tasks + list->count; task++)
		if (task_list_takes_part(list, task))
			ret[count++] =
				(struct search_job){ task->pid, task->work, task->held, task->task_limit };
	return count;
}
