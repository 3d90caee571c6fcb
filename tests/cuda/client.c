/* Usage: client WAY SCENARIO [ARGUMENT]... See api_open() for the ways. */
#include "kernels/control/handover.h"
#include "tests/cuda/api.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>

#define NOT_INITIALIZED 3
#define ILLEGAL_ADDRESS 700

static const char *way;

static void launch_some(void *stream, int count, int64_t length_ns)
{
	void *spin = api_function("spin");

	for (int i = 0; i < count; i++)
		CHECK(api_launch(spin, stream, length_ns));
}

/* Enough for a share to show, whatever went before. */
static void work_steadily(void)
{
	launch_some(NULL, 100, 2 * NS_PER_MS);
	CHECK(api.wait_for_all());
}

static void run_waiter(char **arguments)
{
	void *wait = api_function("wait"), *spin = api_function("spin"), *signal = api_function("signal");
	void *first = api_stream(), *second = api_stream();
	const int64_t start_ns = now_ns();

	for (long round = strtol(arguments[0], NULL, 10); round > 0; round--) {
		CHECK(api_launch(wait, first, 0));
		CHECK(api_launch(spin, second, 100 * NS_PER_US));
		CHECK(api_launch(signal, second, 0));
		CHECK(api.wait_for_all());
	}
	printf("seconds %.3f\n", (double)(now_ns() - start_ns) / NS_PER_S);
}

static void run_persistent(char **arguments)
{
	void *stream = api_stream();

	(void)arguments;
	CHECK(api_launch(api_function("wait"), api_stream(), 0));
	launch_some(stream, 100, 2 * NS_PER_MS);
	CHECK(api_launch(api_function("signal"), stream, 0));
	CHECK(api.wait_for_all());
}

static void *be_late_rank(void *signal)
{
	int (*create)(void **, unsigned, int) = dlsym(api.library, "cuCtxCreate_v2");
	void *context, *stream, *graph, *address;

	sleep_ns(100 * NS_PER_MS);
	CHECK(create(&context, 0, 0) ?: api.allocate(&address, MIB));
	stream = api_stream();
	CHECK(api.begin_capture(stream, 0) ?: api.end_capture(stream, &graph));
	CHECK(api_launch(signal, stream, 0));
	return NULL;
}

/* A thread for each GPU, as in JAX. One holds its context's lock until the other has launched. */
static void run_ranks(char **arguments)
{
	pthread_t thread;

	(void)arguments;
	CHECK(api_launch(api_function("wait"), NULL, 0));
	CHECK(pthread_create(&thread, NULL, be_late_rank, api_function("signal")));
	CHECK(api_launch(api_function("load"), NULL, 0));
	CHECK(pthread_join(thread, NULL));
	work_steadily();
}

static void run_hang(char **arguments)
{
	(void)arguments;
	CHECK(api_launch(api_function("wait"), NULL, 0));
	api.wait_for_all();
}

/* Work is in flight during each capture, and the last is never ended. */
static void run_capture(char **arguments)
{
	void *busy = api_stream(), *captured = api_stream(), *graph;

	for (int i = 0; i < 3; i++) {
		launch_some(busy, 1, 10 * NS_PER_MS);
		CHECK(api.begin_capture(captured, 0));
		launch_some(captured, 3, NS_PER_MS);
		sleep_ns(i == 0 ? strtol(arguments[0], NULL, 10) * NS_PER_MS : 20 * NS_PER_MS);
		CHECK(api.end_capture(captured, &graph));
	}
	CHECK(api.begin_capture(captured, 0));
	CHECK(api.destroy_stream(captured));
	work_steadily();
}

static void run_odd_streams(char **arguments)
{
	void *brief = api_stream(), *legacy = (void *)1;

	(void)arguments;
	launch_some(brief, 1, 20 * NS_PER_MS);
	CHECK(api.destroy_stream(brief));
	launch_some(legacy, 100, 2 * NS_PER_MS);
	CHECK(api.wait_for_all());
}

static void run_collective(char **arguments)
{
	void *function;

	/* Programs on cudart launch a CUkernel. */
	if (api.get_kernel)
		CHECK(api.get_kernel(&function, NULL, arguments[0]));
	else
		function = api_function(arguments[0]);
	for (int i = 0; i < 20; i++)
		CHECK(api_launch(function, NULL, 5 * NS_PER_MS));
	CHECK(api.wait_for_all());
}

static void expect_exit(pid_t child)
{
	int status;

	EXPECT(child, waitpid(child, &status, 0));
	CHECK(status);
}

static void run_fork(char **arguments)
{
	void *spin = api_function("spin"), *address;

	(void)arguments;
	CHECK(api.allocate(&address, MIB));
	for (int i = 0; i < 10; i++) {
		CHECK(api_launch(spin, NULL, NS_PER_MS));

		const pid_t child = fork();
		if (child == 0) {
			EXPECT(NOT_INITIALIZED, api_launch(spin, NULL, NS_PER_MS));
			EXPECT(NOT_INITIALIZED, api.free(address));
			EXPECT(NOT_INITIALIZED, api.allocate(&address, 1024 * MIB));
			_exit(0);
		}
		expect_exit(child);
	}
	work_steadily();
}

static void end_context(const char *how)
{
	int (*destroy)(void *) = dlsym(api.library, "cuCtxDestroy_v2");
	int (*by_device)(int) = dlsym(api.library, how);

	CHECK(strcmp(how, "cuCtxDestroy_v2") == 0 ? destroy(api.context) : by_device(0));
}

static void start_context(const char *how)
{
	int (*create)(void **, unsigned, int) = dlsym(api.library, "cuCtxCreate_v2");

	if (strcmp(how, "cuCtxDestroy_v2") == 0)
		CHECK(create(&api.context, 0, 0));
	else
		api_start();
}

/* reset FUNCTION: ends the context by that, with launches in flight and memory allocated. */
static void run_reset(char **arguments)
{
	void *address;

	for (int i = 0; i < 3; i++) {
		start_context(arguments[0]);
		CHECK(api.allocate(&address, 40 * MIB));
		launch_some(api_stream(), 2, 5 * NS_PER_MS);
		/* The first of these leaves the reference that main() took. */
		for (int k = i == 0 && strstr(arguments[0], "Release") ? 2 : 1; k > 0; k--) {
			EXPECT(2, api.allocate(&address, 40 * MIB));
			end_context(arguments[0]);
		}
		sleep_ns(10 * NS_PER_MS);
	}
	start_context(arguments[0]);
	work_steadily();
}

static void run_dlclose(char **arguments)
{
	(void)arguments;
	launch_some(NULL, 2, 5 * NS_PER_MS);
	CHECK(dlclose(api.library));
	sleep_ns(30 * NS_PER_MS);
	api_open(way);
	api_start();
	work_steadily();
}

/* The driver's own handlers take it apart like this, and others may follow them. */
static void take_driver_apart(void)
{
	end_context("standInShutDown");
	sleep_ns(1100 * NS_PER_MS);
}

static void run_exit(char **arguments)
{
	(void)arguments;
	atexit(take_driver_apart);
	launch_some(NULL, 2, 60 * NS_PER_S);
}

static void print_result(int result)
{
	printf("%d %d\n", result, api.is_hip ? api.last_error() : 0);
}

static void run_errors(char **arguments)
{
	void *spin = api_function("spin"), *gone = api_stream(), *address;

	(void)arguments;
	CHECK(api.destroy_stream(gone));
	for (int i = 0; i < 2; i++) {
		print_result(api_launch(spin, gone, 0));
		print_result(api_launch(NULL, NULL, 0));
		print_result(api.launch(spin, 0, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
		print_result(api.launch_graph(NULL, NULL));
		print_result(api.launch_ex ? api.launch_ex(NULL, spin, NULL, NULL) : 0);
		print_result(api.begin_capture(NULL, 0));
		print_result(api.end_capture(api_stream(), &address));
		print_result(api.allocate(&address, 0));
		print_result(api.allocate(&address, 16384 * MIB));
		print_result(api_launch(spin, NULL, 5 * NS_PER_MS));
	}
	work_steadily();
}

/* fault abort|launch|idle: how the program goes on after a kernel that faults. */
static void run_fault(char **arguments)
{
	void *spin = api_function("spin"), *fault = api_function("fault");

	launch_some(NULL, 200, 20 * NS_PER_US);
	CHECK(api.wait_for_all());
	CHECK(api_launch(fault, NULL, 0));
	if (strcmp(arguments[0], "idle") == 0) {
		sleep_ns(20 * NS_PER_MS);
		return;
	}
	while (strcmp(arguments[0], "launch") == 0 && api_launch(spin, NULL, NS_PER_US) == 0) {
	}
	EXPECT(ILLEGAL_ADDRESS, api.wait_for_stream(NULL) ?: api.wait_for_all());
	EXPECT(ILLEGAL_ADDRESS, api.is_hip ? api.last_error() : ILLEGAL_ADDRESS);
	EXPECT(ILLEGAL_ADDRESS, api_launch(spin, NULL, 0));
	_exit(0);
}

/* To play the service with. */
static struct page *own_page(void)
{
	struct page *page;
	uint32_t slot;

	EXPECT(true, handover_receive(getenv(SOCKET_VARIABLE), 60 * NS_PER_S, &page, &slot) >= 0);
	return page;
}

/* As a program that no rule names. The second round is between two calls of getppid(), for strace. */
static void run_unmanaged(char **arguments)
{
	void *spin = api_function("spin"), *address;

	(void)arguments;
	own_page()->settings.managed = false;
	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < 100; i++)
			CHECK(api.allocate(&address, MIB) ?: api_launch(spin, NULL, 0) ?: api.wait_for_all() ?: api.free(address));
		getppid();
	}
}

static void run_facts(char **arguments)
{
	int (*get_attribute)(int *, int, int) = dlsym(api.library, "cuDeviceGetAttribute");
	int (*get_range)(int *, int *) = dlsym(api.library, "cuCtxGetStreamPriorityRange");
	int has_timeout = 0, preempts = 0, lowest = 0, highest = 0;

	(void)arguments;
	CHECK(get_attribute(&has_timeout, 17, 0) ?: get_attribute(&preempts, 90, 0) ?: get_range(&lowest, &highest));
	printf("kernel-timeout %d\npreemption %d\npriorities %d to %d\n", has_timeout, preempts, lowest,
	       highest);
}

static void run_pause(char **arguments)
{
	void *spin = api_function("spin");
	struct page *page = own_page();

	(void)arguments;
	for (int i = 0; i < 100; i++)
		CHECK(api_launch(spin, NULL, NS_PER_US) ?: api.wait_for_all());
	page->settings.paused_until_ns = now_ns() + 300 * NS_PER_MS;
	CHECK(api_launch(spin, NULL, NS_PER_US));
	EXPECT(true, now_ns() >= page->settings.paused_until_ns);
	/* As when it yields. */
	page->settings.held_until_ns = now_ns() + 300 * NS_PER_MS;
	CHECK(api_launch(spin, NULL, NS_PER_US));
	EXPECT(true, now_ns() >= page->settings.held_until_ns);
	printf("items %llu\n", (unsigned long long)page_finished_items(page));
}

static void run_future(char **arguments)
{
	int (*look_up)(const char *, void **, int, uint64_t, int *) =
		dlsym(api.library, "cuGetProcAddress_v2");
	int (*launch)(int *), answer = 0, status = 0;

	(void)arguments;
	CHECK(look_up("cuLaunchKernel", (void **)&launch, 99000, 0, &status));
	EXPECT(99, launch(&answer) ?: answer);
	/* Nor is the form for 32-bit addresses hooked. */
	CHECK(look_up("cuMemAlloc", (void **)&launch, 3000, 0, &status));
	EXPECT(true, (void *)launch == dlsym(api.library, "cuMemAlloc"));
	CHECK(look_up("", (void **)&launch, 12000, 0, &status));
	EXPECT(true, !launch && status != 0);
	launch_some(NULL, 3, NS_PER_US);
}

static void run_symbols(char **arguments)
{
	for (; *arguments; arguments++) {
		dlerror();
		const bool is_found = dlsym(api.library, *arguments);
		printf("%s %d %d\n", *arguments, is_found, dlerror() != NULL);
	}
}

static const struct scenario {
	const char *name;
	void (*run)(char **arguments);
} scenarios[] = {
	{ "launches", run_launches },
	{ "memory", run_memory },
	{ "waiter", run_waiter },
	{ "persistent", run_persistent },
	{ "hang", run_hang },
	{ "capture", run_capture },
	{ "collective", run_collective },
	{ "fork", run_fork },
	{ "reset", run_reset },
	{ "dlclose", run_dlclose },
	{ "exit", run_exit },
	{ "errors", run_errors },
	{ "fault", run_fault },
	{ "pause", run_pause },
	{ "unmanaged", run_unmanaged },
	{ "facts", run_facts },
	{ "future", run_future },
	{ "symbols", run_symbols },
	{ "ranks", run_ranks },
	{ "odd-streams", run_odd_streams },
};

int main(int argc, char **argv)
{
	for (size_t i = 0; argc > 2 && i < ARRAY_SIZE(scenarios); i++) {
		if (strcmp(argv[2], scenarios[i].name) != 0)
			continue;
		way = argv[1];
		api_open(way);

		/* As Python's workers do: the library is loaded, but not yet used. */
		const pid_t child = getenv("CLIENT_FORKS_FIRST") ? fork() : 0;
		if (child > 0) {
			expect_exit(child);
			return 0;
		}
		api_start();
		scenarios[i].run(argv + 3);
		return 0;
	}
	fprintf(stderr, "Usage: client WAY SCENARIO [ARGUMENT]...\n");
	return 2;
}
