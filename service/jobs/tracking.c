#include "service/jobs/tracking.h"

#include "lib/process/cgroup.h"
#include "service/jobs/log.h"
#include "service/jobs/user_rules.h"

#include <fnmatch.h>
#include <sys/mman.h>

/* Each costs the service descriptors and memory. */
#define CLIENTS_PER_USER 1024
#define LINK_REST_NS NS_PER_S

static void destroy(struct client *client)
{
	sd_event_source_disable_unref(client->exit);
	identity_clear(&client->identity);
	free(client);
}

static void drop(struct client *client)
{
	struct device *device;

	LIST_FOREACH (device, &client->job->manager->devices, link)
		if (device->compositor == client)
			compositor_set(device, NULL);
	if (client->priority_changed)
		state_remove(STATE_PRIORITIES, state_name_of(&client->process).text);
	LIST_REMOVE(client, link);
	job_remove_client(client);
	destroy(client);
}

static int on_end(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct client *client = data;

	(void)source, (void)fd, (void)events;
	/* A program that goes into the background leaves its files to a child, which opens nothing. */
	if (client->use.descriptors > 0)
		discovery_request(client->job->manager);
	drop(client);
	return 0;
}

static bool has_room_for(const struct manager *manager, const struct client *newcomer)
{
	static int64_t quiet_until_ns;
	const struct client *client;
	unsigned count = 0;

	LIST_FOREACH (client, &manager->clients, link)
		count += client->identity.uid == newcomer->identity.uid;
	if (count >= CLIENTS_PER_USER && now_ns() > quiet_until_ns) {
		quiet_until_ns = now_ns() + 600 * NS_PER_S;
		log_event(LOG_WARNING, "too-many-clients", ABOUT_PROCESS(&newcomer->process),
			  "is left alone, since user %u has %d GPU clients already", newcomer->identity.uid,
			  CLIENTS_PER_USER);
	}
	return count < CLIENTS_PER_USER;
}

static bool note_if_seat_manager(struct discovery *discovery, const struct client *client)
{
	if (!identity_manages_seats(&client->identity, client->process.pid))
		return false;
	for (size_t i = 0; i < discovery->seat_manager_count; i++)
		if (discovery->seat_managers[i].pid == client->process.pid)
			return true;
	if (discovery->seat_manager_count < SEAT_MANAGERS)
		discovery->seat_managers[discovery->seat_manager_count++] = client->process;
	return true;
}

static struct client *create(struct manager *manager, const struct process *process)
{
	struct client *client = malloc(sizeof(*client));

	if (!client)
		return NULL;
	*client = (struct client){ .process = *process, .slot = NO_SLOT };

	/* Held after the reading, which is thereby known to be of this process. */
	const bool wanted = identity_read(process->pid, &client->identity) &&
			    !note_if_seat_manager(&manager->discovery, client) &&
			    has_room_for(manager, client);
	const int pidfd = wanted ? process_hold(process) : -1;
	if (pidfd < 0 || sd_event_add_io(manager->event, &client->exit, pidfd, EPOLLIN, on_end, client) < 0) {
		close_indirect(&pidfd);
		destroy(client);
		return NULL;
	}
	sd_event_source_set_io_fd_own(client->exit, true);
	client->priority_changed = state_exists(STATE_PRIORITIES, state_name_of(process).text);
	return client;
}

static struct job *job_with_page(const struct manager *manager, ino_t inode)
{
	struct job *job;

	LIST_FOREACH (job, &manager->jobs, link)
		if (job->page && job->page_inode == inode)
			return job;
	return NULL;
}

static struct job *job_of_nearest_supervisor(const struct manager *manager, struct process process)
{
	while (process.parent > 1) {
		const struct client *parent = client_find(manager, process.parent);

		if (parent && parent->job->supervisor == parent)
			return parent->job;
		if (!process_read(process.parent, &process))
			break;
	}
	return NULL;
}

static struct job *job_of_group(const struct manager *manager, const struct client *client)
{
	const uint64_t group = allocation_read(client->process.pid).group;
	struct job *job;

	LIST_FOREACH (job, &manager->jobs, link)
		if (group && job->allocation.group == group && job_is_of_same_user(job, client) &&
		    !job->supervisor && !job_has_been_compositor(job))
			return job;
	return NULL;
}

/*
 * A process belongs with those whose page, supervisor, group or scope it shares, if they are of the same
 * user. A scope alone does not bind one that has other rules.
 */
static struct job *find_job(const struct manager *manager, const struct client *client, ino_t page_inode)
{
	AUTO_FREE char *cgroup = cgroup_of_process(client->process.pid);
	struct job *job =
		job_with_page(manager, page_inode) ?: job_of_nearest_supervisor(manager, client->process);

	job = job ?: job_of_group(manager, client);
	if (!job && cgroup && (job = scope_find_job(manager, cgroup)) && !job_suits(job, client))
		return NULL;
	return job && job_is_of_same_user(job, client) ? job : NULL;
}

/* Returns the request of gpunice run, to be freed, if the client is the one that wrote it. */
static struct request *own_request(const struct client *client, const struct page *page)
{
	/* Anyone can leave a page with another user's process, and would then speak in that user's name. */
	const bool is_gpunice = fnmatch("*/gpunice", client->identity.executable ?: "", 0) == 0;
	struct request *request = page && is_gpunice ? malloc(sizeof(*request)) : NULL;

	if (!request)
		return NULL;
	request_read(page, request);
	if (request->supervisor == client->identity.pids[client->identity.own_level])
		return request;
	free(request);
	return NULL;
}

/* Puts a client into a job, unless it has one, and gives that job a page that the client brings along. */
static bool place(struct manager *manager, struct client *client, const struct finding *finding)
{
	struct job *holder = job_with_page(manager, finding->use.page_inode);
	struct page *page = holder ? holder->page : NULL;
	const int page_fd = finding->use.page_inode && !holder
				    ? job_open_page(finding, client->identity.owner, &page)
				    : -1;
	struct request *request = client->job ? NULL : own_request(client, page);
	struct job *job = client->job;

	if (!job && (holder || !request))
		job = find_job(manager, client, finding->use.page_inode);
	if (!job)
		job = job_new(manager, client);
	if (job && !client->job) {
		LIST_INSERT_HEAD(&manager->clients, client, link);
		job_add_client(job, client);
	}
	if (page_fd >= 0 && job && !job->page) {
		job_take_page(job, page, page_fd);
	} else if (page_fd >= 0) {
		munmap(page, sizeof(*page));
		close(page_fd);
	}
	if (job && request && job->page == page && !job->supervisor) {
		job->supervisor = client;
		job->request = request;
		job->slot_level = (int)client->identity.own_level;
	} else {
		free(request);
	}
	if (job && job->page && client->slot == NO_SLOT)
		client->slot = job_find_slot(job, client);
	return job;
}

/* They are part of the job from the start, whether or not they use a GPU. */
static void notice_children(struct manager *manager, pid_t pid, int64_t seen_ns)
{
	char name[64], text[4096] = "";
	struct finding child;

	snprintf(name, sizeof(name), "task/%d/children", pid);
	AUTO_FCLOSE FILE *file = process_open(pid, name);
	if (!file || !fgets(text, sizeof(text), file))
		return;
	for (char *rest = text; (pid = (pid_t)strtol(rest, &rest, 10)) > 0;)
		if (!client_find(manager, pid) && scan_process(pid, &child))
			client_notice(manager, &child, seen_ns);
}

static bool is_new_candidate(const struct manager *manager, const struct client *client,
			     const struct gpu_use *use)
{
	const struct device *device;

	LIST_FOREACH (device, &manager->devices, link)
		if (compositor_is_candidate(device, client, use) &&
		    !compositor_is_candidate(device, client, &client->use))
			return true;
	return false;
}

static bool is_same_process(const struct client *client, const struct finding *finding)
{
	return client->process.start_ticks == finding->process.start_ticks;
}

/* What one user asked for must not hold another's process, nor one program's rules the next program. */
static bool must_leave_job(const struct client *client, bool refreshed)
{
	const struct job *job = client->job;

	return !job_is_of_same_user(job, client) ||
	       (refreshed && client != job_leader(job) && client->slot == NO_SLOT && !job_suits(job, client));
}

/* For a new program, as an upgrade can change a rule's symbolic link at any time. */
static void follow_links(struct manager *manager)
{
	if (now_ns() < manager->links_rest_until_ns)
		return;
	policy_follow_links(manager->policy);
	manager->links_rest_until_ns = now_ns() + LINK_REST_NS;
}

struct client *client_notice(struct manager *manager, const struct finding *finding, int64_t seen_ns)
{
	struct client *client = client_find(manager, finding->process.pid);

	if (client && client->seen_ns > seen_ns)
		return client; /* we know better than a scan that started earlier */
	const bool refreshed = client && client_refresh(client);
	const bool priority_changed = client && client->priority_changed && is_same_process(client, finding);
	if (client && (!is_same_process(client, finding) || must_leave_job(client, refreshed))) {
		drop(client);
		client = NULL;
	}
	const bool is_new = !client;
	if (is_new && !(client = create(manager, &finding->process)))
		return NULL;
	client->seen_ns = seen_ns;
	if (is_new && priority_changed)
		client->priority_changed =
			state_write(STATE_PRIORITIES, state_name_of(&client->process).text, "", 0) == 0;
	if (!is_new && !refreshed && use_equals(&client->use, &finding->use))
		return client;

	follow_links(manager);
	if (!place(manager, client, finding)) {
		destroy(client);
		return NULL;
	}
	if (is_new_candidate(manager, client, &finding->use)) {
		client->may_be_compositor = true;
		discovery_request(manager);
	}
	client->use = finding->use;
	if (is_new)
		user_rules_request(client);
	if (is_new && client->job->supervisor == client)
		notice_children(manager, client->process.pid, seen_ns);
	job_update(client->job);
	return client;
}

struct client *client_find_fresh(struct manager *manager, pid_t pid)
{
	struct finding finding;

	return client_find(manager, pid) && scan_process(pid, &finding)
		       ? client_notice(manager, &finding, now_ns())
		       : NULL;
}

void clients_drop_unseen(struct manager *manager, int64_t scan_started_ns)
{
	for (struct client *client = LIST_FIRST(&manager->clients), *next; client; client = next) {
		next = LIST_NEXT(client, link);
		if (client->seen_ns >= scan_started_ns)
			continue;

		/*
		 * A program may open its GPU only now and then, and keeps in between what it has been given.
		 */
		if (!job_is_touched(client->job) && !client->job->page && !client->priority_changed) {
			drop(client);
		} else if (client_refresh(client) || !use_is_none(&client->use)) {
			client->use = (struct gpu_use){ 0 };
			client->may_be_compositor = false;
			job_update(client->job);
		}
	}
}
