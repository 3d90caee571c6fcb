#include "kernels/opencl/runtime_check.h"

#include "kernels/opencl/cache.h"
#include "kernels/opencl/event.h"
#include "kernels/opencl/gate_check.h"
#include "kernels/opencl/id_check.h"

#define TRUSTED_ID_BITS 64
#define NO (-1)

static pthread_mutex_t check_lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_trusted(void)
{
	return strcmp(secure_getenv("GPUNICE_TRUST_RUNTIME") ?: "", "1") == 0;
}

static uint64_t runtime_key(cl_device_id device)
{
	static const cl_device_info names[] = { CL_DEVICE_NAME, CL_DEVICE_VERSION, CL_DRIVER_VERSION };
	uint64_t key = HASH_START;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		AUTO_FREE char *text = device_text(driver.clGetDeviceInfo, device, names[i]);

		if (text)
			key = hash_bytes(key, text, strlen(text) + 1);
	}
	/* It decides whether ROCm runs commands in the caller's thread. */
	const char *dispatch = secure_getenv("AMD_DIRECT_DISPATCH") ?: "";
	return hash_bytes(key, dispatch, strlen(dispatch));
}

static int recall(const char *topic, cl_device_id device)
{
	size_t size;
	AUTO_FREE const unsigned char *verdict = cache_get(topic, runtime_key(device), &size);

	return verdict && size == 1 ? *verdict : NO;
}

static void remember(const char *topic, cl_device_id device, unsigned char verdict)
{
	cache_put(topic, runtime_key(device), &verdict, 1);
}

static void warn_of(cl_device_id device, const char *what)
{
	AUTO_FREE char *name = device_text(driver.clGetDeviceInfo, device, CL_DEVICE_NAME);

	job_warn("the runtime of %s %s", name ?: "a device", what);
}

static int find_id_bits(cl_context context, cl_device_id device)
{
	int bits = is_trusted() ? TRUSTED_ID_BITS : recall("runtime", device);

	/* A check that could not run, for lack of memory perhaps, says nothing about the next run. */
	if (bits == NO && (bits = id_check_run(context, device)) != ID_CHECK_NOT_RUN)
		remember("runtime", device, bits);
	if (bits == 0)
		warn_of(device, "gives wrong ids in slices, so its kernels run whole; they are still paced");
	else if (bits == ID_CHECK_NOT_RUN)
		warn_of(device,
			"could not run the slicing check, so its kernels run whole; they are still paced");
	return bits > 0 ? bits : NO;
}

unsigned runtime_check_id_bits(cl_context context, cl_device_id handle)
{
	struct device *device = device_get(handle);

	if (!device || !runtime_check_takes_gates(context, handle, device))
		return 0;
	pthread_mutex_lock(&check_lock);
	if (device->id_bits == 0)
		device->id_bits = find_id_bits(context, handle);
	pthread_mutex_unlock(&check_lock);
	return device->id_bits > 0 ? device->id_bits : 0;
}

static bool try_gates(cl_context context, cl_device_id handle, const struct device *device)
{
	if (device->breaks_on_gates) {
		job_warn(
			"PoCL's basic device cannot hold work back, so its kernels are neither sliced nor paced");
		return false;
	}
	if (is_trusted() || recall("gates", handle) != NO)
		return true;
	/* A deadline can pass for other reasons, so only a pass is kept. */
	if (gate_check_passes(context, handle)) {
		remember("gates", handle, true);
		return true;
	}
	warn_of(handle, "cannot hold work back, so its kernels are neither sliced nor paced "
			"(with ROCm, try AMD_DIRECT_DISPATCH=0)");
	return false;
}

bool runtime_check_takes_gates(cl_context context, cl_device_id handle, struct device *device)
{
	/* A callback may be keeping the runtime from running the check. */
	if (device->takes_gates == 0 && !event_in_callback()) {
		pthread_mutex_lock(&check_lock);
		if (device->takes_gates == 0)
			device->takes_gates = try_gates(context, handle, device) ? 1 : NO;
		pthread_mutex_unlock(&check_lock);
	}
	return device->takes_gates > 0;
}
