/* launches FORM MICROSECONDS COUNT: steady work, made in one of the ways that programs make it. */
#include "tests/cuda/api.h"

#include <pthread.h>
#include <sys/resource.h>

#define STREAMS 4
#define GRAPH_KERNELS 4

static const struct dim3 one = { 1, 1, 1 };
static void *spin, *streams[STREAMS], *graph;
static int64_t length_ns;
static void *values[] = { &length_ns };
static long count;

static int plain(long i)
{
	(void)i;
	return api_launch(spin, NULL, length_ns);
}

static int ex(long i)
{
	(void)i;
	if (api.is_hip)
		return api.launch_ext(spin, 1, 1, 1, 1, 1, 1, 0, NULL, values, NULL, NULL, NULL, 0);
	return api.launch_ex(&(struct launch_config){ .grid = one, .block = one }, spin, values, NULL);
}

static int cooperative(long i)
{
	(void)i;
	return api.launch_cooperative(spin, 1, 1, 1, 1, 1, 1, 0, NULL, values);
}

static int stub(long i)
{
	return (i % 2 ? api.launch_stub : api.launch_stub_per_thread)(spin, one, one, values, 0, NULL);
}

static int in_streams(long i)
{
	return api_launch(spin, streams[i % STREAMS], length_ns);
}

static int in_graph(long i)
{
	void *captured;

	if (i == 0) {
		CHECK(api.begin_capture(streams[0], 0));
		for (int k = 0; k < GRAPH_KERNELS; k++)
			CHECK(api_launch(spin, streams[0], length_ns / GRAPH_KERNELS));
		CHECK(api.end_capture(streams[0], &captured));
		CHECK(api.instantiate(&graph, captured, NULL, NULL, 0));
	}
	return api.launch_graph(graph, streams[0]);
}

static int awaited(long i)
{
	return plain(i) ?: api.wait_for_stream(NULL);
}

/* One in eight is fifty times as long as the others, and the mean is as asked. */
static int varying(long i)
{
	return api_launch(spin, NULL, length_ns * 8 * (i % 8 == 3 ? 50 : 1) / 57);
}

static void *launch_in_thread(void *stream)
{
	CHECK(api.is_hip ? 0 : api.set_context(api.context));
	for (long i = 0; i < count / STREAMS; i++)
		CHECK(api_launch(spin, stream, length_ns));
	return NULL;
}

static int in_threads(long i)
{
	pthread_t threads[STREAMS];

	for (int k = 0; i == 0 && k < STREAMS; k++)
		CHECK(pthread_create(&threads[k], NULL, launch_in_thread, k % 2 ? streams[k] : NULL));
	for (int k = 0; i == 0 && k < STREAMS; k++)
		CHECK(pthread_join(threads[k], NULL));
	return 0;
}

static const struct form {
	const char *name;
	int (*launch)(long index);
} forms[] = {
	{ "plain", plain },
	{ "ex", ex },
	{ "cooperative", cooperative },
	{ "stub", stub },
	{ "streams", in_streams },
	{ "graph", in_graph },
	{ "awaited", awaited },
	{ "varying", varying },
	{ "threads", in_threads },
};

static long peak_kib(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

void run_launches(char **arguments)
{
	const struct form *form = forms;
	long early_kib = 0;

	while (strcmp(form->name, arguments[0]) != 0)
		EXPECT(true, ++form < forms + ARRAY_SIZE(forms));
	length_ns = (int64_t)(strtod(arguments[1], NULL) * NS_PER_US);
	count = strtol(arguments[2], NULL, 10);
	spin = api_function("spin");
	for (int i = 0; i < STREAMS; i++)
		streams[i] = api_stream();

	const int64_t start_ns = now_ns();
	const clock_t start_cpu = clock();
	for (long i = 0; i < count; i++) {
		CHECK(form->launch(i));
		if (i == count / 10)
			early_kib = peak_kib();
	}
	CHECK(api.wait_for_all());

	const double seconds = (double)(now_ns() - start_ns) / NS_PER_S;
	printf("seconds %.4f\ncpu-percent %.1f\ngrowth-kib %ld\n", seconds,
	       100.0 * (double)(clock() - start_cpu) / CLOCKS_PER_SEC / seconds, peak_kib() - early_kib);
}
