#include "cli/run/cuda.h"

#include "cli/run/cache.h"
#include "cli/run/environment.h"
#include "drm/isolation.h"
#include "kernels/control/handover.h"
#include "lib/cuda/links.h"
#include "lib/text/message.h"

#include <libgen.h>

static void prepend(const char *variable, const char *entry, const char *list)
{
	AUTO_FREE char *value = NULL;

	if (asprintf(&value, "%s%s%s", entry, list && *list ? ":" : "", list ?: "") > 0)
		setenv(variable, value, 1);
}

/* Named by what it holds, so that jobs with different drivers do not share one. */
static char *make_directory(const char *driver, const char *layer_directory)
{
	const uint64_t hash = hash_bytes(hash_bytes(HASH_START, driver, strlen(driver) + 1), layer_directory,
					 strlen(layer_directory));
	char name[32];

	snprintf(name, sizeof(name), "cuda-%016" PRIx64, hash);
	char *path = cache_make_directory(name);
	if (path && cuda_make_links(path, driver, layer_directory) == 0)
		return path;
	free(path);
	return NULL;
}

static bool reach_cuda(void)
{
	AUTO_FREE char *driver = cuda_find_driver();
	AUTO_FREE char *front_end = driver ? environment_find_file(CUDA_FILE_NAME) : NULL;

	if (!front_end)
		return driver;

	AUTO_FREE char *others = cuda_strip_library_path(getenv("LD_LIBRARY_PATH"));
	AUTO_FREE char *directory = others ? make_directory(driver, dirname(front_end)) : NULL;
	if (directory)
		prepend("LD_LIBRARY_PATH", directory, others);
	else
		say("CUDA will not be limited, as that needs a directory of your own to write to; name one in XDG_CACHE_HOME");
	return true;
}

static bool reach_hip(void)
{
	const bool has_node = access(AMD_COMPUTE_NODE, F_OK) == 0;
	const char *present = getenv("LD_PRELOAD");
	AUTO_FREE char *front_end = has_node ? environment_find_file(HIP_FILE_NAME) : NULL;

	if (!front_end || (present && strstr(present, HIP_FILE_NAME)))
		return has_node;
	if (strpbrk(front_end, ": $")) {
		say("HIP will not be limited, as LD_PRELOAD cannot name %s; move it to a path with no space, colon or $",
		    front_end);
		return true;
	}
	prepend("LD_PRELOAD", front_end, present);
	/* Or a program that is built with AddressSanitizer would refuse to start. We replace nothing of its.
	 */
	prepend("ASAN_OPTIONS", "verify_asan_link_order=0", getenv("ASAN_OPTIONS"));
	return true;
}

bool cuda_enter_environment(void)
{
	const bool has_cuda = reach_cuda();

	return reach_hip() || has_cuda;
}

bool cuda_keep_to_gpus(const char *names)
{
	AUTO_FREE struct gpu *gpus = NULL;
	struct gpu_variable variables[GPU_VARIABLES_MAX];
	const int count = *names ? gpu_discover(&gpu_system_roots, &gpus) : 0;
	const size_t length =
		count > 0 ? gpu_isolating_variables(&gpu_system_roots, gpus, count, names, variables) : 0;

	for (size_t i = 0; i < length; i++)
		if (variables[i].is_set)
			setenv(variables[i].name, variables[i].value, 1);
		else
			unsetenv(variables[i].name);
	return length > 0;
}
