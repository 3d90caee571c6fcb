/* gpunice tune: finds how many of a program's running tasks should share a GPU. */
#include "cli/commands.h"
#include "cli/options.h"
#include "cli/tune/app_config.h"
#include "cli/tune/tasks.h"
#include "lib/bus/client.h"
#include "lib/text/message.h"

#include <getopt.h>

/*
 * In windows: how long a task may do no GPU work and still take part, and how long to wait for missing ones.
 */
#define QUIET_WINDOWS 2
#define STALLED_WINDOWS 12

struct tuning {
	sd_bus *bus;
	int64_t window_ns, looked_ns;
	struct task_list list;
	struct search search;
	struct {
		int64_t cpu_ns, running_ns;
	} usage[SEARCH_COUNT_MAX + 1];
};

static int64_t read_cpu_ns(pid_t pid)
{
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) < 0)
		return 0;
	return used.tv_sec * NS_PER_S + used.tv_nsec;
}

/* This and the next few return an exit status. */
static int look(struct tuning *tuning)
{
	AUTO_PUT_JSON json_object *status = NULL;
	const int exit_status = service_describe(tuning->bus, &status);
	const int64_t now = now_ns();

	task_list_update(&tuning->list, status, now - tuning->looked_ns);
	tuning->looked_ns = now;
	return exit_status;
}

/* Holds those tasks that the search does not want to run. Without a search, lets all go. */
static int hold(const struct tuning *tuning, const struct search *search)
{
	AUTO_UNREF_MESSAGE sd_bus_message *call = service_new_call(tuning->bus, "Hold");
	const struct task_list *list = &tuning->list;
	struct search_job jobs[SEARCH_JOBS_MAX];
	const size_t job_count = task_list_jobs(list, jobs);

	if (call) {
		sd_bus_message_open_container(call, 'a', "{ub}");
		for (size_t i = 0, place = 0; i < list->count; i++)
			sd_bus_message_append(call, "{ub}", (uint32_t)list->tasks[i].pid,
					      search && task_list_takes_part(list, &list->tasks[i]) &&
						      search_holds(search, place++, job_count));
		sd_bus_message_close_container(call);
	}
	return service_call(tuning->bus, call, "cannot hold the tasks", NULL);
}

static int find_tasks(struct tuning *tuning)
{
	const struct task_list *list = &tuning->list;
	const int status = look(tuning);

	if (status != EXIT_SUCCESS || list->count > 0)
		return status ?: hold(tuning, NULL); /* so that a password is asked for now */
	if (list->uncounted > 0)
		say("the work of '%s' is not counted; that takes the layer and a rule with Priority=low",
		    list->name);
	else
		say("no GPU client is named '%s'; see gpunice status", list->name);
	return EXIT_FAILURE;
}

/* Watches the tasks for a window, to see which of them are at work and where. */
static int begin_search(struct tuning *tuning)
{
	struct task_list *list = &tuning->list;
	struct search_job jobs[SEARCH_JOBS_MAX];

	sleep_ns(tuning->window_ns);
	const int status = look(tuning);
	if (status != EXIT_SUCCESS)
		return status;
	if (list->device == NO_DEVICE)
		list->device = task_list_busiest_device(list);

	const size_t count = task_list_jobs(list, jobs);
	if (count < 2) {
		say("%s task of '%s' has used the GPU in %s; start as many as might help, "
		    "under BOINC with a gpu_usage such as 0.25",
		    count == 0 ? "no" : "only one", list->name, format_duration(tuning->window_ns).text);
		return EXIT_FAILURE;
	}
	bool has_share = false;
	for (size_t i = 0; i < list->count; i++)
		has_share |= list->tasks[i].has_share;
	if (has_share)
		say("each task has a share of its own, so more tasks get more of the GPU; lift it to find the best count");
	say("measuring %zu tasks on device %d by holding some in turn, for some minutes; leave the GPU to them",
	    count, list->device);
	search_init(&tuning->search, count, tuning->window_ns);
	return EXIT_SUCCESS;
}

static int measure(struct tuning *tuning)
{
	struct search *search = &tuning->search;
	struct search_job jobs[SEARCH_JOBS_MAX];

	for (int64_t counted_ns = now_ns(); search->state == SEARCH_GOING;) {
		const unsigned wanted = search->wanted;
		int status = hold(tuning, search);

		sleep_ns(SEARCH_STEP_NS);
		if ((status = status ?: look(tuning)) != EXIT_SUCCESS)
			return status;
		const size_t count = task_list_jobs(&tuning->list, jobs);
		search_step(search, jobs, count, tuning->looked_ns);
		if (search->counted) {
			tuning->usage[wanted].cpu_ns += tuning->list.cpu_ns;
			tuning->usage[wanted].running_ns += tuning->list.running_ns;
			counted_ns = tuning->looked_ns;
		} else if (tuning->looked_ns - counted_ns > STALLED_WINDOWS * tuning->window_ns) {
			if (count < 2 || count >= wanted)
				break;
			say("only %zu tasks are left at work, so larger counts are left out", count);
			search_lower_limit(search, count);
			counted_ns = tuning->looked_ns;
		}
	}
	if (search->state == SEARCH_FOUND)
		return hold(tuning, NULL);
	say("the tasks of '%s' have ended or do not work steadily; try again, or with a longer --window",
	    tuning->list.name);
	return EXIT_FAILURE;
}

static double cores_per_task(const struct tuning *tuning, unsigned count)
{
	return (double)tuning->usage[count].cpu_ns / (double)MAX(tuning->usage[count].running_ns, 1);
}

static void print_table(const struct tuning *tuning)
{
	const struct search *search = &tuning->search;
	const double alone = search_rate(search, 1);
	unsigned count = 1;

	puts("Tasks  Work-items/s  Throughput  Cores per task");
	for (; search_rate(search, count) >= 0; count++)
		printf("%5u  %12.4g  %9.0f%%  %14.2f%s\n", count, search_rate(search, count),
		       alone > 0 ? 100 * search_rate(search, count) / alone : 0,
		       cores_per_task(tuning, count), count == search->wanted ? "  best" : "");
	if (search->wanted == search->task_limit)
		puts("More tasks would cost the desktop frames, since their launches are not sliced.");
	else if (search->wanted == count - 1 && search->wanted < SEARCH_COUNT_MAX)
		puts("The most that ran were the best, so still more tasks may be better.");
}

static void print_app_config(const struct tuning *tuning)
{
	const struct task_list *list = &tuning->list;
	const unsigned best = tuning->search.wanted;
	struct boinc_app app;
	bool known = false;
	char directory[64];

	for (size_t i = 0; !known && i < list->count; i++)
		known = FORMAT_INTO(directory, "/proc/%d/cwd", list->tasks[i].pid) &&
			boinc_app_read(directory, &app);
	AUTO_FREE char *project = known ? printable(app.project_directory) : NULL;
	if (project)
		printf("\nPut this in %s/app_config.xml", project);
	else
		fputs("\nFor BOINC, put this in the project's app_config.xml, with the application's name from\n"
		      "boinccmd --get_state for APP_NAME",
		      stdout);
	puts(", and run: boinccmd --read_cc_config\n");
	app_config_print(stdout, project ? app.name : "APP_NAME", best, cores_per_task(tuning, best));
}

/* False after telling the user why. */
static bool read_arguments(int argc, char **argv, struct tuning *tuning)
{
	static const struct setting_info window_info = { .type = &duration_type,
							 .min = NS_PER_S,
							 .max = 600 * NS_PER_S,
							 .default_value = SEARCH_WINDOW_NS };
	const char *device = NULL, *window = NULL;
	const struct own_option own_options[] = {
		{ "device", "INDEX", "as in gpunice devices (the one with the most tasks)", &device },
		{ "window", "TIME", "the shortest measurement; longer for tasks with long phases (5s)",
		  &window },
		{ 0 },
	};
	const struct command_line line = {
		.usage =
			"Usage: gpunice tune [OPTION]... NAME\n"
			"Find how many of a program's running tasks should share a GPU, by holding some in turn.\n"
			"It prints the throughput of each count, and the app_config.xml for BOINC.",
		.example = "sudo gpunice tune einsteinbinary_",
		.own_options = own_options,
		.takes_operands = true,
	};
	char cause[SETTING_CAUSE_SIZE];
	int64_t index = NO_DEVICE;

	options_read(&line, argc, argv, NULL);
	tuning->list.name = argv[optind];
	if (argc - optind != 1)
		say("tune takes one name, as in: %s", line.example);
	else if (window && !setting_info_parse(&window_info, window, &tuning->window_ns, cause))
		say("--window '%s' %s", window, cause);
	else if (device && (parse_whole_number(device, &index) || index >= DEVICES_MAX))
		say("--device '%s' is not an index; see gpunice devices", device);
	else {
		tuning->list.device = (int)index;
		tuning->list.patience_ns = QUIET_WINDOWS * tuning->window_ns;
		return true;
	}
	return false;
}

int command_tune(int argc, char **argv)
{
	struct tuning tuning = { .window_ns = SEARCH_WINDOW_NS, .list.read_cpu_ns = read_cpu_ns };
	AUTO_CLOSE_BUS sd_bus *bus = NULL;

	if (!read_arguments(argc, argv, &tuning))
		return EXIT_USAGE;
	int status = service_connect(&bus);
	tuning.bus = bus;
	if ((status = status ?: find_tasks(&tuning) ?: begin_search(&tuning) ?: measure(&tuning)))
		return status;
	print_table(&tuning);
	print_app_config(&tuning);
	return EXIT_SUCCESS;
}
