/*
 * A stand-in for NVIDIA's library: one GPU at 0000:41:00.0, held by its power cap, with no call for its
 * clock.
 */
#include "tests/model/nvml.h"

#include <stdlib.h>
#include <string.h>

static int users;

static int answer(const void *device, unsigned *ret, unsigned value)
{
	if (device != &users)
		return INVALID_ARGUMENT;
	*ret = value;
	return users > 0 ? SUCCESS : UNINITIALIZED;
}

EXPORT(nvmlInit_v2, void)
{
	/* The test that it is left asleep goes by this. */
	if (getenv("NVML_MUST_NOT_START"))
		abort();
	users++;
	return SUCCESS;
}

EXPORT(nvmlShutdown, void)
{
	users--;
	return SUCCESS;
}

EXPORT(nvmlDeviceGetHandleByPciBusId_v2, const char *address, void **ret)
{
	*ret = &users;
	return strcmp(address, "0000:41:00.0") == 0 ? SUCCESS : NOT_FOUND;
}

EXPORT(nvmlDeviceGetProcessUtilization, void)
{
	return NOT_FOUND;
}

EXPORT(nvmlDeviceGetMemoryInfo, void *device, unsigned long long ret[3])
{
	ret[0] = 24ull << 30; /* total, free and used */
	ret[1] = 18ull << 30;
	ret[2] = 6ull << 30;
	return device == &users ? SUCCESS : INVALID_ARGUMENT;
}

EXPORT(nvmlDeviceGetUtilizationRates, void *device, unsigned ret[2])
{
	ret[1] = 41;
	return answer(device, ret, 99);
}

EXPORT(nvmlDeviceGetPowerUsage, void *device, unsigned *ret)
{
	return answer(device, ret, 301500);
}

EXPORT(nvmlDeviceGetEnforcedPowerLimit, void *device, unsigned *ret)
{
	return answer(device, ret, 350000);
}

EXPORT(nvmlDeviceGetTemperature, void *device, int sensor, unsigned *ret)
{
	if (getenv("NVML_IS_NEW"))
		return NOT_SUPPORTED;
	return sensor == 0 ? answer(device, ret, 71) : INVALID_ARGUMENT;
}

/* Only the threshold of slowdown, as on older cards. */
EXPORT(nvmlDeviceGetTemperatureThreshold, void *device, int kind, unsigned *ret)
{
	return kind == 1 && !getenv("NVML_IS_NEW") ? answer(device, ret, 95) : NOT_SUPPORTED;
}

/* With NVML_IS_NEW, these two take the place of those. Each struct begins with its size and version. */
EXPORT(nvmlDeviceGetTemperatureV, void *device, unsigned ret[3])
{
	if (ret[0] != (12 | 1 << 24))
		return VERSION_MISMATCH;
	return getenv("NVML_IS_NEW") && ret[1] == 0 ? answer(device, &ret[2], 68) : NOT_SUPPORTED;
}

EXPORT(nvmlDeviceGetMarginTemperature, void *device, unsigned ret[2])
{
	if (ret[0] != (8 | 1 << 24))
		return VERSION_MISMATCH;
	return getenv("NVML_IS_NEW") ? answer(device, &ret[1], 20) : NOT_SUPPORTED;
}

/* Under its older name. */
EXPORT(nvmlDeviceGetCurrentClocksThrottleReasons, void *device, unsigned long long *ret)
{
	*ret = 0x4;
	return device == &users ? SUCCESS : INVALID_ARGUMENT;
}
