/* Another preloaded library, whose RTLD_NEXT must go on from itself and not from gpunice's dlsym(). */
#include <dlfcn.h>
#include <stdio.h>

__attribute__((visibility("default"))) int only_in_this_library;

__attribute__((constructor)) static void look_for_the_next(void)
{
	printf("next %s\n", dlsym(RTLD_NEXT, "only_in_this_library") ? "itself" : "none");
}
