/* gpunice log. The files are the user's own, so they are read without the service. */
#include "cli/commands.h"
#include "cli/job_ids.h"
#include "lib/queue/client.h"
#include "lib/text/message.h"

#include <fcntl.h>
#include <sys/stat.h>

struct reader {
	uid_t uid;
	int64_t id;
	size_t count;
	struct part_log {
		int64_t part;
		off_t offset;
	} logs[PARTS_PER_JOB];
	const struct part_log *last; /* that was printed from */
	bool is_in_line, has_failed;
};

static void copy_new_output(struct reader *reader, struct part_log *log, int fd)
{
	char buffer[65536];

	for (ssize_t size; !ferror(stdout) && (size = pread(fd, buffer, sizeof(buffer), log->offset)) > 0;
	     log->offset += size) {
		if (reader->count > 1 && reader->last != log)
			printf("%s==> part %" PRId64 " <==\n", reader->is_in_line ? "\n" : "", log->part);
		reader->last = log;
		reader->is_in_line = buffer[size - 1] != '\n';
		fwrite(buffer, size, 1, stdout);
	}
}

static bool print_new_output(void *data)
{
	struct reader *reader = data;

	for (struct part_log *log = reader->logs; log < reader->logs + reader->count && !reader->has_failed;
	     log++) {
		const struct log_path path = queue_log_path(reader->uid, reader->id, log->part);
		/* root may be reading, and the user can put anything there. */
		AUTO_CLOSE const int fd = open(path.text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
		struct stat status;

		if (fd < 0 && errno == ENOENT)
			continue;
		reader->has_failed = fd < 0 || fstat(fd, &status) < 0;
		if (reader->has_failed)
			say("cannot read %s: %s", path.text, strerror(errno));
		else if (S_ISREG(status.st_mode) && status.st_uid == reader->uid)
			copy_new_output(reader, log, fd);
	}
	if (!reader->has_failed && (fflush(stdout) != 0 || ferror(stdout))) {
		say("cannot write the log: %s", strerror(errno));
		reader->has_failed = true;
	}
	return !reader->has_failed;
}

static void choose_logs(struct reader *reader, const json_object *job, const char *wanted)
{
	static int64_t parts[PARTS_PER_JOB];
	const size_t count = queue_job_parts(job, parts);

	for (size_t i = 0; i < count; i++)
		if (!wanted || ranges_include(wanted, parts[i]))
			reader->logs[reader->count++].part = parts[i];
}

static int print_log(sd_bus **bus, int64_t id, const char *parts, bool follows)
{
	static struct reader reader;
	AUTO_PUT_JSON json_object *job = NULL;
	int status = queue_describe(*bus, id, &job);

	if (status != EXIT_SUCCESS)
		return status;
	reader.id = id;
	reader.uid = json_get_number(job, "uid");
	choose_logs(&reader, job, parts);
	if (!json_get_text(job, "command") || reader.count == 0) {
		say("job %" PRId64 " %s", id,
		    json_get_text(job, "command") ? "has no such part" : "is another user's");
		return EXIT_FAILURE;
	}
	if (follows) {
		status = queue_await(bus, id, print_new_output, &reader, &job);
	} else if (json_get_number(job, "attempts") == 0) {
		say("job %" PRId64 " has not run, so it has no log", id);
		return EXIT_SUCCESS;
	}
	return status == EXIT_SUCCESS && !print_new_output(&reader) ? EXIT_FAILURE : status;
}

int command_log(int argc, char **argv)
{
	static char follow_flag[] = "--follow";
	const char *follows = NULL, *parts = NULL;
	const struct own_option own_options[] = {
		{ "follow", NULL, "or -f: go on printing until the job has finished", &follows },
		{ "parts", "PARTS", "only these parts of an array, as in 7-9", &parts },
		{ 0 },
	};
	const struct command_line line = {
		.usage = "Usage: gpunice log [-f] ID [--parts PARTS]\n"
			 "Print what a queued job has written to its standard output and error.",
		.example = "gpunice log -f 12",
		.own_options = own_options,
	};
	AUTO_CLOSE_BUS sd_bus *bus = NULL;

	for (int i = 1; i < argc; i++)
		if (strcmp(argv[i], "-f") == 0)
			argv[i] = follow_flag;
	AUTO_FREE int64_t *ids = job_ids_read(line, argc, argv);
	const bool is_one = ids[0] && !ids[1];
	if (!is_one)
		say("log takes one job's id, as in: %s", line.example);
	if (!is_one || !job_parts_are_valid(parts))
		return EXIT_USAGE;
	return service_connect(&bus) ?: print_log(&bus, ids[0], parts, follows);
}
