#include "kernels/opencl/kernel.h"

#include "kernels/opencl/snapshot.h"

_Atomic bool kernel_arguments_may_be_hidden;

static void destroy_kernel(void *record)
{
	struct kernel *kernel = record;

	for (cl_uint i = 0; kernel->arguments && i < kernel->argument_count; i++)
		free(kernel->arguments[i].bytes);
	free(kernel->arguments);
	twin_kernels_free(kernel->twin_kernels);
	pthread_mutex_destroy(&kernel->twin_lock);
	object_drop(kernel->twins);
	object_drop(kernel->function);
	object_drop(kernel->program);
	free(kernel);
}

static struct kernel *add_kernel(cl_kernel handle, struct program *program, struct twin *twins)
{
	AUTO_FREE char *name = NULL;
	size_t size = 0;
	cl_uint count = 0;

	if (!handle || driver.clGetKernelInfo(handle, CL_KERNEL_NUM_ARGS, sizeof(count), &count, NULL) ||
	    driver.clGetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME, 0, NULL, &size) ||
	    !(name = calloc(1, size + 1)) ||
	    driver.clGetKernelInfo(handle, CL_KERNEL_FUNCTION_NAME, size, name, NULL))
		return NULL;
	struct kernel *kernel = calloc(1, sizeof(*kernel));
	if (!kernel)
		return NULL;

	kernel->handle = handle;
	kernel->twins = twins ? object_hold(twins) : program_twins(program);
	kernel->twin_lock = (pthread_mutex_t)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
	kernel->parameter_count = kernel->argument_count = count;
	kernel->arguments = calloc(count + 1, sizeof(*kernel->arguments));
	kernel->program = object_hold(program);
	kernel->function = program_function(kernel->program, name);
	if (!kernel->arguments || !kernel->function) {
		destroy_kernel(kernel);
		return NULL;
	}
	object_add(&kernel->object, OBJECT_KERNEL, handle, destroy_kernel);
	return kernel;
}

static void record_argument(struct kernel *kernel, cl_uint slot, struct argument new)
{
	struct argument *argument = &kernel->arguments[slot];
	void *bytes = argument->bytes;

	if (new.bytes && (!bytes || new.size != argument->size)) {
		free(bytes);
		bytes = malloc(new.size + 1);
	}
	if (new.bytes && bytes) {
		memcpy(bytes, new.bytes, new.size);
	} else {
		kernel->lost_an_argument |= new.bytes != NULL;
		free(bytes);
		bytes = NULL;
	}
	new.bytes = bytes;
	new.signature = cost_sign_argument(slot, bytes, new.size);
	*argument = new;
}

static void record_parameter(cl_kernel handle, struct argument argument)
{
	struct kernel *kernel = object_find(OBJECT_KERNEL, handle);

	if (kernel && argument.key < kernel->parameter_count)
		record_argument(kernel, argument.key, argument);
}

static void record_exec_info(struct kernel *kernel, struct argument info)
{
	cl_uint slot = kernel->parameter_count;

	while (slot < kernel->argument_count && kernel->arguments[slot].key != info.key)
		slot++;
	if (slot == kernel->argument_count) {
		struct argument *more = reallocarray(kernel->arguments, slot + 1, sizeof(*more));

		if (!more) {
			kernel->lost_an_argument = true;
			return;
		}
		kernel->arguments = more;
		more[kernel->argument_count++] = (struct argument){ 0 };
	}
	record_argument(kernel, slot, info);
}

static cl_int set_argument(cl_kernel handle, cl_uint index, size_t size, const void *value)
{
	const cl_int error = driver.clSetKernelArg(handle, index, size, value);

	if (!error)
		record_parameter(handle, (struct argument){ value ? ARGUMENT_VALUE : ARGUMENT_SIZE_ONLY,
							    index,
							    size,
							    (void *)value,
							    { 0 } });
	return error;
}

static cl_int set_svm_argument(cl_kernel handle, cl_uint index, const void *pointer)
{
	const cl_int error = driver.clSetKernelArgSVMPointer(handle, index, pointer);

	if (!error)
		record_parameter(
			handle,
			(struct argument){ ARGUMENT_SVM_POINTER, index, sizeof(pointer), &pointer, { 0 } });
	return error;
}

static cl_int set_exec_info(cl_kernel handle, cl_kernel_exec_info name, size_t size, const void *value)
{
	const cl_int error = driver.clSetKernelExecInfo(handle, name, size, value);
	struct kernel *kernel = object_find(OBJECT_KERNEL, handle);

	if (!error && kernel)
		record_exec_info(kernel,
				 (struct argument){ ARGUMENT_EXEC_INFO, name, size, (void *)value, { 0 } });
	return error;
}

static cl_kernel create_kernel(cl_program program, const char *name, cl_int *error_ret)
{
	cl_kernel handle = driver.clCreateKernel(program, name, error_ret);

	add_kernel(handle, object_find(OBJECT_PROGRAM, program), NULL);
	return handle;
}

static cl_int create_all_kernels(cl_program program, cl_uint room, cl_kernel *handles, cl_uint *count_ret)
{
	cl_uint count = 0;
	const cl_int error =
		driver.clCreateKernelsInProgram(program, room, handles, count_ret ? count_ret : &count);

	if (!error && count_ret)
		count = *count_ret;
	for (cl_uint i = 0; !error && handles && i < count; i++)
		add_kernel(handles[i], object_find(OBJECT_PROGRAM, program), NULL);
	return error;
}

static cl_kernel clone_kernel(cl_kernel original_handle, cl_int *error_ret)
{
	cl_kernel handle = driver.clCloneKernel(original_handle, error_ret);
	const struct kernel *original = object_find(OBJECT_KERNEL, original_handle);
	struct kernel *clone = original ? add_kernel(handle, original->program, original->twins) : NULL;

	if (!clone)
		return handle;
	clone->lost_an_argument = original->lost_an_argument;
	for (cl_uint i = 0; i < original->argument_count; i++)
		if (i < original->parameter_count)
			record_argument(clone, i, original->arguments[i]);
		else
			record_exec_info(clone, original->arguments[i]);
	return handle;
}

static cl_int retain_kernel(cl_kernel handle)
{
	object_hold_handle(OBJECT_KERNEL, handle);
	return driver.clRetainKernel(handle);
}

static cl_int release_kernel(cl_kernel handle)
{
	object_drop_handle(OBJECT_KERNEL, handle);
	return driver.clReleaseKernel(handle);
}

void kernel_install(cl_icd_dispatch *table)
{
	table->clCreateKernel = create_kernel;
	table->clCreateKernelsInProgram = create_all_kernels;
	table->clCloneKernel = clone_kernel;
	table->clRetainKernel = retain_kernel;
	table->clReleaseKernel = release_kernel;
	table->clSetKernelArg = set_argument;
	table->clSetKernelArgSVMPointer = set_svm_argument;
	table->clSetKernelExecInfo = set_exec_info;
}
