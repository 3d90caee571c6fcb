#include "kernels/cuda/front_end.h"

#include <dlfcn.h>
#include <fnmatch.h>

struct driver_calls driver;
pthread_mutex_t front_end_lock = PTHREAD_MUTEX_INITIALIZER;
_Atomic bool front_end_is_active;

static _Thread_local bool is_inside;
static const char *_Atomic unknown_version;

/* Neither driver works in the child of a process that has used it. */
static void step_back(void)
{
	front_end_is_active = false;
}

static void join(void)
{
	driver_load();
	front_end_is_active = job_join(driver_api) && pthread_atfork(NULL, NULL, step_back) == 0;
}

bool front_end_join(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static _Atomic bool has_told;

	pthread_once(&once, join);
	if (unknown_version && front_end_is_active && job_is_managed() && !has_told &&
	    !atomic_exchange(&has_told, true))
		job_warn(
			"the program has looked up a version of %s that gpunice does not know; calls of it are not limited",
			unknown_version);
	return front_end_is_active;
}

/* NVIDIA's OpenCL runtime and PoCL can run on CUDA, and the OpenCL layer has counted that work already. */
static bool is_in_opencl_runtime(const void *caller)
{
	static _Atomic uintptr_t verdicts[256]; /* the caller, and the answer as its last bit */
	_Atomic uintptr_t *slot =
		&verdicts[hash_bytes(HASH_START, &caller, sizeof(caller)) % ARRAY_SIZE(verdicts)];
	uintptr_t verdict = *slot;
	Dl_info library;

	if (verdict >> 1 != (uintptr_t)caller >> 1) {
		const bool matches =
			dladdr(caller, &library) &&
			fnmatch("lib@(nvidia-opencl|pocl)*", basename(library.dli_fname), FNM_EXTMATCH) == 0;

		*slot = verdict = ((uintptr_t)caller & ~(uintptr_t)1) | matches;
	}
	return verdict & 1;
}

bool front_end_enter(const void *caller)
{
	if (is_inside || (caller && job_has_joined(API_OPENCL) && is_in_opencl_runtime(caller)))
		return false;
	is_inside = true;
	return true;
}

void front_end_leave(void)
{
	is_inside = false;
}

void front_end_note_unknown_version(const char *name)
{
	unknown_version = name;
}
