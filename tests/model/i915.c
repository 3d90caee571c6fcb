/*
 * A stand-in for Linux's i915, to be preloaded under Intel's OpenCL runtime: a UHD Graphics 620.
 *
 * The runtime and its compiler are the real ones. Their batches are decoded for fences and timestamps, and
 * each wave of a kernel takes I915_WAVE_US of an engine that cannot be interrupted. Nothing is computed.
 * Processes with the same I915_ENGINE_FILE share that engine, and I915_LOG_FILE gets a struct spy_log.
 */
#undef _FORTIFY_SOURCE
#include "tests/model/i915_batch.h"
#include "tests/model/shared_file.h"
#include "tests/model/spy.h"

#include <dirent.h>
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <i915_drm.h>
#include <pthread.h>
#include <stdarg.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/queue.h>
#include <sys/syscall.h>

#define EXPORT __attribute__((visibility("default")))
#define NODE_PREFIX "/dev/dri/"
#define MAX_OBJECTS 65536
#define MAX_CONTEXTS 256

struct object {
	char *memory; /* NULL: the handle is free */
	size_t size;
	bool is_ours, is_pinned;
	unsigned requests; /* that use it and have not ended */
};

struct request {
	TAILQ_ENTRY(request) link;
	struct batch batch;
	int64_t submit_ns, priority;
	unsigned handle_count;
	uint32_t handles[];
};

static int node = -1;
static int64_t wave_ns;
static _Atomic int64_t own_engine, *engine_free_ns = &own_engine;
static struct spy_log *spy;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t submitted = PTHREAD_COND_INITIALIZER, retired = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, request) requests = TAILQ_HEAD_INITIALIZER(requests);
static struct object objects[MAX_OBJECTS];
static int64_t priorities[MAX_CONTEXTS];
static uint32_t context_count;

static void *as_pointer(uint64_t value)
{
	return (void *)(uintptr_t)value; /* NOLINT(*-int-to-ptr) */
}

/* As in i915, nothing orders the requests of two contexts but their priorities. */
static struct request *next_request(void)
{
	struct request *best, *request;

	while (!(best = TAILQ_FIRST(&requests)))
		pthread_cond_wait(&submitted, &lock);
	TAILQ_FOREACH (request, &requests, link)
		if (request->priority > best->priority)
			best = request;
	TAILQ_REMOVE(&requests, best, link);
	return best;
}

/* The engine's clock moves by the modelled cost, so that a late wake-up does not look like a dear kernel. */
static void run_request(const struct request *request)
{
	const int64_t cost_ns = (int64_t)request->batch.waves * wave_ns;
	int64_t free_ns = *engine_free_ns, start_ns;

	do
		start_ns = MAX(free_ns, request->submit_ns);
	while (!atomic_compare_exchange_weak(engine_free_ns, &free_ns, start_ns + cost_ns));
	if (spy && cost_ns > 0)
		spy_append(spy, (struct spy_entry){ request->submit_ns, start_ns, start_ns + cost_ns,
						    request->batch.items, request->priority });
	batch_run(&request->batch, start_ns, wave_ns);
}

static void *run_engine(void *unused)
{
	(void)unused;
	pthread_setname_np(pthread_self(), "i915");
	pthread_mutex_lock(&lock);
	for (;;) {
		struct request *request = next_request();

		pthread_mutex_unlock(&lock);
		run_request(request);
		pthread_mutex_lock(&lock);
		for (unsigned i = 0; i < request->handle_count; i++)
			objects[request->handles[i]].requests--;
		pthread_cond_broadcast(&retired);
		free(request->batch.steps);
		free(request);
	}
	return NULL;
}

static int execute(const struct drm_i915_gem_execbuffer2 *call)
{
	const struct drm_i915_gem_exec_object2 *list = as_pointer(call->buffers_ptr);
	AUTO_FREE struct mapping *mappings = calloc(call->buffer_count, sizeof(*mappings));
	struct request *request = calloc(1, sizeof(*request) + call->buffer_count * sizeof(uint32_t));

	if (!mappings || !request)
		abort();
	for (unsigned i = 0; i < call->buffer_count; i++) {
		struct object *object = &objects[list[i].handle];

		/* i915 pins an object's pages, which makes them resident. */
		if (!object->is_pinned)
			madvise(object->memory, object->size, MADV_POPULATE_WRITE);
		object->is_pinned = true;
		object->requests++;
		request->handles[request->handle_count++] = list[i].handle;
		mappings[i] = (struct mapping){ list[i].offset, object->memory, object->size };
	}
	request->batch = batch_decode(mappings, call->buffer_count, call->batch_start_offset);
	request->submit_ns = now_ns();
	request->priority = priorities[call->rsvd1 % MAX_CONTEXTS];
	TAILQ_INSERT_TAIL(&requests, request, link);
	pthread_cond_signal(&submitted);
	return 0;
}

static int add_object(struct object object, uint32_t *ret_handle)
{
	static uint32_t last;

	for (unsigned tries = 0; tries < MAX_OBJECTS; tries++) {
		last = last % (MAX_OBJECTS - 1) + 1;
		if (!objects[last].memory) {
			objects[ *ret_handle = last] = object;
			return 0;
		}
	}
	return ENOMEM;
}

static int wait_for_object(uint32_t handle, int64_t timeout_ns)
{
	while (objects[handle].requests > 0 && timeout_ns != 0)
		pthread_cond_wait(&retired, &lock);
	return objects[handle].requests > 0 ? ETIME : 0;
}

static int close_object(uint32_t handle)
{
	wait_for_object(handle, -1);
	if (objects[handle].is_ours)
		munmap(objects[handle].memory, objects[handle].size);
	objects[handle] = (struct object){ 0 };
	return 0;
}

static int get_parameter(const struct drm_i915_getparam *call)
{
	static const int values[][2] = {
		{ I915_PARAM_CHIPSET_ID, 0x5917 },
		{ I915_PARAM_REVISION, 7 },
		{ I915_PARAM_EU_TOTAL, 24 },
		{ I915_PARAM_SUBSLICE_TOTAL, 3 },
		{ I915_PARAM_HAS_EXEC_SOFTPIN, 1 },
		{ I915_PARAM_CS_TIMESTAMP_FREQUENCY, TIMER_MHZ * 1000000 },
		/* Without preemption the runtime drops a low priority in silence. */
		{ I915_PARAM_HAS_SCHEDULER,
		  I915_SCHEDULER_CAP_ENABLED | I915_SCHEDULER_CAP_PRIORITY | I915_SCHEDULER_CAP_PREEMPTION },
	};

	for (size_t i = 0; i < ARRAY_SIZE(values); i++)
		if (values[i][0] == call->param) {
			*call->value = values[i][1];
			return 0;
		}
	return EINVAL;
}

static int answer(unsigned long command, void *data)
{
	struct drm_i915_gem_context_param *context = data;
	struct drm_i915_gem_userptr *user = data;
	struct drm_i915_gem_create *create = data;
	struct drm_i915_gem_wait *wait = data;
	struct drm_version *version = data;

	switch ((uint32_t)command) {
	case DRM_IOCTL_VERSION:
		version->name_len = snprintf(version->name, version->name_len, "i915");
		return 0;
	case DRM_IOCTL_I915_GETPARAM:
		return get_parameter(data);
	case DRM_IOCTL_I915_REG_READ:
		((struct drm_i915_reg_read *)data)->val = timer_at(now_ns());
		return 0;
	case DRM_IOCTL_I915_GEM_CONTEXT_CREATE_EXT:
		((struct drm_i915_gem_context_create_ext *)data)->ctx_id = ++context_count;
		return 0;
	case DRM_IOCTL_I915_GEM_CONTEXT_GETPARAM:
		context->value = context->param == I915_CONTEXT_PARAM_GTT_SIZE ? UINT64_C(1) << 48 : 1;
		return context->param == I915_CONTEXT_PARAM_GTT_SIZE ||
				       context->param == I915_CONTEXT_PARAM_VM
			       ? 0
			       : EINVAL;
	case DRM_IOCTL_I915_GEM_CONTEXT_SETPARAM:
		if (context->param == I915_CONTEXT_PARAM_PRIORITY)
			priorities[context->ctx_id % MAX_CONTEXTS] = (int64_t)context->value;
		return 0;
	case DRM_IOCTL_I915_GEM_USERPTR:
		return add_object(
			(struct object){ .memory = as_pointer(user->user_ptr), .size = user->user_size },
			&user->handle);
	case DRM_IOCTL_I915_GEM_CREATE:
		return add_object((struct object){ .memory = mmap(NULL, create->size, PROT_READ | PROT_WRITE,
								  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
						   .size = create->size,
						   .is_ours = true },
				  &create->handle);
	case DRM_IOCTL_GEM_CLOSE:
		return close_object(((struct drm_gem_close *)data)->handle);
	case DRM_IOCTL_I915_GEM_WAIT:
		return wait_for_object(wait->bo_handle, wait->timeout_ns);
	case DRM_IOCTL_I915_GEM_EXECBUFFER2:
		return execute(data);
	case DRM_IOCTL_I915_GEM_CONTEXT_DESTROY:
	case DRM_IOCTL_I915_GEM_SET_TILING:
	case DRM_IOCTL_I915_GET_RESET_STATS:
		return 0;
	default:
		return EINVAL;
	}
}

EXPORT int ioctl(int fd, unsigned long command, ...)
{
	va_list arguments;

	va_start(arguments, command);
	void *data = va_arg(arguments, void *);
	va_end(arguments);
	if (fd != node || node < 0 || _IOC_TYPE(command) != DRM_IOCTL_BASE)
		return (int)syscall(SYS_ioctl, fd, command, data);

	pthread_mutex_lock(&lock);
	const int error = answer(command, data);
	pthread_mutex_unlock(&lock);
	errno = error;
	return error ? -1 : 0;
}

static void start_engine(void)
{
	const char *engine_path = getenv("I915_ENGINE_FILE"), *log_path = getenv("I915_LOG_FILE");
	pthread_t thread;

	wave_ns = strtol(getenv("I915_WAVE_US") ?: "100", NULL, 10) * NS_PER_US;
	if (engine_path)
		engine_free_ns = map_shared_file(engine_path, sizeof(*engine_free_ns));
	if (log_path)
		spy = map_shared_file(log_path, sizeof(*spy));
	if (pthread_create(&thread, NULL, run_engine, NULL) != 0)
		errx(EXIT_FAILURE, "no thread for the engine");
}

/* Debian's build of the runtime opens its node with this. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
EXPORT int __open_2(const char *path, int flags);
/* NOLINTNEXTLINE(bugprone-reserved-identifier) */
EXPORT int __open_2(const char *path, int flags)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	if (strncmp(path, NODE_PREFIX, strlen(NODE_PREFIX)) != 0)
		return open(path, flags);
	errno = ENOENT;
	if (strcmp(path, NODE_PREFIX "renderD128") != 0)
		return -1;
	pthread_once(&once, start_engine);
	return node = memfd_create("i915", MFD_CLOEXEC);
}

EXPORT DIR *opendir(const char *path)
{
	DIR *(*const real)(const char *) = dlsym(RTLD_NEXT, "opendir");

	errno = ENOENT;
	return strncmp(path, NODE_PREFIX, strlen(NODE_PREFIX)) == 0 ? NULL : real(path);
}
