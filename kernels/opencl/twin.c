#include "kernels/opencl/twin.h"

#include "kernels/opencl/cache.h"
#include "kernels/opencl/source.h"

static void destroy_twin(void *record)
{
	struct twin *twin = record;

	if (twin->handle)
		driver.clReleaseProgram(twin->handle);
	object_drop(twin->older);
	pthread_mutex_destroy(&twin->lock);
	free(twin->recipe);
	free(twin->options);
	free(twin);
}

struct twin *twin_new(cl_context context, cl_device_id device, struct scan_result code, struct twin *older)
{
	struct twin *twin = malloc(sizeof(*twin));

	if (!twin) {
		object_drop(older);
		return NULL;
	}
	*twin = (struct twin){ .older = older,
			       .context = context,
			       .device = device,
			       .code = code,
			       .lock = PTHREAD_MUTEX_INITIALIZER };
	object_init(&twin->object, destroy_twin);
	return twin;
}

struct twin *twin_find(struct twin *newest, cl_device_id device)
{
	cl_device_id parent = NULL;

	for (struct twin *twin = newest; twin; twin = twin->older)
		if (twin->device == device)
			return twin;
	if (newest)
		driver.clGetDeviceInfo(device, CL_DEVICE_PARENT_DEVICE, sizeof(parent), &parent, NULL);
	return parent ? twin_find(newest, parent) : NULL;
}

char *twin_options(const char *options)
{
	char *quiet;

	/* The program has had its warnings, and -Werror is not meant for the prelude. */
	return asprintf(&quiet, "%s -w", options ?: "") < 0 ? NULL : quiet;
}

static cl_program create(const struct twin *twin)
{
	if (twin->binary_size > 0)
		return driver.clCreateProgramWithBinary(twin->context, 1, &twin->device, &twin->binary_size,
							(const unsigned char **)&twin->recipe, NULL, NULL);
	AUTO_FREE const char *adapted = source_adapt(twin->recipe);
	return adapted ? driver.clCreateProgramWithSource(twin->context, 1, &adapted, NULL, NULL) : NULL;
}

static void make(struct twin *twin)
{
	twin->handle = create(twin);
	if (twin->handle && twin->options &&
	    driver.clBuildProgram(twin->handle, 1, &twin->device, twin->options, NULL, NULL) != CL_SUCCESS) {
		driver.clReleaseProgram(twin->handle);
		twin->handle = NULL;
	}
	/* A binary may be built again, with other options. */
	if (twin->binary_size == 0 || !twin->handle) {
		free(twin->recipe);
		twin->recipe = NULL;
	}
}

cl_program twin_program(struct twin *twin, enum verdict *ret_verdict)
{
	*ret_verdict = twin ? twin->code.verdict : WHOLE_FOREIGN_PROGRAM;
	if (*ret_verdict != VERDICT_SLICED)
		return NULL;

	pthread_mutex_lock(&twin->lock);
	if (!twin->handle && twin->recipe)
		make(twin);
	cl_program handle = twin->handle;
	pthread_mutex_unlock(&twin->lock);
	if (!handle)
		*ret_verdict = WHOLE_REDEFINES_IDS;
	return handle;
}

/* Returns the twin's binary after `room` free bytes, to be freed. */
static char *read_binary(cl_program handle, cl_device_id device, size_t room, size_t *ret_size)
{
	cl_device_id devices[DEVICES_MAX];
	size_t sizes[DEVICES_MAX] = { 0 }, total = room, devices_size = 0;
	char *places[DEVICES_MAX] = { 0 };

	if (driver.clGetProgramInfo(handle, CL_PROGRAM_DEVICES, sizeof(devices), devices, &devices_size) ||
	    driver.clGetProgramInfo(handle, CL_PROGRAM_BINARY_SIZES, sizeof(sizes), sizes, NULL))
		return NULL;
	const size_t count = devices_size / sizeof(*devices);
	size_t own = 0;

	while (own < count && devices[own] != device)
		own++;
	/* Not every runtime skips a null place, so each device gets one. */
	for (size_t i = 0; i < count; i++)
		total += sizes[i];
	char *bytes = own < count && sizes[own] > 0 ? malloc(total) : NULL;
	if (!bytes)
		return NULL;
	places[own] = bytes + room;
	for (size_t i = 0; i < count; i++)
		if (i != own)
			places[i] = bytes + (total -= sizes[i]);
	*ret_size = sizes[own];
	if (driver.clGetProgramInfo(handle, CL_PROGRAM_BINARIES, devices_size, places, NULL) == CL_SUCCESS)
		return bytes;
	free(bytes);
	return NULL;
}

/* An entry is the scan's result, so that a report can still give a reason, and then the binary, if any. */
void twin_store(struct twin *twin, const void *plain_binary, size_t size)
{
	const uint64_t key = hash_bytes(HASH_START, plain_binary, size);
	struct scan_result code = twin->code;
	size_t twin_size = 0;
	AUTO_FREE char *entry = cache_get("twin", key, &twin_size);

	/* The last two say nothing of the code. */
	if ((entry && twin_size > sizeof(code)) || code.verdict == WHOLE_FOREIGN_PROGRAM ||
	    code.verdict == WHOLE_RUNTIME_CHECK)
		return;
	cl_program handle = twin_program(twin, &code.verdict);
	if (!handle) {
		cache_put("twin", key, &code, sizeof(code));
		return;
	}
	AUTO_FREE char *bytes = read_binary(handle, twin->device, sizeof(code), &twin_size);
	if (bytes)
		cache_put("twin", key, memcpy(bytes, &code, sizeof(code)), sizeof(code) + twin_size);
}

void twin_recall(struct twin *twin, const void *plain_binary, size_t size)
{
	size_t entry_size = 0;
	char *entry = cache_get("twin", hash_bytes(HASH_START, plain_binary, size), &entry_size);

	if (entry && entry_size >= sizeof(twin->code)) {
		memcpy(&twin->code, entry, sizeof(twin->code));
		twin->binary_size = entry_size - sizeof(twin->code);
	}
	if (twin->code.verdict >= VERDICT_COUNT)
		twin->code.verdict = WHOLE_FOREIGN_PROGRAM;
	if (entry && twin->binary_size > 0)
		twin->recipe = memmove(entry, entry + sizeof(twin->code), twin->binary_size);
	else
		free(entry);
}
