/*
 * Loads each runtime alone in a child, so that one that hangs or crashes is known by name. Then each device
 * runs a tiny kernel, first as it is and then in slices. The children of each round run side by side.
 */
#include "cli/doctor/apis.h"
#include "cli/doctor/gather.h"
#include "cli/run/environment.h"
#include "kernels/control/handover.h"
#include "lib/policy/value.h"
#include "lib/supervision/members.h"

#include <dlfcn.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>

#define FORCED_SLICES 4

struct probe {
	struct runtime_facts *runtime;
	const char *layer_path; /* NULL: without slicing */
	unsigned device;
	int64_t counting_ns;
	struct listing listing;
	struct attempt attempt;
	struct child child; /* last, as all before it goes to the child and back */
};

static void start(struct probe *probe, int (*function)(void *probe), int64_t timeout_ns)
{
	child_start(&probe->child, function, probe, offsetof(struct probe, child), timeout_ns);
}

/*
 * ocl-icd takes a file in the first variable. The Khronos loader then finds no directory, and reads the
 * second.
 */
static void choose_runtime(const struct runtime_facts *runtime)
{
	setenv("OCL_ICD_VENDORS", runtime->file, 1);
	setenv("OCL_ICD_FILENAMES", runtime->library, 1);
	unsetenv(GPU_VARIABLE);
	inventory_leave_job();
}

static int is_layer(struct dl_phdr_info *library, size_t size, void *data)
{
	(void)size, (void)data;
	return strcmp(basename(library->dlpi_name), LAYER_FILE_NAME) == 0;
}

/* Loaders pass over a library that they cannot use, and keep the reason to themselves. */
static const char *find_load_error(const char *library)
{
	void *handle = dlopen(library, RTLD_LAZY);

	if (!handle)
		return dlerror();
	return dlsym(handle, "clGetExtensionFunctionAddress") ? "" : "its library is no OpenCL runtime";
}

/* As in "libnvidia-opencl.so.550.90.07". */
static void find_version(const char *library, struct listing *listing)
{
	void *handle = dlopen(library, RTLD_LAZY);
	struct link_map *map = NULL;
	AUTO_FREE char *path =
		handle && dlinfo(handle, RTLD_DI_LINKMAP, &map) == 0 ? realpath(map->l_name, NULL) : NULL;
	const char *suffix = path ? strstr(basename(path), ".so.") : NULL;

	if (suffix && strchr(suffix + strlen(".so."), '.'))
		snprintf(listing->version, sizeof(listing->version), "%s", suffix + strlen(".so."));
}

static int list_devices(void *data)
{
	struct probe *probe = data;
	struct listing *listing = &probe->listing;

	choose_runtime(probe->runtime);
	if (probe->runtime->api != API_OPENCL) {
		listing->has_layer = api_trials[probe->runtime->api].list_devices(&listing->inventory);
		return 0;
	}
	inventory_fill(&listing->inventory);
	listing->has_layer = dl_iterate_phdr(is_layer, NULL);
	if (listing->inventory.count > 0)
		return 0;
	snprintf(listing->load_error, sizeof(listing->load_error), "%s",
		 find_load_error(probe->runtime->library));
	find_version(probe->runtime->library, listing);
	return 0;
}

static int run_kernel(struct probe *probe)
{
	return api_trials[probe->runtime->api].run_kernel(probe->device, &probe->attempt.checksum);
}

static void *hand_over_page(void *data)
{
	struct members *members = data;

	while (poll(&(struct pollfd){ .fd = members->listen_fd, .events = POLLIN }, 1, -1) >= 0 ||
	       errno == EINTR)
		members_accept(members);
	return NULL;
}

/* The child is its own supervisor, so the layer comes in just as under gpunice run. */
static int run_kernel_sliced(struct probe *probe)
{
	static struct members members;
	struct attempt *attempt = &probe->attempt;
	pthread_t thread;

	if (members_open(&members) < 0 || !environment_enter_job(probe->layer_path, members.socket_name) ||
	    setenv("GPUNICE_FORCE_SLICES", format_whole_number(FORCED_SLICES).text, 1) < 0 ||
	    pthread_create(&thread, NULL, hand_over_page, &members) != 0)
		return CL_OUT_OF_HOST_MEMORY;

	const int error = run_kernel(probe);
	attempt->layer_joined = members.page->joined > 0;
	attempt->verdict = 0;
	while (attempt->verdict < VERDICT_COUNT && members.page->kernels[0].launches[attempt->verdict] == 0)
		attempt->verdict++;
	/* The layer's thread counts a slice a moment after the program has seen it end. */
	for (const int64_t end_ns = now_ns() + probe->counting_ns;
	     attempt->verdict == VERDICT_SLICED && members.page->slices < FORCED_SLICES && now_ns() < end_ns;)
		sleep_ns(NS_PER_MS);
	attempt->slices = members.page->slices;
	return error;
}

static int attempt_kernel(void *data)
{
	struct probe *probe = data;

	choose_runtime(probe->runtime);
	return probe->layer_path ? run_kernel_sliced(probe) : run_kernel(probe);
}

static bool may_load(const struct runtime_facts *runtime)
{
	return !runtime->spared && (runtime->library[0] || runtime->api != API_OPENCL);
}

/* OpenCL's and then the others; NULL after the last. */
static struct runtime_facts *runtime_at(struct facts *facts, size_t index)
{
	if (index < facts->runtime_count)
		return &facts->runtimes[index];
	return index < facts->runtime_count + API_COUNT ? &facts->other_apis[index - facts->runtime_count]
							: NULL;
}

static void list_all(struct facts *facts, struct probe *probes, int64_t timeout_ns)
{
	struct runtime_facts *runtime;
	struct probe *end = probes;

	for (size_t i = 0; (runtime = runtime_at(facts, i)); i++) {
		if (!may_load(runtime))
			continue;
		*end = (struct probe){ .runtime = runtime };
		start(end++, list_devices, timeout_ns);
	}
	for (struct probe *probe = probes; probe < end; probe++) {
		probe->runtime->result = child_finish(&probe->child);
		probe->runtime->listing = probe->listing;
	}
}

static void attempt_all(struct facts *facts, struct probe *probes, const char *layer_path, int64_t timeout_ns)
{
	struct runtime_facts *runtime;
	struct probe *end = probes;

	for (size_t i = 0; (runtime = runtime_at(facts, i)); i++) {
		for (unsigned device = 0; device < runtime->listing.inventory.count; device++) {
			if (is_sleeping_gpu(facts, &runtime->listing.inventory.devices[device]) ||
			    (layer_path && !attempt_succeeded(&runtime->plain[device])))
				continue;
			*end = (struct probe){ .runtime = runtime,
					       .layer_path = layer_path,
					       .device = device,
					       .counting_ns = facts->timeout_ns };
			start(end++, attempt_kernel, timeout_ns);
		}
	}
	for (struct probe *probe = probes; probe < end; probe++) {
		probe->attempt.result = child_finish(&probe->child);
		(layer_path ? probe->runtime->sliced : probe->runtime->plain)[probe->device] = probe->attempt;
	}
}

int try_runtimes(struct facts *facts)
{
	AUTO_FREE struct probe *probes =
		calloc((facts->runtime_count + API_COUNT) * DEVICES_MAX, sizeof(*probes));

	if (!probes)
		return -ENOMEM;
	list_all(facts, probes, facts->timeout_ns);
	attempt_all(facts, probes, NULL, KERNEL_TIMEOUT_FACTOR * facts->timeout_ns);
	if (facts->layer_path)
		attempt_all(facts, probes, facts->layer_path, KERNEL_TIMEOUT_FACTOR * facts->timeout_ns);
	return 0;
}
