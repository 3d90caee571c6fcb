#include "kernels/opencl/snapshot.h"

#include "kernels/opencl/device.h"
#include "kernels/opencl/memory.h"

/* Kept with the program's kernel, as making one costs milliseconds on some runtimes. */
struct twin_kernel {
	struct twin_kernel *next;
	cl_device_id device;
	bool keeps_arguments;	/* alive, as rusticl 22 does */
	cl_kernel handles[2];	/* by_worker is the index */
	size_t max_group_items; /* 0: it cannot stand in */
};

struct snapshot {
	struct kernel *kernel;
	const struct twin_kernel *twin_kernel;
	cl_uint count;
	struct {
		struct argument argument;
		struct retained retained;
	} kept[];
};

void twin_kernels_free(struct twin_kernel *list)
{
	for (struct twin_kernel *next; list; list = next) {
		next = list->next;
		for (size_t i = 0; i < ARRAY_SIZE(list->handles); i++)
			if (list->handles[i])
				driver.clReleaseKernel(list->handles[i]);
		free(list);
	}
}

static size_t group_info(cl_kernel handle, cl_device_id device, cl_kernel_work_group_info name)
{
	size_t value = 0;

	driver.clGetKernelWorkGroupInfo(handle, device, name, sizeof(value), &value, NULL);
	return value;
}

static void open_twin_kernel(struct twin_kernel *own, const struct kernel *kernel, const struct twin *twin,
			     cl_program program)
{
	for (size_t i = 0; i < ARRAY_SIZE(own->handles); i++)
		if (!(own->handles[i] = driver.clCreateKernel(program, kernel->function->name, NULL)))
			return;
	/* Intel's compiler chooses a SIMD width for each kernel, and the program has asked for that of its
	 * own. */
	if (twin->code.traits & TRAIT_SEES_SUB_GROUPS &&
	    group_info(own->handles[0], own->device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE) !=
		    group_info(kernel->handle, own->device, CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE))
		return;
	/* Where the limits are the same, the runtime judges a slice as it would the launch. Some take more.
	 */
	own->max_group_items = group_info(kernel->handle, own->device, CL_KERNEL_WORK_GROUP_SIZE);
	if (own->max_group_items == group_info(own->handles[0], own->device, CL_KERNEL_WORK_GROUP_SIZE))
		own->max_group_items = SIZE_MAX;
}

static const struct twin_kernel *find_twin_kernel(struct kernel *kernel, const struct twin *twin,
						  cl_program program, cl_device_id device)
{
	pthread_mutex_lock(&kernel->twin_lock);
	struct twin_kernel *own = kernel->twin_kernels;
	while (own && own->device != device)
		own = own->next;
	if (!own && (own = malloc(sizeof(*own)))) {
		*own = (struct twin_kernel){ .next = kernel->twin_kernels, .device = device };
		own->keeps_arguments = device_get(device)->runtime == RUNTIME_RUSTICL;
		kernel->twin_kernels = own;
		open_twin_kernel(own, kernel, twin, program);
	}
	pthread_mutex_unlock(&kernel->twin_lock);
	return own;
}

static bool keep_argument(struct snapshot *snapshot, struct argument argument)
{
	void *bytes = argument.bytes ? malloc(argument.size + 1) : NULL;

	if (argument.bytes && !bytes)
		return false;
	if (bytes)
		argument.bytes = memcpy(bytes, argument.bytes, argument.size);
	if (argument.kind == ARGUMENT_VALUE)
		memory_retain_argument(bytes, argument.size, &snapshot->kept[snapshot->count].retained);
	snapshot->kept[snapshot->count++].argument = argument;
	return true;
}

struct snapshot *snapshot_take(struct kernel *kernel, struct twin *twin, cl_device_id device,
			       uint64_t group_items, enum verdict *ret_verdict)
{
	cl_program program = twin_program(twin, ret_verdict);

	if (!program)
		return NULL;
	const struct twin_kernel *twin_kernel = find_twin_kernel(kernel, twin, program, device);
	struct snapshot *snapshot =
		twin_kernel && group_items <= twin_kernel->max_group_items && !kernel->lost_an_argument
			? calloc(1, sizeof(*snapshot) + kernel->argument_count * sizeof(*snapshot->kept))
			: NULL;

	*ret_verdict = WHOLE_REFUSED;
	if (!snapshot)
		return NULL;
	snapshot->kernel = object_hold(kernel);
	snapshot->twin_kernel = twin_kernel;
	for (cl_uint i = 0; i < kernel->argument_count; i++)
		if (!keep_argument(snapshot, kernel->arguments[i])) {
			snapshot_free(snapshot);
			return NULL;
		}
	*ret_verdict = VERDICT_SLICED;
	return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	for (cl_uint i = 0; i < snapshot->count; i++) {
		memory_release_argument(snapshot->kept[i].retained);
		free(snapshot->kept[i].argument.bytes);
	}
	object_drop(snapshot->kernel);
	free(snapshot);
}

static cl_int replay(cl_kernel handle, const struct argument *argument)
{
	switch (argument->kind) {
	case ARGUMENT_VALUE:
	case ARGUMENT_SIZE_ONLY:
		return driver.clSetKernelArg(handle, argument->key, argument->size, argument->bytes);
	case ARGUMENT_SVM_POINTER:
		return driver.clSetKernelArgSVMPointer(handle, argument->key, *(void **)argument->bytes);
	case ARGUMENT_EXEC_INFO:
		return driver.clSetKernelExecInfo(handle, argument->key, argument->size, argument->bytes);
	default:
		return CL_INVALID_KERNEL_ARGS;
	}
}

/* Only a buffer may be set to null; for an image rusticl crashes. */
static bool is_buffer(cl_mem memory)
{
	cl_mem_object_type type = 0;

	if (memory)
		driver.clGetMemObjectInfo(memory, CL_MEM_TYPE, sizeof(type), &type, NULL);
	return type == CL_MEM_OBJECT_BUFFER;
}

cl_int snapshot_launch(const struct snapshot *snapshot, bool by_worker, cl_command_queue queue,
		       const struct grid *slice, cl_uint wait_count, const cl_event *wait_list,
		       cl_event *event)
{
	cl_kernel handle = snapshot->twin_kernel->handles[by_worker];
	cl_int error = CL_SUCCESS;

	if (!by_worker)
		pthread_mutex_lock(&snapshot->kernel->twin_lock);
	for (cl_uint i = 0; !error && i < snapshot->count; i++)
		error = replay(handle, &snapshot->kept[i].argument);
	if (!error)
		error = driver.clEnqueueNDRangeKernel(queue, handle, slice->work_dim, slice->offset,
						      slice->global, slice->local, wait_count, wait_list,
						      event);
	for (cl_uint i = 0; snapshot->twin_kernel->keeps_arguments && i < snapshot->count; i++)
		if (is_buffer(snapshot->kept[i].retained.memory))
			driver.clSetKernelArg(handle, snapshot->kept[i].argument.key, sizeof(cl_mem), NULL);
	if (!by_worker)
		pthread_mutex_unlock(&snapshot->kernel->twin_lock);
	return error;
}
