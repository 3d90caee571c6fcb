/* gpunice wait, cancel, retry and clean. */
#include "cli/commands.h"
#include "cli/job_ids.h"
#include "lib/queue/client.h"
#include "lib/queue/outcome.h"
#include "lib/text/message.h"

/* systemd kills a job 10 s after it was told to end. */
#define CANCEL_TIMEOUT_NS (30 * NS_PER_S)

static bool is_unreported(const json_object *job)
{
	return queue_job_state(job) != PART_DONE && !json_get_flag(job, "reported");
}

static int wait_for_all(sd_bus **bus)
{
	AUTO_PUT_JSON json_object *queue = NULL;
	const int status = queue_list(*bus, &queue);
	const json_object *jobs = status == EXIT_SUCCESS ? json_object_object_get(queue, "jobs") : NULL;
	int highest = status;

	for (size_t i = 0; i < json_length(jobs); i++) {
		const json_object *job = json_object_array_get_idx(jobs, i);

		if (queue_job_is_own(job) && is_unreported(job)) {
			const int own = queue_wait(bus, json_get_number(job, "id"));

			highest = MAX(highest, own);
		}
	}
	return highest;
}

int command_wait(int argc, char **argv)
{
	const struct command_line line = {
		.usage =
			"Usage: gpunice wait [ID]...\n"
			"Wait until queued jobs have finished; with no ID, all of yours that no wait has reported.\n"
			"The exit status is the highest of theirs, and 1 for one that did not run to its end.",
		.example = "gpunice wait 12",
	};
	AUTO_FREE int64_t *ids = job_ids_read(line, argc, argv);
	AUTO_CLOSE_BUS sd_bus *bus = NULL;
	int status = service_connect(&bus);

	if (status || !*ids)
		return status ?: wait_for_all(&bus);
	/* So that a mistyped id is refused before hours of waiting for the others. */
	for (size_t i = 0; ids[i]; i++) {
		AUTO_PUT_JSON json_object *job = NULL;

		if ((status = queue_describe(bus, ids[i], &job)))
			return status;
	}
	for (size_t i = 0; ids[i]; i++) {
		const int own = queue_wait(&bus, ids[i]);

		status = MAX(status, own);
	}
	return status;
}

static bool is_before(void *deadline_ns)
{
	if (now_ns() < *(const int64_t *)deadline_ns)
		return true;
	say("a cancelled job has not ended; it may be stuck in the GPU's driver");
	return false;
}

static int await_cancelled(sd_bus **bus, int64_t id)
{
	AUTO_PUT_JSON json_object *job = NULL;

	return queue_await(bus, id, is_before, &(int64_t){ now_ns() + CANCEL_TIMEOUT_NS }, &job);
}

static int control(struct command_line line, int argc, char **argv, const char *method)
{
	const char *parts = NULL;
	const struct own_option own_options[] = {
		{ "parts", "PARTS", "only these parts of an array, as in 7-9", &parts },
		{ 0 },
	};
	AUTO_CLOSE_BUS sd_bus *bus = NULL;
	size_t changed = 0;

	line.own_options = own_options;
	AUTO_FREE int64_t *ids = job_ids_read(line, argc, argv);
	if (!*ids)
		say("%s takes a job's id, as in: %s", argv[0], line.example);
	if (!*ids || !job_parts_are_valid(parts))
		return EXIT_USAGE;

	int status = service_connect(&bus);
	for (size_t i = 0; ids[i] && status != EXIT_NO_SERVICE; i++) {
		const int own = queue_control(bus, method, ids[i], parts);

		status = own ?: status;
		if (own == EXIT_SUCCESS)
			ids[changed++] = ids[i];
	}
	for (size_t i = 0; i < changed && !parts && strcmp(method, "Cancel") == 0; i++)
		status = await_cancelled(&bus, ids[i]) ?: status;
	return status;
}

int command_cancel(int argc, char **argv)
{
	const struct command_line line = {
		.usage = "Usage: gpunice cancel ID... [--parts PARTS]\n"
			 "Cancel queued jobs. One that runs gets SIGTERM, and SIGKILL 10 s later.",
		.example = "gpunice cancel 12",
	};

	return control(line, argc, argv, "Cancel");
}

int command_retry(int argc, char **argv)
{
	const struct command_line line = {
		.usage =
			"Usage: gpunice retry ID... [--parts PARTS]\n"
			"Queue again what has not succeeded of a job. Parts that are named run again even if they have.",
		.example = "gpunice retry 12 --parts 7-9",
	};

	return control(line, argc, argv, "Retry");
}

static void remove_logs(const json_object *job)
{
	static int64_t parts[PARTS_PER_JOB];
	const size_t count = queue_job_parts(job, parts);

	for (size_t i = 0; i < count; i++)
		unlink(queue_log_path(json_get_number(job, "uid"), json_get_number(job, "id"), parts[i])
			       .text);
}

/* Both lists are in the order of their ids. */
static void remove_logs_of(const json_object *jobs, const int64_t *ids, size_t count)
{
	for (size_t i = 0, k = 0; i < json_length(jobs) && k < count;) {
		const json_object *job = json_object_array_get_idx(jobs, i);
		const int64_t id = json_get_number(job, "id");

		if (id == ids[k])
			remove_logs(job);
		i += id <= ids[k];
		k += id >= ids[k];
	}
}

static int clean_all(sd_bus *bus)
{
	AUTO_PUT_JSON json_object *queue = NULL;
	const int listed = queue_list(bus, &queue);

	for (size_t size = listed == EXIT_SUCCESS; size > 0;) {
		AUTO_UNREF_MESSAGE sd_bus_message *reply = NULL;
		const int status =
			queue_call(queue_new_call(bus, "Clean", ""), "cannot clean the queue", &reply);
		const void *ids;

		if (status != EXIT_SUCCESS || sd_bus_message_read_array(reply, 't', &ids, &size) < 0)
			return status ?: EXIT_FAILURE;
		remove_logs_of(json_object_object_get(queue, "jobs"), ids, size / sizeof(int64_t));
	}
	return listed;
}

static int forget(sd_bus *bus, int64_t id)
{
	AUTO_PUT_JSON json_object *job = NULL;
	const int status = queue_describe(bus, id, &job) ?: queue_control(bus, "Forget", id, NULL);

	if (status == EXIT_SUCCESS)
		remove_logs(job);
	return status;
}

int command_clean(int argc, char **argv)
{
	const struct command_line line = {
		.usage =
			"Usage: gpunice clean [ID]...\n"
			"Forget finished jobs, failed ones too, and delete their logs; with no ID, all of yours.",
		.example = "gpunice clean",
	};
	AUTO_FREE int64_t *ids = job_ids_read(line, argc, argv);
	AUTO_CLOSE_BUS sd_bus *bus = NULL;
	int status = service_connect(&bus);

	if (status || !*ids)
		return status ?: clean_all(bus);
	for (size_t i = 0; ids[i] && status != EXIT_NO_SERVICE; i++)
		status = forget(bus, ids[i]) ?: status;
	return status;
}
