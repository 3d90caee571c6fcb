/* Loads for the benchmark and the command-line tests: plain OpenCL programs that print one figure a line. */
#include "kernels/icd/devices.h"
#include "kernels/workload/frames.h"
#include "tests/model/spy.h"

#include <CL/cl_gl.h>
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define TINY_LAUNCHES 10000
#define LONG_HOLD_NS (12 * NS_PER_MS)

static struct workload workload;

static void check(cl_int error)
{
	if (error)
		errx(EXIT_FAILURE, "%s (%d)", opencl_error_name(error), error);
}

static size_t groups_or_all(int64_t groups)
{
	return groups > 0 ? (size_t)groups : workload.groups;
}

static void calibrate(const int64_t *arguments)
{
	cl_uint rounds;

	check(workload_calibrate(&workload, groups_or_all(arguments[0]), arguments[1] * NS_PER_US, &rounds));
	printf("%u\n", rounds);
}

static void launch(const int64_t *arguments)
{
	const int64_t count = arguments[2], wait_every = arguments[3];
	const int64_t start_ns = now_ns();
	uint64_t checksum;

	check(workload_set_rounds(&workload, arguments[1]));
	for (int64_t i = 1; i <= count; i++) {
		check(workload_launch(&workload, 0, groups_or_all(arguments[0]), NULL));
		if (i % wait_every == 0 || i == count)
			check(clFinish(workload.queue));
	}
	printf("seconds %.6f\n", (double)(now_ns() - start_ns) / NS_PER_S);
	check(workload_checksum(&workload, &checksum));
	if (arguments[0] == 0)
		printf("checksum %" PRIx64 "\n", checksum);
}

static void launch_for_drawing(const int64_t *arguments)
{
	check(clEnqueueAcquireGLObjects(workload.queue, 0, NULL, 0, NULL, NULL));
	launch(arguments);
}

static int64_t cpu_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	return used.tv_sec * NS_PER_S + used.tv_nsec;
}

static void ignore_event(cl_event event, cl_int status, void *data)
{
	(void)event, (void)status, (void)data;
}

enum wait_style {
	WAIT_FINISH,
	WAIT_EVENT,
	WAIT_READ,
	WAIT_CALLBACK,	   /* sets one, and finishes */
	WAIT_OTHER_QUEUE,  /* finishes a queue that waits for the launch */
	WAIT_AFTER_WRITES, /* writes before each launch, and finishes */
};

static void wait_for_launch(enum wait_style style, cl_event event, cl_command_queue other)
{
	float result;

	if (style == WAIT_CALLBACK)
		check(clSetEventCallback(event, CL_COMPLETE, ignore_event, NULL));
	if (style == WAIT_EVENT)
		check(clWaitForEvents(1, &event));
	else if (style == WAIT_READ)
		check(clEnqueueReadBuffer(workload.queue, workload.results, CL_TRUE, 0, sizeof(result),
					  &result, 0, NULL, NULL));
	else if (style == WAIT_OTHER_QUEUE)
		check(clFlush(workload.queue) ?: clEnqueueBarrierWithWaitList(other, 1, &event, NULL) ?: clFinish(other));
	else
		check(clFinish(workload.queue));
}

/* As launch(), but after a first launch, so that no compiler is timed. */
static void measure(const int64_t *arguments)
{
	static const float zero;
	const size_t groups = groups_or_all(arguments[0]);
	const int64_t count = arguments[2], wait_every = arguments[3];
	const enum wait_style style = arguments[4];
	const bool needs_event = style == WAIT_EVENT || style == WAIT_CALLBACK || style == WAIT_OTHER_QUEUE;
	cl_device_id device;
	struct rusage usage;

	check(clGetCommandQueueInfo(workload.queue, CL_QUEUE_DEVICE, sizeof(device), &device, NULL));
	cl_command_queue other = clCreateCommandQueue(workload.context, device, 0, NULL);
	check(workload_run(&workload, groups, NULL) ?: workload_set_rounds(&workload, arguments[1]));
	const int64_t start_ns = now_ns(), start_cpu_ns = cpu_ns();
	for (int64_t i = 1; i <= count; i++) {
		cl_event event = NULL;

		if (style == WAIT_AFTER_WRITES)
			check(clEnqueueWriteBuffer(workload.queue, workload.results, CL_FALSE, 0,
						   sizeof(zero), &zero, 0, NULL, NULL));
		check(workload_launch(&workload, 0, groups, needs_event ? &event : NULL));
		if (i % wait_every == 0 || i == count)
			wait_for_launch(style, event, other);
		if (event)
			clReleaseEvent(event);
	}
	const double took_ns = (double)(now_ns() - start_ns);
	getrusage(RUSAGE_SELF, &usage);
	printf("seconds %.6f\ncpu-percent %.1f\npeak-mib %ld\n", took_ns / NS_PER_S,
	       100 * (double)(cpu_ns() - start_cpu_ns) / took_ns, usage.ru_maxrss / 1024);
	clReleaseCommandQueue(other);
}

/* Warms up, and returns at the end of the input, so that several processes start together. */
static void await_start(size_t groups, cl_uint rounds)
{
	check(workload_set_rounds(&workload, rounds) ?: workload_run(&workload, groups, NULL));
	puts("ready");
	fflush(stdout);
	while (getchar() != EOF) {
	}
}

static void race(const int64_t *arguments)
{
	await_start(workload.groups, arguments[0]);
	launch((int64_t[]){ 0, arguments[0], arguments[1], arguments[1] });
}

/* A cube of few groups on each side, and then a plane whose offset is a miner's counter. */
static void awkward_grids(const int64_t *arguments)
{
	const size_t local[] = { 4, 4, 4 }, cube[] = { 48, 48, 48 }, plane[] = { 256, 256 };

	check(workload_set_rounds(&workload, arguments[0]));
	check(clEnqueueNDRangeKernel(workload.queue, workload.kernel, 3, NULL, cube, local, 0, NULL, NULL));
	for (size_t counter = 1 << 20; counter < 1 << 30; counter *= 8)
		check(clEnqueueNDRangeKernel(workload.queue, workload.kernel, 2, (size_t[]){ 0, counter },
					     plane, local, 0, NULL, NULL));
	check(clFinish(workload.queue));
}

static void fill_and_copy(const int64_t *arguments)
{
	const size_t size = arguments[0] << 20;
	cl_mem from = clCreateBuffer(workload.context, CL_MEM_READ_WRITE, size, NULL, NULL);
	cl_mem to = clCreateBuffer(workload.context, CL_MEM_READ_WRITE, size, NULL, NULL);

	for (cl_uint turn = 0; turn < arguments[1]; turn++)
		check(clEnqueueFillBuffer(workload.queue, from, &turn, sizeof(turn), 0, size, 0, NULL, NULL)
			      ?: clEnqueueCopyBuffer(workload.queue, from, to, 0, 0, size, 0, NULL, NULL));
	check(clFinish(workload.queue) ?: clReleaseMemObject(from) ?: clReleaseMemObject(to));
}

static void keep_busy(const int64_t *arguments)
{
	double launches_per_s;

	check(workload_set_rounds(&workload, arguments[0]));
	check(workload_keep_busy(&workload, arguments[1] * NS_PER_MS, &launches_per_s));
}

static void slice_by_hand(const int64_t *arguments)
{
	const size_t size = howmany(workload.groups, (size_t)arguments[1]);
	const bool waits = arguments[2];
	const int64_t start_ns = now_ns();

	check(workload_set_rounds(&workload, arguments[0]));
	for (size_t first = 0; first < workload.groups; first += size) {
		check(workload_launch(&workload, first, MIN(size, workload.groups - first), NULL));
		check(waits ? clFinish(workload.queue) : clFlush(workload.queue));
	}
	check(clFinish(workload.queue));
	printf("seconds %.6f\n", (double)(now_ns() - start_ns) / NS_PER_S);
}

static struct frames frames;

static void stop_frames(int signal)
{
	(void)signal;
	frames.wanted = 0;
}

static void probe_desktop(const int64_t *arguments)
{
	frames.wanted = MIN(arguments[0], FRAMES_MAX);
	frames.period_ns = NS_PER_S / arguments[1];
	frames.passes = arguments[2];
	frames.pass_rounds = arguments[3];
	signal(SIGTERM, stop_frames);
	check(frames_measure(&workload, &frames));
	const struct frame_summary summary = frames_summarise(&frames);
	printf("on-time %.1f\np99-ms %.2f\n", summary.on_time_percent,
	       (double)summary.p99_wait_ns / NS_PER_MS);
}

static void probe_frames(const int64_t *arguments)
{
	probe_desktop((int64_t[]){ arguments[0], 60, 1, 1 });
}

static void race_desktop(const int64_t *arguments)
{
	await_start(frames_pass_groups(&workload), 1);
	probe_desktop((int64_t[]){ FRAMES_MAX, arguments[0], arguments[1], arguments[2] });
}

static void calibrate_pass(const int64_t *arguments)
{
	calibrate((int64_t[]){ (int64_t)frames_pass_groups(&workload), arguments[0] });
}

/* Times a batch for each byte on standard input, so that two processes can be measured turn by turn. */
static void tiny_launches(const int64_t *arguments)
{
	const size_t one = 1;

	setlinebuf(stdout);
	check(workload_run(&workload, 1, NULL));
	while (getchar() != EOF) {
		const int64_t start_ns = now_ns();

		for (int i = 1; i <= TINY_LAUNCHES; i++) {
			check(clEnqueueNDRangeKernel(workload.queue, workload.kernel, 1, NULL, &one, &one, 0,
						     NULL, NULL));
			if (arguments[0] || i == TINY_LAUNCHES)
				check(clFinish(workload.queue));
		}
		printf("%" PRId64 "\n", now_ns() - start_ns);
	}
}

static void print_resident_kib(const char *name)
{
	AUTO_FCLOSE FILE *file = fopen("/proc/self/statm", "re");
	char line[128];

	if (!file || !fgets(line, sizeof(line), file))
		err(EXIT_FAILURE, "statm");
	printf("%s %ld\n", name,
	       strtol(line + strcspn(line, " "), NULL, 10) * (sysconf(_SC_PAGESIZE) / 1024));
}

/* One launch in a hundred is large and has an event, so that all the layer's paths are taken. */
static void watch_memory(const int64_t *arguments)
{
	const int64_t count = arguments[0];

	for (int64_t i = 1; i <= count; i++) {
		cl_event event = NULL;

		check(workload_set_rounds(&workload, 1 + i % 7));
		check(workload_launch(&workload, 0, i % 100 == 0 ? 1 << i / 100 % 7 : 1,
				      i % 100 == 0 ? &event : NULL));
		if (event)
			check(clWaitForEvents(1, &event) ?: clReleaseEvent(event));
		if (i == count / 10)
			print_resident_kib("early-kib");
	}
	check(clFinish(workload.queue));
	print_resident_kib("late-kib");
}

static void allocate(const int64_t *arguments)
{
	cl_int error;
	cl_mem buffer = clCreateBuffer(workload.context, CL_MEM_READ_WRITE, arguments[0] << 20, NULL, &error);

	printf("allocated %d\n", error);
	fflush(stdout);
	sleep_ns(arguments[1] * NS_PER_MS);
	if (buffer)
		clReleaseMemObject(buffer);
}

static void wait_for_user_event(const int64_t *arguments)
{
	const size_t one = 1;

	check(workload_run(&workload, 1, NULL));
	cl_event hold = clCreateUserEvent(workload.context, NULL);
	for (int i = 0; i < 3; i++)
		check(clEnqueueNDRangeKernel(workload.queue, workload.kernel, 1, NULL, &one, &one, 1, &hold,
					     NULL));
	check(clFlush(workload.queue));
	sleep_ns(arguments[0] * NS_PER_MS);
	check(clSetUserEventStatus(hold, CL_COMPLETE) ?: clFinish(workload.queue) ?: clReleaseEvent(hold));
}

static void list_devices(const int64_t *arguments)
{
	cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
	cl_uint platforms = 0, in_context = 0;
	struct device_list list;

	(void)arguments;
	check(clGetPlatformIDs(0, NULL, &platforms));
	check(clGetContextInfo(context, CL_CONTEXT_NUM_DEVICES, sizeof(in_context), &in_context, NULL));
	clReleaseContext(context);
	device_list_read(&list, clGetPlatformIDs, clGetDeviceIDs);
	AUTO_FREE char *name = device_text(clGetDeviceInfo, list.devices[0], CL_DEVICE_NAME);
	printf("%u platforms, %u devices, %u in a context: %s\n", platforms, list.count, in_context, name);
}

/* The parent has started OpenCL but made no context, as in a pool of worker processes. */
static void allocate_in_children(size_t mib)
{
	cl_uint platforms;

	check(clGetPlatformIDs(0, NULL, &platforms));
	for (int i = 0; i < 3; i++)
		if (fork() == 0) {
			check(workload_open(&workload, 0));
			printf("allocated %d\n", clCreateBuffer(workload.context, CL_MEM_READ_WRITE,
								mib << 20, NULL, NULL) != NULL);
			fflush(stdout);
			_exit(EXIT_SUCCESS);
		} else {
			wait(NULL);
		}
}

static void run_shell(const int64_t *arguments)
{
	(void)arguments;
	if (system(getenv("LOAD_SHELL")) != 0) /* NOLINT(cert-env33-c) */
		errx(EXIT_FAILURE, "the shell command failed");
}

/* After a launch, fills the table of turns with rubbish. */
static void scribble(const int64_t *arguments)
{
	uint64_t *start = NULL, *end = NULL, word = HASH_START;
	char line[512];

	check(workload_set_rounds(&workload, arguments[0]) ?: workload_run(&workload, workload.groups, NULL));
	AUTO_FCLOSE FILE *maps = fopen("/proc/self/maps", "re");
	while (maps && !end && fgets(line, sizeof(line), maps))
		if (strstr(line, "/SYSV"))
			sscanf(line, "%p-%p", (void **)&start, (void **)&end);
	if (!end)
		errx(EXIT_FAILURE, "there is no table of turns");
	puts("scribbling");
	fflush(stdout);
	for (;; sleep_ns(NS_PER_MS))
		for (uint64_t *at = start; at < end; at++)
			*at = word = hash_bytes(word, "+", 1);
}

static int compare_starts(const void *a, const void *b)
{
	const struct spy_entry *first = a, *second = b;

	return (first->start_ns > second->start_ns) - (first->start_ns < second->start_ns);
}

/* The part of the time from the first launch to the last in which any was running, by the driver's clock. */
static void summarise_spy(const char *path)
{
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);
	struct spy_log *spy = mmap(NULL, sizeof(*spy), PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);
	uint64_t busy_ns = 0, end_ns = 0, in_long_holds_ns = 0, longest_ns[2] = { 0 };

	if (spy == MAP_FAILED)
		err(EXIT_FAILURE, "%s", path);
	const size_t count = MIN(spy->finished_entries, SPY_LAUNCHES);
	qsort(spy->entries, count, sizeof(*spy->entries), compare_starts);
	for (const struct spy_entry *entry = spy->entries; entry < spy->entries + count; entry++) {
		busy_ns += MAX(entry->end_ns, end_ns) - MAX(entry->start_ns, end_ns);
		end_ns = MAX(end_ns, entry->end_ns);

		const uint64_t took_ns = entry->end_ns - entry->start_ns;
		in_long_holds_ns += took_ns > LONG_HOLD_NS ? took_ns : 0;
		longest_ns[entry->priority < 0] = MAX(longest_ns[entry->priority < 0], took_ns);
	}
	printf("longest-us %" PRIu64 "\nlongest-low-us %" PRIu64 "\nfirst-items %" PRIu64
	       "\nin-long-holds %.1f\n",
	       MAX(longest_ns[0], longest_ns[1]) / NS_PER_US, longest_ns[1] / NS_PER_US,
	       spy->entries[0].items, 100.0 * (double)in_long_holds_ns / (double)busy_ns);
	printf("launches %u\nshare %.1f\n", spy->enqueued,
	       100.0 * (double)busy_ns / (double)(end_ns - spy->entries[0].start_ns));
}

static const struct {
	const char *name, *usage;
	int argument_count;
	void (*run)(const int64_t *arguments);
} loads[] = {
	{ "calibrate", "GROUPS(0: all) MICROSECONDS", 2, calibrate },
	{ "launch", "GROUPS(0: all) ROUNDS COUNT WAIT_EVERY", 4, launch },
	{ "draw", "(as launch, on behalf of OpenGL)", 4, launch_for_drawing },
	{ "measure", "GROUPS(0: all) ROUNDS COUNT WAIT_EVERY WAIT_STYLE", 5, measure },
	{ "race", "ROUNDS COUNT", 2, race },
	{ "grids", "ROUNDS", 1, awkward_grids },
	{ "copies", "MIB COUNT", 2, fill_and_copy },
	{ "busy", "ROUNDS MILLISECONDS", 2, keep_busy },
	{ "by-hand", "ROUNDS SLICES WAIT(0 or 1)", 3, slice_by_hand },
	{ "frames", "COUNT", 1, probe_frames },
	{ "calibrate-pass", "MICROSECONDS", 1, calibrate_pass },
	{ "desktop", "HERTZ PASSES PASS_ROUNDS", 3, race_desktop },
	{ "tiny", "WAIT(0 or 1)", 1, tiny_launches },
	{ "memory", "LAUNCHES", 1, watch_memory },
	{ "allocate", "MIB HOLD_MILLISECONDS", 2, allocate },
	{ "user-event", "MILLISECONDS", 1, wait_for_user_event },
	{ "scribble", "ROUNDS", 1, scribble },
	{ "devices", "", 0, list_devices },
	{ "shell", "(runs $LOAD_SHELL once OpenCL is up)", 0, run_shell },
};

int main(int argc, char **argv)
{
	int64_t arguments[5];

	if (argc == 3 && strcmp(argv[1], "spy") == 0) {
		summarise_spy(argv[2]);
		return EXIT_SUCCESS;
	}
	if (argc == 3 && strcmp(argv[1], "forks") == 0) {
		allocate_in_children(strtoul(argv[2], NULL, 10));
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(loads); i++) {
		if (strcmp(argv[1], loads[i].name) != 0 || argc != 2 + loads[i].argument_count)
			continue;
		for (int j = 0; j < loads[i].argument_count; j++)
			arguments[j] = strtoll(argv[2 + j], NULL, 10);
		check(workload_open(&workload, strtoul(getenv("GPUNICE_TEST_DEVICE") ?: "0", NULL, 10)));
		loads[i].run(arguments);
		workload_close(&workload);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_SIZE(loads); i++)
		fprintf(stderr, "load %s %s\n", loads[i].name, loads[i].usage);
	fputs("load spy FILE\nload forks MIB\n", stderr);
	return EXIT_FAILURE;
}
