#include "lib/policy/hours.h"
#include "service/queue/private.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

struct spool_path spool_path_of(const struct run *run)
{
	struct spool_path path;

	snprintf(path.text, sizeof(path.text), "%s/%s", run->queue->spool_directory, basename(run->cgroup));
	return path;
}

static bool write_entries(FILE *file, const struct run *run)
{
	const struct attempt *attempt = &run->attempt;
	AUTO_QUERY struct query query =
		QUERY(&run->queue->store,
		      "SELECT data, array IS NOT NULL, resets_caused FROM parts JOIN entries USING (job)"
		      " JOIN jobs ON id = job WHERE (job, part) = (?1, ?2)",
		      attempt->job, attempt->part);
	size_t size;

	if (!query_next(&query))
		return false;
	const void *entries = query_bytes(&query, 0, &size);
	fwrite(&(struct spool_progress){ .state = SPOOL_WRITTEN }, sizeof(struct spool_progress), 1, file);
	fwrite(entries, size, 1, file);
	fprintf(file, ENTRY_JOB "%" PRId64 "%c" ENTRY_ATTEMPT "%" PRId64 "%c", attempt->job, 0,
		attempt->number, 0);
	fprintf(file, ENTRY_GPU "%s%c" ENTRY_RESETS "%" PRId64 "%c", run->gpu, 0, query_number(&query, 2), 0);
	if (query_number(&query, 1))
		fprintf(file, ENTRY_PART "%" PRId64 "%c", attempt->part, 0);
	return true;
}

int spool_write(const struct run *run)
{
	mkdir(run->queue->spool_directory, 0700);
	AUTO_FCLOSE FILE *file = fopen(spool_path_of(run).text, "w+e");
	if (!file)
		return -errno;

	store_begin(&run->queue->store);
	const bool found = write_entries(file, run);
	if (!queue_commit(run->queue) || !found)
		return -EIO;
	if (fflush(file) != 0 || ferror(file))
		return -ENOSPC;
	const int fd = fcntl(fileno(file), F_DUPFD_CLOEXEC, 0);
	return fd < 0 ? -errno : fd;
}

struct spool_progress spool_read_progress(const struct run *run)
{
	AUTO_CLOSE const int fd = open(spool_path_of(run).text, O_RDONLY | O_CLOEXEC);
	const bool was_never_written = fd >= 0 || errno == ENOENT;
	struct spool_progress progress;

	if (fd >= 0 && read(fd, &progress, sizeof(progress)) == sizeof(progress))
		return progress;
	return (struct spool_progress){ .state = was_never_written ? SPOOL_WRITTEN : SPOOL_STARTED };
}

void spool_show_pause(struct run *run)
{
	const struct job *job = run_job(run);
	/* Not by the cause of its share, as an idle or a hot job may be that slow already. */
	const int64_t hours = job ? job->settings.values[SETTING_HOURS] : 0;
	const bool is_kept_waiting =
		(hours && !hours_include(hours, current_minute_of_day())) || (job && job_is_held(job));

	if (!run->hold_set && !is_kept_waiting) {
		close_indirect(&run->pause_lock);
		run->pause_lock = -1;
	} else if (run->pause_lock < 0) {
		run->pause_lock = open(spool_path_of(run).text, O_RDWR | O_CLOEXEC);
		fcntl(run->pause_lock, F_SETLK, &(struct flock){ .l_type = F_WRLCK });
	}
}

void spool_remove_stale(const struct queue *queue)
{
	DIR *directory = opendir(queue->spool_directory);
	const struct run *run;

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		LIST_FOREACH (run, &queue->runs, link)
			if (strcmp(basename(run->cgroup), entry->d_name) == 0)
				break;
		if (!run)
			unlinkat(dirfd(directory), entry->d_name, 0);
	}
	closedir(directory);
}
