/*
 * For LD_AUDIT, in a container or a Flatpak: has the dynamic loader load our front ends for CUDA and HIP.
 * From outside, nobody knows where the driver is in there, or can add to the image's LD_LIBRARY_PATH. A C
 * library that is too old for the front ends cannot load this either, and then programs run without them.
 */
#include "kernels/control/handover.h"

#include <link.h>

#define AUDIT_EXPORT __attribute__((visibility("default")))

static char cuda_path[PATH_MAX], hip_path[PATH_MAX], driver_name[] = "libcuda.so.1";

AUDIT_EXPORT unsigned la_version(unsigned version)
{
	Dl_info self;

	if (!dladdr(driver_name, &self))
		return 0;
	const int length = (int)(basename(self.dli_fname) - self.dli_fname);
	snprintf(cuda_path, sizeof(cuda_path), "%.*s" CUDA_FILE_NAME, length, self.dli_fname);
	snprintf(hip_path, sizeof(hip_path), "%.*s" HIP_FILE_NAME, length, self.dli_fname);
	return MIN(version, LAV_CURRENT);
}

/* NOLINTNEXTLINE(readability-*): link.h declares it */
AUDIT_EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned stage)
{
	(void)cookie;
	if (stage != LA_SER_ORIG)
		return (char *)name;
	if (strcmp(name, driver_name) == 0 || strcmp(name, "libcuda.so") == 0)
		return cuda_path;
	/* What we return is searched for as usual, and is not shown to us as a first name again. */
	if (strcmp(name, CUDA_DRIVER_LINK) == 0)
		return driver_name;
	return strcmp(name, HIP_FILE_NAME) == 0 ? hip_path : (char *)name;
}
