#include "service/top/census.h"

#include "service/common/identity.h"
#include "service/common/request.h"
#include "service/daemon/scan.h"

#include <dirent.h>
#include <sys/mman.h>

/* What a round may spend on processes that are neither known nor new. */
#define TURN_NS (2 * NS_PER_MS)

struct round {
	const struct survey_gpus *gpus;
	struct survey *survey;
	ino_t pages[SURVEY_JOBS]; /* of each job; 0 for none */
	size_t client_count;
	pid_t clients[SURVEY_JOBS];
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

static int compare_pids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

/* Returns whether the process is the job's gpunice run. */
static bool read_page(const struct finding *finding, struct survey_job *job)
{
	struct page *page;
	struct request request;
	AUTO_CLOSE const int fd = scan_open_page(finding, &page);

	if (fd < 0)
		return false;
	const int32_t share = page->settings.share;
	uint64_t busy_ns = 0;

	request_read(page, &request);
	job->is_managed = page->settings.managed;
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
	return request.supervisor == finding->process.pid;
}

static void name_job(struct survey_job *job, const struct process *process)
{
	__attribute__((cleanup(identity_clear))) struct identity identity = { 0 };

	job->pid = process->pid;
	(void)FORMAT_INTO(job->name, "%s", process->name);
	if (!identity_read(process->pid, &identity))
		return;
	if (identity.user)
		(void)FORMAT_INTO(job->user, "%s", identity.user);
	else
		(void)FORMAT_INTO(job->user, "%u", identity.uid);
}

/* Processes that share a control page are one job. */
static void add_client(struct round *round, const struct finding *finding)
{
	struct survey *survey = round->survey;
	size_t index = finding->use.page_inode ? 0 : survey->job_count;

	while (index < survey->job_count && round->pages[index] != finding->use.page_inode)
		index++;
	struct survey_job *job = &survey->jobs[index];
	if (index == survey->job_count) {
		round->pages[survey->job_count++] = finding->use.page_inode;
		*job = (struct survey_job){
			.share = SHARE_FULL,
			.busy_ns = SURVEY_UNKNOWN,
			.longest_slice_ns = SURVEY_UNKNOWN,
		};
	}
	round->clients[round->client_count++] = finding->process.pid;

	const bool is_supervisor = finding->use.page_inode && read_page(finding, job);
	if (job->pid == 0 || (!is_supervisor && job->process_count == 0))
		name_job(job, &finding->process);
	if (is_supervisor)
		job->supervisor = finding->process.pid;
	else if (job->process_count < SURVEY_JOB_PROCESSES)
		job->processes[job->process_count++] = finding->process.pid;
	for (size_t i = 0; i < round->gpus->count; i++)
		if (use_includes(&finding->use, &round->gpus->items[i]))
			job->gpus |= 1u << i;
}

static void examine(struct round *round, pid_t pid)
{
	struct finding finding;

	if (round->client_count < SURVEY_JOBS && scan_process(pid, &finding) && !use_is_none(&finding.use))
		add_client(round, &finding);
}

void census_take(struct census *census, const struct survey_gpus *gpus, struct survey *ret)
{
	struct round round = { .gpus = gpus, .survey = ret };
	const pid_t newest = read_newest_pid();
	pid_t *new_after = &census->newest[census->rounds % CENSUS_NEW_ROUNDS];
	int64_t spent_ns = 0;
	DIR *directory = opendir("/proc");

	memset(ret, 0, offsetof(struct survey, jobs));
	for (size_t i = 0; census->rounds == 0 && i < CENSUS_NEW_ROUNDS; i++)
		census->newest[i] = newest;

	/* /proc lists pids in ascending order, which the cursor and the search of the clients rely on. */
	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		const pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid <= 0)
			continue;
		if (census->rounds == 0 || is_between(pid, *new_after, newest) ||
		    bsearch(&pid, census->clients, census->client_count, sizeof(pid), compare_pids)) {
			examine(&round, pid);
		} else if (pid > census->cursor && spent_ns < TURN_NS) {
			const int64_t start_ns = now_ns();

			examine(&round, pid);
			census->cursor = pid;
			spent_ns += now_ns() - start_ns;
		}
	}
	if (directory)
		closedir(directory);
	if (spent_ns < TURN_NS)
		census->cursor = 0;
	census->client_count = round.client_count;
	memcpy(census->clients, round.clients, sizeof(census->clients));
	*new_after = newest;
	census->rounds++;
	ret->time_ns = now_ns();
}
