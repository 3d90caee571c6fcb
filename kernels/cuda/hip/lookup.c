#include "kernels/cuda/hip/lookup.h"

#include "kernels/cuda/hook.h"

#include <dlfcn.h>
#include <link.h>

/* Sanitizers call dlsym() before they, or the functions that they replace, can work. */
#define RUNS_EARLY __attribute__((no_sanitize("address", "thread", "undefined")))

static void *(*real_dlsym)(void *handle, const char *name);

RUNS_EARLY static void *find_real_dlsym(void)
{
	if (!__atomic_load_n(&real_dlsym, __ATOMIC_RELAXED))
		__atomic_store_n(&real_dlsym, dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34"), __ATOMIC_RELAXED);
	return __atomic_load_n(&real_dlsym, __ATOMIC_RELAXED);
}

/* The barrier rules out a tail call, so that RTLD_NEXT does search from here. */
static void *look_up(void *handle, const char *name)
{
	void *symbol = ((typeof(real_dlsym))find_real_dlsym())(handle, name);

	__asm__ volatile("" ::: "memory");
	return symbol;
}

static int copy_runtime_path(struct dl_phdr_info *info, size_t size, void *path)
{
	(void)size;
	return strncmp(basename(info->dlpi_name), "libamdhip64", strlen("libamdhip64")) == 0 &&
	       snprintf(path, PATH_MAX, "%s", info->dlpi_name) > 0;
}

/* RTLD_NEXT misses a runtime that came with a plug-in, as in Python. Once found, it is kept loaded. */
void *driver_symbol(const char *name)
{
	static void *_Atomic runtime;
	char path[PATH_MAX];

	if (!runtime && dl_iterate_phdr(copy_runtime_path, path))
		runtime = dlopen(path, RTLD_LAZY | RTLD_NOLOAD);

	void *symbol = look_up(runtime ? (void *)runtime : RTLD_NEXT, name);
	if (!symbol)
		dlerror();
	return symbol;
}

static struct hook *find_hook(const char *name)
{
	for (struct hook *hook = __start_hooks; hook < __stop_hooks; hook++)
		if (strcmp(hook->symbol, name) == 0)
			return hook;
	return NULL;
}

/* The program's own look-up comes last, so that dlerror() tells of that. */
static void *look_up_hooked(void *handle, const char *name)
{
	struct hook *hook = find_hook(name);
	const void *real = hook_real(hook);
	void *symbol = look_up(handle, name);

	/* We are in every process of the job, and must not look like a runtime where there is none. */
	if (symbol == hook->own && !real)
		return look_up(RTLD_NEXT, name);
	return symbol && symbol == real ? hook->own : symbol;
}

RUNS_EARLY __attribute__((used)) void *lookup_choose(const void *handle, const char *name)
{
	const bool may_be_hooked = (name[0] == 'h' && name[1] == 'i' && name[2] == 'p') ||
				   (name[0] == '_' && name[1] == 'Z' && name[2] == '2' && name[3] == '4');

	return may_be_hooked && handle != RTLD_NEXT && find_hook(name) ? (void *)look_up_hooked
								       : find_real_dlsym();
}
