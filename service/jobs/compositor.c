/*
 * The compositor of a GPU that drives a display is the process that holds its current master file. Anyone can
 * become master by opening a card that has none, or by taking a lease, so for a user other than root the file
 * must also be one that the seat's manager handed out: that goes only to the controller of the active
 * session. NVIDIA's X driver needs no master file, so there it is the X server of root or of the active
 * session.
 */
#include "lib/process/cgroup.h"
#include "service/jobs/job.h"
#include "service/jobs/log.h"

#include "drm/nvml.h"
#include "drm/process.h"
#include "drm/subprocess.h"

#include <linux/kcmp.h>
#include <sys/syscall.h>

#define MAX_CANDIDATES 4096
#define NOBODY (-1)
#define GPU_ASLEEP (-2)
/* Asking NVML opens a node, which brings on the next look. That may go on only while an X server is starting.
 */
#define X_SERVER_START_NS (30 * NS_PER_S)
#define DISPLAY_QUESTION_GAP_NS (30 * NS_PER_S)

struct compositor_data {
	struct gpu gpu;
	struct process seat_managers[SEAT_MANAGERS];
	size_t seat_manager_count, count;
	int found, x_server;
	bool had_display, may_ask_nvml;
	struct candidate {
		struct process process;
		bool is_root; /* and no number cruncher, which also becomes master of a card that has none */
	} candidates[MAX_CANDIDATES];
};

static bool is_x_server(const struct device *device, const struct client *client, const struct gpu_use *use)
{
	return device->backend->own_control_node && client->identity.executable_is_trusted &&
	       strcmp(basename(client->identity.executable), "Xorg") == 0 && use_includes(use, &device->gpu);
}

bool compositor_is_candidate(const struct device *device, const struct client *client,
			     const struct gpu_use *use)
{
	return use_includes_card(use, &device->gpu) || is_x_server(device, client, use);
}

static bool is_at_seat(pid_t pid)
{
	AUTO_FREE char *session = NULL, *seat = NULL;

	return sd_pid_get_session(pid, &session) >= 0 && sd_session_get_seat(session, &seat) >= 0 &&
	       sd_session_is_active(session) > 0;
}

/* A display manager starts one as root for each login. A user's second does not displace their first. */
static bool outranks(const struct candidate *a, const struct candidate *b)
{
	if (a->is_root != b->is_root)
		return a->is_root;
	return a->is_root == (a->process.start_ticks > b->process.start_ticks);
}

static void add_candidate(struct compositor_data *data, const struct device *device,
			  const struct client *client)
{
	const struct identity *identity = &client->identity;
	struct candidate *candidate = &data->candidates[data->count];

	candidate->process = client->process;
	candidate->is_root =
		identity->uid == 0 && !identity->is_set_user_id && !client_is_lowered_by_name(client);
	if (is_x_server(device, client, &client->use) &&
	    (candidate->is_root || is_at_seat(client->process.pid)) &&
	    (data->x_server == NOBODY || outranks(candidate, &data->candidates[data->x_server])))
		data->x_server = (int)data->count;
	data->count++;
}

static void prepare(void *owner, void *shared)
{
	struct device *device = owner;
	const struct discovery *discovery = &device->manager->discovery;
	struct compositor_data *data = shared;
	const struct client *client;
	const int64_t now = now_ns();

	data->gpu = device->gpu;
	memcpy(data->seat_managers, discovery->seat_managers, sizeof(data->seat_managers));
	data->seat_manager_count = discovery->seat_manager_count;
	data->count = 0;
	data->x_server = NOBODY;
	LIST_FOREACH (client, &device->manager->clients, link)
		if (compositor_is_candidate(device, client, &client->use) && data->count < MAX_CANDIDATES)
			add_candidate(data, device, client);

	data->had_display = device->compositor;
	data->may_ask_nvml =
		data->x_server != NOBODY &&
		(now - device->display_asked_ns > DISPLAY_QUESTION_GAP_NS ||
		 !process_started_before(&data->candidates[data->x_server].process, now - X_SERVER_START_NS));
	if (data->may_ask_nvml)
		device->display_asked_ns = now;
}

static int borrow_master(const struct gpu *gpu, const struct process *process)
{
	AUTO_CLOSE const int pidfd = process_hold(process);

	return pidfd < 0 ? pidfd
			 : gpu_process_borrow_master(&gpu_system_roots,
						     &(struct gpu_process){ process->pid, pidfd }, gpu);
}

struct check {
	const struct compositor_data *data;
	const struct candidate *candidate;
};

/* Returns 0 if the candidate holds the master file by right. */
static int try_candidate(void *argument)
{
	const struct check *check = argument;
	const struct compositor_data *data = check->data;
	const int fd = borrow_master(&data->gpu, &check->candidate->process);

	if (fd < 0 || check->candidate->is_root)
		return MIN(fd, 0);
	for (size_t i = 0; i < data->seat_manager_count; i++) {
		const int theirs = borrow_master(&data->gpu, &data->seat_managers[i]);

		if (theirs >= 0 && syscall(SYS_kcmp, getpid(), getpid(), KCMP_FILE, fd, theirs) == 0)
			return 0;
	}
	return -EPERM;
}

/* Of several, the oldest has passed the file on to the others. */
static int find_master(const struct compositor_data *data)
{
	int found = NOBODY;

	for (size_t i = 0; i < data->count; i++) {
		const struct candidate *candidate = &data->candidates[i];

		if ((found == NOBODY ||
		     candidate->process.start_ticks < data->candidates[found].process.start_ticks) &&
		    gpu_run_in_subprocess(try_candidate, &(struct check){ data, candidate }) == 0)
			found = (int)i;
	}
	return found;
}

static void run(void *shared)
{
	struct compositor_data *data = shared;

	data->found = GPU_ASLEEP;
	if (!gpu_is_awake(&data->gpu))
		return;
	const bool has_monitor = gpu_drives_display(&data->gpu);

	data->found = has_monitor ? find_master(data) : NOBODY;
	/* Without modesetting, NVIDIA's card has no connectors. */
	if (data->found == NOBODY && data->x_server != NOBODY &&
	    (has_monitor || data->had_display || (data->may_ask_nvml && nvml_drives_display(&data->gpu))))
		data->found = data->x_server;
}

static void dismiss_candidates(struct device *device)
{
	struct client *client;

	LIST_FOREACH (client, &device->manager->clients, link)
		if (client->may_be_compositor && compositor_is_candidate(device, client, &client->use)) {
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
		dismiss_candidates(device);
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
		if (compositor_is_candidate(device, client, &client->use)) {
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
