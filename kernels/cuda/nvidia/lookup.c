/* A program that looks a function up gets our hook where it would have got the function that the hook is for.
 */
#include "kernels/cuda/hook.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>

#define FLAG_LEGACY_STREAM 1
#define FLAG_PER_THREAD_STREAM 2

static int swap(int result, const char *name, void **function, int version);

HOOK(cuGetProcAddress, 11030, (const char *name, void **ret, int version, uint64_t flags),
     (name, ret, version, flags), bool, 0, swap(result, name, ret, version));
HOOK(cuGetProcAddress_v2, 12000, (const char *name, void **ret, int version, uint64_t flags, int *ret_status),
     (name, ret, version, flags, ret_status), bool, 0, swap(result, name, ret, version));

static void *ask_driver(const char *name, const struct hook *hook)
{
	typeof(cuGetProcAddress_v2) *const ask = hook_real(&hook_cuGetProcAddress_v2);
	typeof(cuGetProcAddress) *const ask_old = ask ? NULL : hook_real(&hook_cuGetProcAddress);
	const uint64_t flags = IS_PER_THREAD(hook->symbol) ? FLAG_PER_THREAD_STREAM : FLAG_LEGACY_STREAM;
	void *function = NULL;
	int status;

	if (ask)
		ask(name, &function, hook->version, flags, &status);
	else
		ask_old(name, &function, hook->version, flags);
	return function;
}

/* The name and version of a request do not tell which form it gives in a driver that is newer than we are. */
static int swap(int result, const char *name, void **function, int version)
{
	const struct hook *older = NULL;

	if (result != 0 || !name || !function || !*function)
		return result;
	for (struct hook *hook = __start_hooks; hook < __stop_hooks; hook++) {
		const size_t length = strcspn(hook->symbol, "_");

		if (strncmp(hook->symbol, name, length) != 0 || name[length] != '\0')
			continue;
		if (ask_driver(name, hook) == *function) {
			if (!hook_real(hook) && *function != hook->own)
				hook->real = *function;
			*function = hook->own;
			return 0;
		}
		if (hook->version < version)
			older = hook;
	}
	if (older)
		front_end_note_unknown_version(older->symbol);
	return 0;
}

/*
 * Programs use dlsym() to learn what an old driver lacks, so we must lack it too. The loader passes over a
 * symbol with no value. The table of symbols is in pages that are only ever read (-z separate-code).
 */
__attribute__((constructor)) static void withdraw_missing_hooks(void)
{
	const uintptr_t page_size = sysconf(_SC_PAGESIZE);

	for (struct hook *hook = __start_hooks; hook < __stop_hooks; hook++) {
		ElfW(Sym) *symbol = NULL;
		Dl_info info;

		if (hook_real(hook) || !dladdr1(hook->own, &info, (void **)&symbol, RTLD_DL_SYMENT) ||
		    !symbol)
			continue;

		char *page = (char *)&symbol->st_value - (uintptr_t)&symbol->st_value % page_size;
		if (mprotect(page, page_size, PROT_READ | PROT_WRITE) == 0) {
			symbol->st_value = 0;
			mprotect(page, page_size, PROT_READ);
		}
	}
}
