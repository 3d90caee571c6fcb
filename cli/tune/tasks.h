/* The tasks that gpunice tune measures, followed through the service's status. */
#pragma once

#include "lib/text/json.h"
#include "lib/tune/search.h"

#define NO_DEVICE (-1)

struct task_list {
	const char *name;
	int device;	     /* an index into struct device_list, or NO_DEVICE until it is chosen */
	int64_t patience_ns; /* a task that is free to work and does not for this long is left out */
	int64_t (*read_cpu_ns)(pid_t pid);

	struct tuned_task {
		pid_t pid;
		int device; /* the one that it has done most on */
		uint64_t work;
		unsigned task_limit;
		int64_t cpu_ns, quiet_ns;
		bool held, has_share;
		bool working; /* not starting up, suspended or paused */
	} tasks[SEARCH_JOBS_MAX];
	size_t count;
	size_t uncounted; /* jobs of that name whose work the layer does not count */

	/* Since the update before, of the tasks that take part and were not held. */
	int64_t cpu_ns, running_ns;
};

void task_list_update(struct task_list *list, const json_object *status, int64_t elapsed_ns);

/* The device that most tasks work on, or NO_DEVICE. */
int task_list_busiest_device(const struct task_list *list);

bool task_list_takes_part(const struct task_list *list, const struct tuned_task *task);

/* Lists the tasks that take part, and returns their count. */
size_t task_list_jobs(const struct task_list *list, struct search_job ret[SEARCH_JOBS_MAX]);
