/* A job's control page. The job can write all of it, so what is read here never concerns another job. */
#include "service/jobs/job_gpu.h"

#include "kernels/control/handover.h"
#include "lib/supervision/ending.h"
#include "lib/supervision/heartbeat.h"
#include "lib/tune/frames.h"
#include "service/jobs/log.h"

#include <sys/mman.h>
#include <sys/stat.h>

/* Well below the 640 ms after which i915 resets a context that does not yield. */
#define HARMLESS_WHOLE_LAUNCH_NS (200 * NS_PER_MS)

/* Nobody can change a memfd's name, so it tells a later service whom a page of root's was made for. */
#define PAGE_NAME_START "gpunice-for-"

static uid_t owner_of_page(int fd)
{
	static const char named[] = "/memfd:" PAGE_NAME_START;
	char link[32], name[64] = "";
	struct stat status;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (fstat(fd, &status) < 0 || readlink(link, name, sizeof(name) - 1) < 0)
		return NO_OWNER;
	return status.st_uid == 0 && strncmp(name, named, strlen(named)) == 0
		       ? strtoul(name + strlen(named), NULL, 10)
		       : status.st_uid;
}

int job_open_page(const struct finding *finding, uid_t owner, struct page **ret_page)
{
	struct page *page;
	const int fd = owner == NO_OWNER ? -EPERM : scan_open_page(finding, &page);

	if (fd < 0)
		return fd;
	if (owner_of_page(fd) != owner) {
		munmap(page, sizeof(*page));
		close(fd);
		return -EPERM;
	}
	*ret_page = page;
	return fd;
}

void job_take_page(struct job *job, struct page *page, int page_fd)
{
	struct stat status = { 0 };

	fstat(page_fd, &status);
	job->page = page;
	job->page_fd = page_fd;
	job->page_inode = status.st_ino;
	/* gpunice run writes the pids that it sees, and may be in a container. */
	job->slot_level = page->request[0] ? UNKNOWN_LEVEL : 0;
}

int job_make_page(struct job *job)
{
	struct page *page;
	char name[32];

	snprintf(name, sizeof(name), PAGE_NAME_START "%u", job->owner);
	const int fd = handover_create_page(name, &page);
	if (fd < 0)
		return fd;
	job_take_page(job, page, fd);
	return 0;
}

static void restore_own_limits(struct page *page)
{
	page_copy_limits(&page->settings, &page->without_service);
	for (unsigned i = 0; i < DEVICES_MAX; i++)
		page->devices[i].slice_ns = 0;
}

void job_close_page(struct job *job)
{
	if (!job->page)
		return;
	/* A forked child that we have not seen may still use it. */
	restore_own_limits(job->page);
	munmap(job->page, sizeof(*job->page));
	close(job->page_fd);
}

static pid_t pid_on_page(const struct job *job, const struct client *client)
{
	return job->slot_level == UNKNOWN_LEVEL ? 0 : client->identity.pids[job->slot_level];
}

unsigned job_find_slot(const struct job *job, const struct client *client)
{
	return slot_find(job->page, pid_on_page(job, client));
}

/* Once for a job, which could otherwise fill the journal. */
static void log_failure(struct job *job, const struct client *client)
{
	for (unsigned i = 0; job->page && !job->has_logged_failure && i < PAGE_KERNELS &&
			     job->page->kernels[i].name_hash != 0;
	     i++) {
		job->has_logged_failure = job->page->kernels[i].failure_reported;
		if (job->has_logged_failure)
			log_event(LOG_WARNING, "launch-failed", ABOUT_PROCESS(&client->process),
				  "has lost a launch of kernel %.*s to a fault or an error of the driver",
				  PAGE_NAME_SIZE, job->page->kernels[i].name);
	}
}

void job_free_slot(struct client *client)
{
	log_failure(client->job, client);
	/* gpunice run may have handed the slot to another already. */
	if (client->slot != NO_SLOT && !client->job->supervisor)
		page_forget_process(client->job->page, client->slot);
}

int job_hand_over_page(struct client *client, int connection)
{
	struct job *job = client->job;

	/* gpunice run hands out the slots of its own page. */
	if (job->supervisor)
		return handover_send(connection, job->page_fd, NO_SLOT);
	/* The same process again has replaced its program. */
	job_free_slot(client);
	client->slot = slot_take(job->page, pid_on_page(job, client) ?: -1);
	return handover_send(connection, job->page_fd, client->slot);
}

void job_release_page(const struct finding *finding)
{
	struct page *page;
	AUTO_CLOSE const int fd = finding->use.page_inode ? scan_open_page(finding, &page) : -1;

	if (fd < 0)
		return;
	if (page->settings.share != page->without_service.share)
		page_forgive_debts(page, now_ns());
	restore_own_limits(page);
	munmap(page, sizeof(*page));
}

static struct slice_facts slice_facts_of(const struct job *job)
{
	return (struct slice_facts){ job->desktop, now_ns() < job->tuned_until_ns ? USER_PRESENT : job->user,
				     job->longest_slice_ns };
}

static void take_if_shorter(const struct job *job, const char *address, struct slice *shortest)
{
	const struct slice_facts facts = slice_facts_of(job);
	const struct slice slice = slice_choose(&job->settings, &facts, address);

	if (shortest->ns == 0 || slice.ns < shortest->ns)
		*shortest = slice;
}

struct slice job_slice(const struct job *job)
{
	const struct job_gpu *job_gpu;
	struct slice shortest = { 0 };
	char address[PCI_ADDRESS_SIZE] = "";

	for (unsigned i = 0; job->page && i < DEVICES_MAX; i++)
		if (job->page->devices[i].first_start_ns != 0)
			take_if_shorter(job,
					memcpy(address, job->page->devices[i].address, sizeof(address) - 1),
					&shortest);
	if (shortest.ns > 0)
		return shortest;
	LIST_FOREACH (job_gpu, &job->gpus, link)
		take_if_shorter(job, job_gpu->device->gpu.name, &shortest);
	if (shortest.ns == 0)
		take_if_shorter(job, "", &shortest);
	return shortest;
}

/* Returns whether the job needs another. gpunice run keeps the heartbeat of its own job. */
static bool beat(struct job *job, int64_t now)
{
	const bool halted = job->paused || job->scope.frozen || job_is_held(job);
	const bool paced = !job->supervisor && job->yield.share < SHARE_FULL;
	const bool watched = job_is_touched(job);
	const struct slice_facts facts = slice_facts_of(job);

	if (!job->page)
		return false;
	heartbeat_renew_leases(job->page, (struct leases){ halted, watched, job->scope.frozen }, now);
	slices_write(job->page, &job->settings, &facts);
	if (watched)
		log_failure(job, job_leader(job));
	if (paced)
		heartbeat_send(job->page, now);
	if (watched)
		RUN_HOOKS(job->manager, beat, job, now);
	return halted || paced || job_follows_display(job);
}

void jobs_beat(void *data)
{
	struct manager *manager = data;
	const int64_t now = now_ns();
	struct job *job;

	LIST_FOREACH (job, &manager->jobs, link)
		if (beat(job, now))
			timer_set_by(&manager->heartbeat, now + HEARTBEAT_NS);
}

void job_write_page(struct job *job)
{
	const int64_t *values = job->settings.values;
	const int64_t now = now_ns();

	if (!job->page)
		return;
	struct page_settings *page = &job->page->settings;
	const int old_share = page->share;
	const bool low = settings_are_low(&job->settings);
	const bool sliced = job->supervisor || low || values[SETTING_SHARE] < SHARE_FULL ||
			    yield_applies(&job->settings) || settings_has(&job->settings, SETTING_TIME_SLICE);

	settings_write_page(&job->settings, job->yield.share, page);
	page->turn_table = job->manager->turn_table;
	if (job_has_been_compositor(job) || (!low && settings_has(&job->settings, SETTING_PRIORITY)))
		job->page->protection = PROTECTION_EXEMPT;
	page->sliceable = sliced;
	page->managed = sliced || job->paused || values[SETTING_HANG_TIMEOUT] > 0 ||
			settings_has(&job->settings, SETTING_RECOVERY);
	page->rules_due_until_ns =
		job->user_rules_asked_ns ? job->user_rules_asked_ns + OWN_RULES_PATIENCE_NS : 0;
	if (old_share != job->yield.share && yield_applies(&job->settings))
		yield_reprice_page(job->page, old_share, job->yield.share, job_slice(job).ns, now);
	else if (old_share != job->yield.share)
		page_forgive_debts(job->page, now);
	if (beat(job, now))
		timer_set_by(&job->manager->heartbeat, now + HEARTBEAT_NS);
}

void job_hold_until(struct job *job, int64_t until_ns)
{
	job->page->settings.held_until_ns = until_ns;
}

void job_write_ending(const struct client *client, enum ending ending)
{
	if (client->job->page)
		ending_declare(client->job->page, client->slot, ending);
}

bool job_follows_display(const struct job *job)
{
	return job->page && (job_is_touched(job) || job->page->protection == PROTECTION_ON);
}

bool job_is_managed(const struct job *job)
{
	return job->page && page_is_managed(job->page);
}

bool job_has_hold_lease(const struct job *job)
{
	return job->page && now_ns() < job->page->settings.held_until_ns;
}

bool job_has_layer(const struct job *job)
{
	return job->page && job->page->apis != 0;
}

uint32_t job_apis(const struct job *job)
{
	return job->page ? job->page->apis : 0;
}

bool job_is_paced_whole(const struct job *job)
{
	const uint32_t apis = job->page ? job->page->apis : 0;

	return apis != 0 && (apis & ~(1U << API_CUDA | 1U << API_HIP)) == 0;
}

bool job_was_built_for_slices(const struct job *job)
{
	return job_has_layer(job) && !job_is_paced_whole(job) && job->page->joined_unsliceable == 0;
}

bool job_is_sliced(const struct job *job)
{
	if (!job_was_built_for_slices(job) || job_escapes_layer(job) || job_layer_busy_ns(job) == 0)
		return false;
	for (unsigned i = 0; i < PAGE_KERNELS && job->page->kernels[i].name_hash != 0; i++)
		if (job->page->kernels[i].longest_whole_ns > HARMLESS_WHOLE_LAUNCH_NS)
			return false;
	return job_layer_running_ns(job, now_ns()) <= HARMLESS_WHOLE_LAUNCH_NS;
}

int64_t job_layer_busy_ns(const struct job *job)
{
	uint64_t sum_ns = 0;

	for (unsigned i = 0; job->page && i < DEVICES_MAX; i++)
		sum_ns += job->page->devices[i].busy_ns;
	return (int64_t)(sum_ns & INT64_MAX);
}

int64_t job_layer_running_ns(const struct job *job, int64_t now_ns)
{
	int64_t oldest_ns = now_ns;

	for (unsigned slot = 0; job->page && slot < slots_used(job->page); slot++) {
		const int64_t since_ns = job->page->processes[slot].running_since_ns;

		if (since_ns > 0)
			oldest_ns = MIN(oldest_ns, since_ns);
	}
	return now_ns - oldest_ns;
}

int64_t job_longest_slice_ns(const struct job *job)
{
	return job->page && job->page->slices > 0 ? job->page->longest_slice_ns : -1;
}

unsigned job_failed_kernels(const struct job *job)
{
	unsigned count = 0;

	for (unsigned i = 0; job->page && i < PAGE_KERNELS && job->page->kernels[i].name_hash != 0; i++)
		count += job->page->kernels[i].failure_reported != 0;
	return count;
}

unsigned job_task_limit(const struct job *job)
{
	const struct slice slice = job_slice(job);

	if (!job->page || slice.refresh_hz == 0)
		return 0;
	if (job_escapes_layer(job))
		return 1;
	/* Whoever sets a longer slice has accepted a longer wait. */
	return frames_task_limit(
		job->page, MAX(slice_ns_at_rate(slice.refresh_hz), job->settings.values[SETTING_TIME_SLICE]));
}

uint64_t job_finished_items(const struct job *job, uint64_t by_device[DEVICES_MAX])
{
	uint64_t sum = 0;

	for (unsigned i = 0; job->page && i < DEVICES_MAX; i++) {
		const uint64_t items = job->page->devices[i].finished_items;

		sum += items;
		if (by_device)
			by_device[job->page->devices[i].index % DEVICES_MAX] += items;
	}
	return sum;
}

const struct page_process *client_work(const struct client *client)
{
	return client->slot == NO_SLOT ? NULL : &client->job->page->processes[client->slot];
}

const struct client *job_find_timed_out(const struct job *job)
{
	const struct client *client;

	if (!job->supervisor || job->page->ending != ENDING_HANG_TIMEOUT)
		return NULL;
	TAILQ_FOREACH (client, &job->clients, job_link)
		if (client->slot != NO_SLOT && client->slot == job->page->ending_slot)
			break;
	return client;
}
