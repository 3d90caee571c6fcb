/*
 * A program that is linked to the library, or a plug-in that is. It needs no GPU: it prints the results
 * of an allocation of 2 MiB and of a launch that is wrong.
 */
#include <dlfcn.h>
#include <stdio.h>

#ifdef CUDA
#define ALLOCATE cuMemAlloc_v2
#define LAUNCH cuLaunchKernel
#else
#define ALLOCATE hipMalloc
#define LAUNCH hipModuleLaunchKernel
#endif

int clGetPlatformIDs(unsigned count, void *ret, unsigned *ret_count);
int ALLOCATE(void **ret, size_t bytes);
int LAUNCH(void *function, unsigned x, unsigned y, unsigned z, unsigned bx, unsigned by, unsigned bz,
	   unsigned shared, void *stream, void **values, void **extra);

__attribute__((visibility("default"))) int main(void)
{
	void *address;

#ifdef OPENCL
	clGetPlatformIDs(0, NULL, &(unsigned){ 0 });
#endif
	printf("allocation %d\n", ALLOCATE(&address, 2 << 20));
	printf("launch %d\n", LAUNCH(NULL, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
#ifndef CUDA
	printf("found %d\n", dlsym(RTLD_DEFAULT, "hipMalloc") != NULL);
#endif
	return 0;
}
