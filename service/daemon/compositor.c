/*
 * The compositor of a GPU that drives a display is the process that holds its current master file. Anyone can
 * become master by opening a card that has none, or by taking a lease, so for a user other than root the file
 * must also be one that the seat's manager handed out: that goes only to the controller of the active
 * session.
 */
#include "service/daemon/cgroup.h"
#include "service/daemon/job.h"
#include "service/daemon/log.h"

#include "drm/process.h"

#include <errno.h>
#include <linux/kcmp.h>
#include <sys/syscall.h>

#define MAX_CANDIDATES 4096
#define NOBODY (-1)
#define GPU_ASLEEP (-2)

struct compositor_data {
	struct gpu gpu;
	struct process seat_managers[SEAT_MANAGERS];
	size_t seat_manager_count, count;
	int found;
	struct candidate {
		struct process process;
		bool is_root; /* and no number cruncher, which also becomes master of a card that has none */
	} candidates[MAX_CANDIDATES];
};

static void prepare(void *owner, void *shared)
{
	const struct device *device = owner;
	const struct discovery *discovery = &device->manager->discovery;
	struct compositor_data *data = shared;
	const struct client *client;

	data->gpu = device->gpu;
	memcpy(data->seat_managers, discovery->seat_managers, sizeof(data->seat_managers));
	data->seat_manager_count = discovery->seat_manager_count;
	data->count = 0;
	LIST_FOREACH (client, &device->manager->clients, link)
		if (use_includes_card(&client->use, &device->gpu) && data->count < MAX_CANDIDATES)
			data->candidates[data->count++] =
				(struct candidate){ client->process,
						    client->identity.uid == 0 &&
							    !client->identity.is_set_user_id &&
							    !client_is_lowered_by_name(client) };
}

static int borrow_master(const struct gpu *gpu, const struct process *process)
{
	AUTO_CLOSE const int pidfd = process_hold(process);

	return pidfd < 0 ? pidfd
			 : gpu_process_borrow_master(&gpu_system_roots,
						     &(struct gpu_process){ process->pid, pidfd }, gpu);
}

static bool was_handed_out(const struct compositor_data *data, int master_fd)
{
	for (size_t i = 0; i < data->seat_manager_count; i++) {
		AUTO_CLOSE const int theirs = borrow_master(&data->gpu, &data->seat_managers[i]);

		if (theirs >= 0 && syscall(SYS_kcmp, getpid(), getpid(), KCMP_FILE, master_fd, theirs) == 0)
			return true;
	}
	return false;
}

static void run(void *shared)
{
	struct compositor_data *data = shared;

	data->found = gpu_is_awake(&data->gpu) ? NOBODY : GPU_ASLEEP;
	if (data->found == GPU_ASLEEP || !gpu_drives_display(&data->gpu))
		return;
	for (size_t i = 0; i < data->count; i++) {
		const struct candidate *candidate = &data->candidates[i];
		AUTO_CLOSE const int fd = borrow_master(&data->gpu, &candidate->process);

		/* Of several, the oldest has passed the file on to the others. */
		if (fd >= 0 && (candidate->is_root || was_handed_out(data, fd)) &&
		    (data->found == NOBODY ||
		     candidate->process.start_ticks < data->candidates[data->found].process.start_ticks))
			data->found = (int)i;
	}
}

static void settle_doubts(struct device *device)
{
	struct client *client;

	LIST_FOREACH (client, &device->manager->clients, link)
		if (client->may_be_compositor && use_includes_card(&client->use, &device->gpu)) {
			client->may_be_compositor = false;
			job_update(client->job);
		}
}

static void finish(void *owner, const void *shared)
{
	struct device *device = owner;
	const struct compositor_data *data = shared;

	if (data && data->found != GPU_ASLEEP) {
		struct client *found =
			data->found == NOBODY
				? NULL
				: client_find(device->manager, data->candidates[data->found].process.pid);

		if (found && found->process.start_ticks != data->candidates[data->found].process.start_ticks)
			found = NULL;
		if (found != device->compositor)
			compositor_set(device, found);
	}
	if (!task_is_pending(&device->compositor_task))
		settle_doubts(device);
}

void compositor_init(struct device *device)
{
	static const struct task_type type = { prepare, run, finish };

	device->compositor_task = (struct task){ .type = &type, .owner = device, .helper = &device->helper };
}

void compositor_look(struct device *device)
{
	const struct client *client;

	LIST_FOREACH (client, &device->manager->clients, link)
		if (use_includes_card(&client->use, &device->gpu)) {
			task_submit(&device->compositor_task);
			return;
		}
	if (device->compositor)
		compositor_set(device, NULL);
}

void compositor_unprotect(const char *dmem_root, const char *gpu_name)
{
	char cgroup[PATH_MAX];

	if (state_read(STATE_PROTECTED, gpu_name, cgroup, sizeof(cgroup)) > 0)
		cgroup_protect_gpu_memory(dmem_root, cgroup, 0);
	state_remove(STATE_PROTECTED, gpu_name);
}

static void protect(struct device *device)
{
	const struct manager *manager = device->manager;
	const int64_t bytes = policy_global(manager->policy, GLOBAL_COMPOSITOR_GPU_MEMORY_LOW)->value;
	AUTO_FREE char *cgroup =
		bytes && device->compositor ? cgroup_of_process(device->compositor->process.pid) : NULL;

	device->protection_error = 0;
	if (cgroup)
		device->protection_error =
			state_write(STATE_PROTECTED, device->gpu.name, cgroup, strlen(cgroup))
				?: cgroup_protect_gpu_memory(manager->dmem_root, cgroup, bytes);
}

void compositor_set(struct device *device, struct client *client)
{
	struct device *other;

	if (client && client != device->compositor) {
		log_event(LOG_INFO, "compositor-found",
			  (struct log_subject){ .process = &client->process, .gpu = device->gpu.name },
			  "is the compositor of GPU %s", device->gpu.name);
		client->has_been_compositor = true;
		/* On another VT it is no master, and a later service could not tell. */
		client->job->began_as_compositor |= client == job_leader(client->job);
		job_save(client->job);
	}
	const bool changed = client != device->compositor;
	device->compositor = client;

	/* Compositors have cgroups above them in common, so lifting one's protection can lift another's. */
	compositor_unprotect(device->manager->dmem_root, device->gpu.name);
	LIST_FOREACH (other, &device->manager->devices, link)
		protect(other);
	/* All of them, since some drivers set any priority only through the compositor's file. */
	if (changed)
		jobs_update(device->manager);
}
