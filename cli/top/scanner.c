#include "cli/top/scanner.h"

#include "drm/proc.h"
#include "lib/bus/request.h"
#include "lib/process/identity.h"

#include <sys/mman.h>

/* What a round may spend on processes that are not new. */
#define TURN_NS (2 * NS_PER_MS)

struct round {
	const struct snapshot_gpus *gpus;
	struct snapshot *snapshot;
	ino_t pages[SNAPSHOT_JOBS]; /* of each job; 0 for none */
	size_t client_count;
	struct scanner_client clients[SNAPSHOT_JOBS];
};

static pid_t read_newest_pid(void)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/loadavg", "re");
	char line[128];

	return file && fgets(line, sizeof(line), file) ? (pid_t)strtol(strrchr(line, ' ') ?: "", NULL, 10)
						       : 0;
}

/* Pids wrap round. */
static bool is_between(pid_t pid, pid_t after, pid_t last)
{
	return after <= last ? pid > after && pid <= last : pid > after || pid <= last;
}

static int compare_with_client(const void *pid, const void *client)
{
	return *(const pid_t *)pid - ((const struct scanner_client *)client)->finding.process.pid;
}

/* Returns whether the process is the job's gpunice run. */
static bool read_page(const struct scanner_client *client, struct snapshot_job *job)
{
	struct page *page = NULL;
	struct request request;
	AUTO_CLOSE const int fd = scan_open_page(&client->finding, &page);

	if (fd < 0)
		return false;
	const int32_t share = page->settings.share;
	uint64_t busy_ns = 0;

	request_read(page, &request);
	job->apis = page->apis;
	job->is_managed = page_is_managed(page);
	job->is_paused = page->settings.paused_until_ns > now_ns();
	job->share = MIN(MAX(share, 0), SHARE_FULL);
	(void)FORMAT_INTO(job->priority, "%s", page->settings.low_queues ? "low" : "normal");
	for (unsigned i = 0; i < DEVICES_MAX; i++)
		busy_ns += page->devices[i].busy_ns;
	if (job->is_managed && page->joined > 0)
		job->busy_ns = (int64_t)(busy_ns & INT64_MAX);
	if (page->slices > 0)
		job->longest_slice_ns = page->longest_slice_ns;
	munmap(page, sizeof(*page));
	return request.supervisor == client->own_pid;
}

/* Processes that share a control page are one job. */
static void add_client(struct round *round, const struct scanner_client *client)
{
	const struct finding *finding = &client->finding;
	struct snapshot *snapshot = round->snapshot;
	size_t index = finding->use.page_inode ? 0 : snapshot->job_count;

	while (index < snapshot->job_count && round->pages[index] != finding->use.page_inode)
		index++;
	struct snapshot_job *job = &snapshot->jobs[index];
	if (index == snapshot->job_count) {
		round->pages[snapshot->job_count++] = finding->use.page_inode;
		*job = (struct snapshot_job){
			.share = SHARE_FULL,
			.busy_ns = SNAPSHOT_UNKNOWN,
			.busy_percent = SNAPSHOT_UNKNOWN,
			.longest_slice_ns = SNAPSHOT_UNKNOWN,
		};
	}
	const bool is_supervisor = finding->use.page_inode && read_page(client, job);
	if (job->pid == 0 || (!is_supervisor && job->process_count == 0)) {
		job->pid = finding->process.pid;
		memcpy(job->name, finding->process.name, sizeof(job->name));
		memcpy(job->user, client->user, sizeof(job->user));
	}
	if (is_supervisor)
		job->supervisor = finding->process.pid;
	else if (job->process_count < SNAPSHOT_JOB_PROCESSES)
		job->processes[job->process_count++] = finding->process.pid;
	for (size_t i = 0; i < round->gpus->count; i++)
		if (use_includes(&finding->use, &round->gpus->items[i]))
			job->gpus |= 1u << i;
}

/* False if the process is no client. */
static bool examine(pid_t pid, struct scanner_client *ret)
{
	__attribute__((cleanup(identity_clear))) struct identity identity = { 0 };

	if (!scan_process(pid, &ret->finding) || use_is_none(&ret->finding.use) ||
	    !identity_read(pid, &identity))
		return false;
	ret->own_pid = identity.pids[identity.own_level];
	if (identity.user)
		(void)FORMAT_INTO(ret->user, "%s", identity.user);
	else
		(void)FORMAT_INTO(ret->user, "%u", identity.uid);
	return true;
}

/* False if it was no client in the last round, or has ended. */
static bool recall(const struct scanner *scanner, pid_t pid, struct scanner_client *ret)
{
	const struct scanner_client *known =
		bsearch(&pid, scanner->clients, scanner->client_count, sizeof(*known), compare_with_client);

	if (!known)
		return false;
	*ret = *known;
	return process_read(pid, &ret->finding.process) &&
	       ret->finding.process.start_ticks == known->finding.process.start_ticks;
}

void scanner_read(struct scanner *scanner, const struct snapshot_gpus *gpus, struct snapshot *ret)
{
	static struct round round; /* too large to clear each time */
	const pid_t newest = read_newest_pid();
	pid_t *new_after = &scanner->newest[scanner->rounds % SCANNER_NEW_ROUNDS];
	int64_t spent_ns = 0;
	AUTO_END_WALK struct proc_walk walk = proc_walk_processes();

	round.gpus = gpus;
	round.snapshot = ret;
	round.client_count = 0;
	memset(ret, 0, offsetof(struct snapshot, jobs));
	for (size_t i = 0; scanner->rounds == 0 && i < SCANNER_NEW_ROUNDS; i++)
		scanner->newest[i] = newest;

	while (round.client_count < SNAPSHOT_JOBS && proc_walk_next(&walk)) {
		const pid_t pid = walk.number;
		struct scanner_client *client = &round.clients[round.client_count];
		bool is_client;

		if (scanner->rounds == 0 || is_between(pid, *new_after, newest)) {
			is_client = examine(pid, client);
		} else if (pid > scanner->cursor && spent_ns < TURN_NS) {
			const int64_t start_ns = now_ns();

			is_client = examine(pid, client);
			scanner->cursor = pid;
			spent_ns += now_ns() - start_ns;
		} else {
			is_client = recall(scanner, pid, client);
		}
		if (is_client)
			add_client(&round, &round.clients[round.client_count++]);
	}
	if (spent_ns < TURN_NS)
		scanner->cursor = 0;
	scanner->client_count = round.client_count;
	memcpy(scanner->clients, round.clients, round.client_count * sizeof(*round.clients));
	*new_after = newest;
	scanner->rounds++;
	ret->time_ns = now_ns();
}
