#include "tests/cuda/gpu.h"

#include <pthread.h>

#define DEFAULT_KERNEL_NS NS_PER_MS
#define EVENT_NS NS_PER_US
#define LAZY_LOAD_NS (2 * NS_PER_MS)
#define QUEUE_DEPTH 1024
#define SPIN_NS (300 * NS_PER_US)
/* Times from here on lie behind a "wait" kernel, and count from its end. */
#define BLOCKED_NS (INT64_MAX / 2)

struct graph {
	int64_t length_ns;
};

struct stream {
	struct context *context; /* NULL: free */
	int64_t end_ns;
	struct graph *capture;
	bool is_spoilt;
};

struct event {
	struct context *context; /* NULL: free */
	int64_t time_ns;
	const struct stream *stream; /* NULL once that is destroyed */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct context contexts[16];
static struct stream streams[64];
static struct event events[16384];
static struct function functions[256];
static struct graph graphs[1024];
static unsigned function_count, graph_count, event_count, capture_count;
static unsigned long long last_context_id;
static bool is_forked;
static int64_t engine_free_ns, queue[QUEUE_DEPTH];

static struct {
	uint64_t launches, records;
	int64_t busy_ns, first_start_ns, last_end_ns, deepest_ns;
} truth;

bool gpu_forgives_old_events;
struct context *const gpu_primary = contexts;
_Thread_local struct context *gpu_current;
static _Thread_local struct stream *own_stream;
static struct stream *legacy_streams[ARRAY_SIZE(contexts)];

static _Noreturn void misuse(const char *what)
{
	fprintf(stderr, "stand-in: %s\n", what);
	abort();
}

int gpu_enter(void)
{
	if (is_forked)
		return NOT_INITIALIZED;
	pthread_mutex_lock(&lock);
	return 0;
}

int gpu_leave(int result)
{
	pthread_mutex_unlock(&lock);
	return result;
}

static void note_fork(void)
{
	is_forked = true;
}

__attribute__((destructor)) static void write_log(void)
{
	const char *path = getenv("GPU_LOG");
	AUTO_FCLOSE FILE *log = path && truth.launches > 0 && !is_forked ? fopen(path, "we") : NULL;

	if (log)
		fprintf(log,
			"launches %" PRIu64 "\nrecords %" PRIu64
			"\nbusy-ms %.3f\nshare %.2f\ndeepest-ms %.3f\n",
			truth.launches, truth.records, (double)truth.busy_ns / NS_PER_MS,
			100.0 * (double)truth.busy_ns /
				(double)(truth.last_end_ns - truth.first_start_ns + 1),
			(double)truth.deepest_ns / NS_PER_MS);
}

int gpu_init(void)
{
	return pthread_atfork(NULL, NULL, note_fork);
}

/* A fault is seen by every later call in its context. */
static int status_of(const struct context *context)
{
	if (!context)
		return INVALID_CONTEXT;
	if (!context->id)
		return CONTEXT_IS_DESTROYED;
	return context->fault_ns && now_ns() >= context->fault_ns ? ILLEGAL_ADDRESS : 0;
}

/* Short waits spin, as the real ones do. */
static int wait_until(const int64_t *time_ns, const struct context *context)
{
	for (int64_t left_ns; (left_ns = *time_ns - now_ns()) > 0 && !status_of(context);) {
		pthread_mutex_unlock(&lock);
		if (left_ns > SPIN_NS)
			sleep_ns(MIN(left_ns - SPIN_NS / 2, NS_PER_MS));
		pthread_mutex_lock(&lock);
	}
	return status_of(context);
}

int gpu_create_context(struct context **ret)
{
	for (struct context *context = contexts + 1; context < contexts + ARRAY_SIZE(contexts); context++)
		if (!context->id) {
			*context = (struct context){ .id = ++last_context_id };
			return SET(ret, context);
		}
	return OUT_OF_MEMORY;
}

int gpu_retain_primary(struct context **ret)
{
	gpu_primary->references++;
	gpu_primary->id = gpu_primary->id ?: ++last_context_id;
	return SET(ret, gpu_primary);
}

int gpu_destroy_context(struct context *context)
{
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		if (streams[i].context == context)
			gpu_destroy_stream(&streams[i]);
	for (size_t i = 0; i < event_count; i++)
		if (events[i].context == context)
			events[i].context = NULL;
	legacy_streams[context - contexts] = own_stream = NULL;
	gpu_free_context_memory(context);
	context->id = context->fault_ns = 0;
	return 0;
}

int gpu_release_primary(void)
{
	if (gpu_primary->references == 0)
		return INVALID_CONTEXT;
	return --gpu_primary->references == 0 ? gpu_destroy_context(gpu_primary) : 0;
}

int gpu_reset_primary(void)
{
	return gpu_destroy_context(gpu_primary);
}

int gpu_get_function(struct function **ret, const char *name, bool is_kernel)
{
	struct function *function = &functions[function_count++ % ARRAY_SIZE(functions)];

	*function = (struct function){ .is_kernel = is_kernel };
	snprintf(function->name, sizeof(function->name), "%s", name);
	return SET(ret, function);
}

int gpu_create_stream(void **ret)
{
	const int error = status_of(gpu_current);

	for (struct stream *stream = streams; !error && stream < streams + ARRAY_SIZE(streams); stream++)
		if (!stream->context) {
			*stream = (struct stream){ .context = gpu_current };
			return SET(ret, stream);
		}
	return error ?: OUT_OF_MEMORY;
}

/* 0 and 1 name the context's legacy stream, and 2 the thread's own. */
static int find_stream(void *handle, struct stream **ret)
{
	if ((uintptr_t)handle > 2) {
		*ret = handle;
		return (*ret)->context ? 0 : INVALID_HANDLE;
	}
	if (!gpu_current)
		return INVALID_CONTEXT;

	struct stream **slot =
		handle == GPU_PER_THREAD_STREAM ? &own_stream : &legacy_streams[gpu_current - contexts];
	return (*slot ? 0 : gpu_create_stream((void **)slot)) ?: SET(ret, *slot);
}

static int find_live_stream(void *handle, struct stream **ret)
{
	return find_stream(handle, ret) ?: status_of((*ret)->context);
}

int gpu_destroy_stream(void *handle)
{
	struct stream *stream = handle;

	capture_count -= stream->capture != NULL;
	for (size_t i = 0; i < event_count; i++)
		if (events[i].stream == stream)
			events[i].stream = NULL;
	*stream = (struct stream){ 0 };
	return 0;
}

int gpu_stream_context(void *handle, struct context **ret)
{
	struct stream *stream;

	return find_stream(handle, &stream) ?: SET(ret, stream->context);
}

/* Captures are all in the global mode, where no thread may ask about or wait for the GPU. */
static int check_no_capture(void)
{
	for (size_t i = 0; capture_count > 0 && i < ARRAY_SIZE(streams); i++)
		streams[i].is_spoilt |= streams[i].capture != NULL;
	return capture_count > 0 ? CAPTURE_UNSUPPORTED : 0;
}

static void unblock(int64_t now)
{
	for (size_t i = 0; i < ARRAY_SIZE(streams); i++)
		if (streams[i].end_ns >= BLOCKED_NS)
			streams[i].end_ns += now - BLOCKED_NS;
	for (size_t i = 0; i < event_count; i++)
		if (events[i].time_ns >= BLOCKED_NS)
			events[i].time_ns += now - BLOCKED_NS;
}

static int run(struct stream *stream, int64_t length_ns)
{
	int64_t *place = &queue[truth.launches++ % QUEUE_DEPTH];

	wait_until(place, stream->context);
	if (stream->end_ns >= BLOCKED_NS) {
		stream->end_ns += length_ns;
		return 0;
	}
	const int64_t now = now_ns(), start_ns = MAX(now, MAX(stream->end_ns, engine_free_ns));
	*place = stream->end_ns = engine_free_ns = start_ns + length_ns;
	truth.first_start_ns = truth.first_start_ns ?: start_ns;
	truth.last_end_ns = engine_free_ns;
	truth.busy_ns += length_ns;
	truth.deepest_ns = MAX(truth.deepest_ns, engine_free_ns - now);
	return 0;
}

int gpu_launch(struct function *function, unsigned groups, void *handle, void **arguments)
{
	struct stream *stream;
	const int error = function ? find_live_stream(handle, &stream) : INVALID_HANDLE;

	if (error || groups == 0)
		return error ?: INVALID_VALUE;

	const char *name = function->name;
	const bool has_length = strncmp(name, "spin", 4) == 0 || strstr(name, "nccl");
	const int64_t length_ns = has_length ? *(int64_t *)arguments[0] : DEFAULT_KERNEL_NS;

	if (stream->capture) {
		stream->capture->length_ns += length_ns;
		return stream->is_spoilt ? CAPTURE_INVALIDATED : 0;
	}
	if (strcmp(name, "load") == 0) {
		stream->context->locked_until_ns = INT64_MAX;
		wait_until(&stream->end_ns, stream->context);
		stream->context->locked_until_ns = 0;
	}
	if (!function->is_loaded)
		sleep_ns(LAZY_LOAD_NS);
	function->is_loaded = true;
	run(stream, strcmp(name, "wait") == 0 || strcmp(name, "signal") == 0 ? NS_PER_US : length_ns);
	if (strcmp(name, "wait") == 0)
		stream->end_ns = MAX(stream->end_ns, BLOCKED_NS);
	if (strcmp(name, "signal") == 0)
		unblock(now_ns());
	if (strcmp(name, "fault") == 0)
		stream->context->fault_ns = stream->end_ns;
	return 0;
}

int gpu_wait_for_stream(void *handle)
{
	struct stream *stream;

	return find_stream(handle, &stream) ?: check_no_capture() ?: wait_until(&stream->end_ns, stream->context);
}

int gpu_wait_for_context(void)
{
	int error = status_of(gpu_current) ?: check_no_capture();

	for (size_t i = 0; !error && i < ARRAY_SIZE(streams); i++)
		if (streams[i].context == gpu_current)
			error = wait_until(&streams[i].end_ns, gpu_current);
	return error;
}

/* No handle is given out twice, so that the use of an old one shows. */
int gpu_create_event(void **ret)
{
	const int error = event_count < ARRAY_SIZE(events) ? status_of(gpu_current) : OUT_OF_MEMORY;

	if (error || getenv("GPU_NO_EVENTS"))
		return error ?: OUT_OF_MEMORY;
	events[event_count].context = gpu_current;
	return SET(ret, &events[event_count++]);
}

static int event_status(const struct event *event)
{
	if (!event->context && !gpu_forgives_old_events)
		misuse("an event was used after it or its context was destroyed");
	return event->context ? status_of(event->context) : CONTEXT_IS_DESTROYED;
}

int gpu_destroy_event(void *event)
{
	return event_status(event) ?: SET(&((struct event *)event)->context, NULL);
}

int gpu_record(void *handle, void *stream_handle)
{
	struct event *event = handle;
	struct stream *stream;
	const int error = event_status(event) ?: find_stream(stream_handle, &stream);

	if (error || stream->context != event->context)
		return error ?: INVALID_HANDLE;
	if (stream->capture)
		misuse("an event was recorded into a graph");

	const int64_t now = now_ns();
	event->time_ns = stream->end_ns = MAX(stream->end_ns, now) + EVENT_NS;
	event->stream = stream;
	truth.records++;
	return 0;
}

int gpu_query(void *handle)
{
	const struct event *event = handle;

	return event_status(event) ?: check_no_capture() ?: wait_until(&event->context->locked_until_ns, event->context) ?: now_ns() < event->time_ns ? NOT_READY : 0;
}

int gpu_query_by_stream(void *event)
{
	if (!((struct event *)event)->stream)
		misuse("an event was queried after its stream was destroyed");
	return gpu_query(event);
}

int gpu_wait_for_event(void *handle)
{
	const struct event *event = handle;

	return event_status(event) ?: check_no_capture() ?: wait_until(&event->time_ns, event->context);
}

int gpu_elapsed(float *ret_ms, void *start_handle, void *end_handle)
{
	const struct event *start = start_handle, *end = end_handle;

	if (!start->time_ns || !end->time_ns)
		return INVALID_HANDLE;
	return gpu_query(start_handle) ?: gpu_query(end_handle) ?:
		SET(ret_ms, (float)((double)(end->time_ns - start->time_ns) / NS_PER_MS));
}

int gpu_begin_capture(void *handle)
{
	struct stream *stream;
	const int error = (uintptr_t)handle < 2 ? CAPTURE_UNSUPPORTED : find_live_stream(handle, &stream);

	if (error || stream->capture)
		return error ?: INVALID_VALUE;
	stream->capture = &graphs[graph_count++ % ARRAY_SIZE(graphs)];
	stream->capture->length_ns = 0;
	stream->is_spoilt = false;
	capture_count++;
	return 0;
}

int gpu_end_capture(void *handle, void **ret_graph)
{
	struct stream *stream;
	const int error = find_stream(handle, &stream);

	if (error || !stream->capture)
		return error ?: CAPTURE_UNMATCHED;
	*ret_graph = stream->is_spoilt ? NULL : stream->capture;
	stream->capture = NULL;
	capture_count--;
	return stream->is_spoilt ? CAPTURE_INVALIDATED : 0;
}

int gpu_is_capturing(void *handle, int *ret_status)
{
	struct stream *stream;

	return find_stream(handle, &stream) ?: SET(ret_status, stream->capture ? 1 + stream->is_spoilt : 0);
}

int gpu_launch_graph(void *graph, void *handle)
{
	struct stream *stream;

	return (graph ? find_live_stream(handle, &stream) : INVALID_VALUE)
		       ?: run(stream, ((struct graph *)graph)->length_ns);
}
