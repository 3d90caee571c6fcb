#include "cli/run/bypass.h"

#include "kernels/control/handover.h"
#include "lib/process/scan.h"
#include "lib/text/message.h"

#include <fnmatch.h>

#define FIRST_SCANS 8
#define FIRST_SCANS_INTERVAL_NS (250 * NS_PER_MS)
#define SCAN_INTERVAL_NS (2 * NS_PER_S)
/* Loaders bring up all runtimes before any layer, and that can take this long. */
#define STARTING_NS (1900 * NS_PER_MS)

#define ONLY_COARSELY ". Until then only the service can limit it, by freezing"
#define WITH_SERVICE                                                                                         \
	"uses a GPU other than through the layer, which is not sliced; gpunice status shows what holds"

static const char *const explanations[] = {
	[BYPASS_ENVIRONMENT] =
		"uses OpenCL without gpunice: its environment was cleared, as sudo and sandboxes do; "
		"pass on OPENCL_LAYERS and " SOCKET_VARIABLE
		", or put gpunice run directly before the program, or before podman run or flatpak run",
	[BYPASS_LOADER] = "uses OpenCL without gpunice: it has its own OpenCL loader, with no layer support; "
			  "remove that copy, or name the system's libOpenCL.so.1 in LD_PRELOAD",
	[BYPASS_NO_LOADER] =
		"uses OpenCL without gpunice: it calls a runtime directly, or through a built-in loader "
		"with no layer support; link it to the system's libOpenCL.so.1",
	[BYPASS_LAYER_UNREADABLE] =
		"uses OpenCL without gpunice: its loader did not load " LAYER_FILE_NAME ", as in "
		"a sandbox or a 32-bit program; let it read that file, or start gpunice run inside",
	[BYPASS_VULKAN] =
		"uses Vulkan without gpunice: its loader did not load the layer, as in a sandbox or a 32-bit "
		"program; pass on XDG_DATA_DIRS and " SOCKET_VARIABLE ", or start gpunice run inside",
	[BYPASS_CUDA] =
		"uses CUDA without gpunice: it loads libcuda.so.1 by a path of its own, or has lost the first entry "
		"of LD_LIBRARY_PATH; keep that entry first, or start gpunice run inside" ONLY_COARSELY,
	[BYPASS_HIP] =
		"uses HIP without gpunice: it has lost LD_PRELOAD; pass that on, or start gpunice run inside" ONLY_COARSELY,
	[BYPASS_OTHER_API] =
		"has a GPU open but not through OpenCL, Vulkan, CUDA or HIP, and that work is neither sliced nor limited; "
		"choose such a back end if the program has one",
};

static bool matches(const char *path, const char *pattern)
{
	return fnmatch(pattern, basename(path), FNM_EXTMATCH) == 0;
}

void bypass_note_library(struct bypass_signs *signs, const char *path)
{
	signs->layer |= matches(path, LAYER_FILE_NAME "*");
	signs->loader |= matches(path, "libOpenCL[.-]*");
	signs->nvidia_opencl |= matches(path, "libnvidia-opencl.*");
	signs->opencl_runtime |= matches(
		path, "lib@(pocl|RusticlOpenCL|MesaOpenCL|igdrcl*|intelocl|amdocl*|nvidia-opencl).so*");
	signs->cuda_driver |= matches(path, "libcuda.so*");
	signs->cuda_runtime |= matches(path, "lib@(cudart|nvrtc)[.-]*");
	signs->hip |= matches(path, "libamdhip64.*");
	signs->cuda_front_end |= matches(path, CUDA_FILE_NAME "*");
	signs->hip_front_end |= matches(path, HIP_FILE_NAME "*");
	signs->vulkan_layer |= matches(path, "libgpunice-vulkan.so*");
	signs->vulkan_loader |= matches(path, "libvulkan.so*");
	signs->vulkan_driver |= matches(path, "@(libvulkan_*|amdvlk*)");
	signs->nvidia_graphics |= matches(path, "libnvidia-glcore.*");
}

static enum bypass judge_opencl(const struct bypass_signs *signs, bool starting)
{
	if (!signs->has_variables)
		return BYPASS_ENVIRONMENT;
	if (signs->loader && !signs->loader_has_layers && !signs->layer)
		return BYPASS_LOADER;
	/* A layer that cannot reach us says so itself. */
	if (starting || signs->layer)
		return BYPASS_NONE;
	return signs->loader ? BYPASS_LAYER_UNREADABLE : BYPASS_NO_LOADER;
}

enum bypass bypass_judge(const struct bypass_signs *signs, bool starting)
{
	const enum bypass opencl =
		signs->opencl_runtime && !signs->joined ? judge_opencl(signs, starting) : BYPASS_NONE;
	const bool uses_vulkan = signs->vulkan_driver || (signs->vulkan_loader && signs->nvidia_graphics);

	if (opencl != BYPASS_NONE)
		return opencl;
	/* NVIDIA's OpenCL runtime loads the CUDA driver itself. */
	if (signs->cuda_driver && !signs->cuda_front_end && (signs->cuda_runtime || !signs->nvidia_opencl))
		return BYPASS_CUDA;
	if (uses_vulkan && !(signs->vulkan_layer && (signs->joined || signs->has_variables)) && !starting)
		return BYPASS_VULKAN;
	if (signs->hip && signs->device_open)
		return signs->hip_front_end ? BYPASS_NONE : BYPASS_HIP;
	/* That front end joins only at the first launch or allocation. */
	if (signs->cuda_front_end)
		return BYPASS_NONE;
	return signs->device_open && !signs->opencl_runtime && !signs->joined && !starting ? BYPASS_OTHER_API
											   : BYPASS_NONE;
}

static bool loader_has_layers(pid_t pid, const char *path)
{
	AUTO_FREE char *text = NULL;
	char own_view[PATH_MAX];
	size_t size = 0;
	AUTO_FCLOSE FILE *file =
		FORMAT_INTO(own_view, "/proc/%d/root%s", pid, path) ? fopen(own_view, "re") : NULL;

	while (file && getdelim(&text, &size, '\0', file) > 0)
		if (strstr(text, "OPENCL_LAYERS"))
			return true;
	return !file; /* what cannot be read is not blamed */
}

static void read_maps(pid_t pid, struct bypass_signs *signs)
{
	AUTO_FCLOSE FILE *maps = process_open(pid, "maps");
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	while (maps && getline(&line, &size, maps) > 0) {
		char *path = strchr(line, '/');
		const bool had_loader = signs->loader;

		if (!path || !strstr(line, " r-xp "))
			continue;
		path[strcspn(path, "\n")] = '\0';
		bypass_note_library(signs, path);
		if (signs->loader && !had_loader)
			signs->loader_has_layers = signs->joined || loader_has_layers(pid, path);
	}
}

/* A clock that stands still while the process waits for a core. */
static int64_t own_time_ns(pid_t pid, int64_t now)
{
	AUTO_FCLOSE FILE *file = process_open(pid, "schedstat");
	char line[128] = "";

	return file && fgets(line, sizeof(line), file) ? now - strtoll(line + strcspn(line, " "), NULL, 10)
						       : now;
}

static bool is_starting(struct bypass_watch *watch, pid_t pid)
{
	struct suspect *suspect = &watch->suspects[pid % ARRAY_SIZE(watch->suspects)];
	const int64_t now = now_ns();

	/* An entry is not given up before its time, or two processes could displace each other for ever. */
	if (suspect->pid != pid &&
	    (suspect->pid == 0 || now - suspect->seen_ns > STARTING_NS + 2 * SCAN_INTERVAL_NS))
		*suspect = (struct suspect){ pid, now, own_time_ns(pid, now) };
	return suspect->pid != pid || own_time_ns(pid, now) - suspect->own_time_ns < STARTING_NS;
}

/* One that is ending, or in the middle of an exec, shows neither arguments nor variables. */
static bool shows_arguments(pid_t pid)
{
	AUTO_FCLOSE FILE *file = process_open(pid, "cmdline");

	return file && getc(file) != EOF;
}

static enum bypass examine(struct bypass_watch *watch, const struct members *members,
			   const struct process *process)
{
	struct finding finding;
	struct bypass_signs signs = {
		.joined = members_include(members, process),
		.device_open = scan_process(process->pid, &finding) && finding.use.descriptors > 0,
	};

	/* The maps first: in the middle of an exec, /proc shows no variables. */
	read_maps(process->pid, &signs);
	AUTO_FREE char *socket_name = process_variable(process->pid, SOCKET_VARIABLE);
	AUTO_FREE char *layers = process_variable(process->pid, "OPENCL_LAYERS");
	if (socket_name && *socket_name != '/' && strcmp(socket_name, members->socket_name) != 0)
		return BYPASS_NONE; /* it belongs to a gpunice run inside this one */
	/*
	 * A forked child has its parent's page. A new title can overwrite what /proc shows of the variables.
	 */
	signs.joined |= (signs.layer || signs.vulkan_layer) &&
			members_include(members, &(struct process){ .pid = process->parent });
	signs.has_variables = signs.layer || watch->is_sandbox ||
			      (socket_name && layers && strstr(layers, LAYER_FILE_NAME));
	if (bypass_judge(&signs, false) == BYPASS_NONE || !shows_arguments(process->pid))
		return BYPASS_NONE;
	return bypass_judge(&signs, is_starting(watch, process->pid));
}

static const char *explain(const struct bypass_watch *watch, enum bypass bypass)
{
	if (watch->is_sandbox && bypass != BYPASS_OTHER_API)
		return "uses a GPU without gpunice, which needs " BYPASS_IMAGE_NEEDS;
	return watch->has_service && bypass > BYPASS_HIP ? WITH_SERVICE : explanations[bypass];
}

void bypass_scan(struct bypass_watch *watch, const struct members *members, int64_t now)
{
	AUTO_FREE struct process *processes = NULL;

	if (now < watch->next_scan_ns)
		return;
	watch->next_scan_ns =
		now + (watch->scans++ < FIRST_SCANS ? FIRST_SCANS_INTERVAL_NS : SCAN_INTERVAL_NS);

	const size_t count = process_descendants(getpid(), &processes);
	for (size_t i = 0; i < count; i++) {
		enum bypass bypass = examine(watch, members, &processes[i]);

		/* An exec in the middle of a look mixes up two programs. */
		if (bypass != BYPASS_NONE && !(watch->told & 1u << bypass))
			bypass = examine(watch, members, &processes[i]);
		if (bypass != BYPASS_NONE && !(watch->told & 1u << bypass))
			say("%s (pid %d) %s", processes[i].name, processes[i].pid, explain(watch, bypass));
		watch->told |= 1u << bypass;
	}
}
