#include "kernels/opencl/memory.h"

#include "kernels/core/memory.h"

/* Bytes count from creation until the program lets go, so that a release makes room at once. */
struct allocation {
	struct object object;
	size_t bytes;
	pid_t owner;		   /* a forked child has the record, but was never charged */
	struct allocation *parent; /* of a sub-buffer, or of an image over a buffer */
};

static void destroy_allocation(void *record)
{
	struct allocation *allocation = record;

	if (allocation->owner == getpid())
		memory_refund(allocation->bytes);
	object_drop(allocation->parent);
	free(allocation);
}

/* Takes over bytes that are already charged. */
static void *record_allocation(enum object_kind kind, void *handle, size_t bytes, cl_mem parent)
{
	struct allocation *allocation = handle ? malloc(sizeof(*allocation)) : NULL;

	if (!allocation) {
		memory_refund(bytes);
		return handle;
	}
	memory_note_peak();
	allocation->bytes = bytes;
	allocation->owner = getpid();
	allocation->parent = parent ? object_hold_handle(OBJECT_MEMORY, parent) : NULL;
	object_add(&allocation->object, kind, handle, destroy_allocation);
	return handle;
}

/* The errors are those of a device that really has this little memory. */
static bool admit_buffer(size_t bytes, cl_int *error_ret)
{
	if (memory_charge(bytes))
		return true;
	set_error(error_ret,
		  bytes > memory_cap() ? CL_INVALID_BUFFER_SIZE : CL_MEM_OBJECT_ALLOCATION_FAILURE);
	return false;
}

static cl_mem create_buffer(cl_context context, cl_mem_flags flags, size_t size, void *host,
			    cl_int *error_ret)
{
	if (!admit_buffer(size, error_ret))
		return NULL;
	return record_allocation(OBJECT_MEMORY, driver.clCreateBuffer(context, flags, size, host, error_ret),
				 size, NULL);
}

static cl_mem create_buffer_with_properties(cl_context context, const cl_mem_properties *properties,
					    cl_mem_flags flags, size_t size, void *host, cl_int *error_ret)
{
	if (!admit_buffer(size, error_ret))
		return NULL;
	return record_allocation(
		OBJECT_MEMORY,
		driver.clCreateBufferWithProperties(context, properties, flags, size, host, error_ret), size,
		NULL);
}

/* For objects whose size only the driver can work out. One over a parent takes no memory of its own. */
static cl_mem admit_created(cl_mem memory, cl_mem parent, cl_int *error_ret)
{
	size_t bytes = 0;

	if (memory && !parent)
		driver.clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof(bytes), &bytes, NULL);
	if (memory_charge(bytes))
		return record_allocation(OBJECT_MEMORY, memory, bytes, parent);
	driver.clReleaseMemObject(memory);
	set_error(error_ret, CL_MEM_OBJECT_ALLOCATION_FAILURE);
	return NULL;
}

static cl_mem create_sub_buffer(cl_mem parent, cl_mem_flags flags, cl_buffer_create_type type,
				const void *region, cl_int *error_ret)
{
	return admit_created(driver.clCreateSubBuffer(parent, flags, type, region, error_ret), parent,
			     error_ret);
}

static cl_mem create_image(cl_context context, cl_mem_flags flags, const cl_image_format *format,
			   const cl_image_desc *shape, void *host, cl_int *error_ret)
{
	return admit_created(driver.clCreateImage(context, flags, format, shape, host, error_ret),
			     shape ? shape->buffer : NULL, error_ret);
}

static cl_mem create_image_with_properties(cl_context context, const cl_mem_properties *properties,
					   cl_mem_flags flags, const cl_image_format *format,
					   const cl_image_desc *shape, void *host, cl_int *error_ret)
{
	return admit_created(driver.clCreateImageWithProperties(context, properties, flags, format, shape,
								host, error_ret),
			     shape ? shape->buffer : NULL, error_ret);
}

static cl_mem create_image_2d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
			      size_t width, size_t height, size_t row_pitch, void *host, cl_int *error_ret)
{
	return admit_created(
		driver.clCreateImage2D(context, flags, format, width, height, row_pitch, host, error_ret),
		NULL, error_ret);
}

static cl_mem create_image_3d(cl_context context, cl_mem_flags flags, const cl_image_format *format,
			      size_t width, size_t height, size_t depth, size_t row_pitch, size_t slice_pitch,
			      void *host, cl_int *error_ret)
{
	return admit_created(driver.clCreateImage3D(context, flags, format, width, height, depth, row_pitch,
						    slice_pitch, host, error_ret),
			     NULL, error_ret);
}

static cl_mem create_pipe(cl_context context, cl_mem_flags flags, cl_uint packet_size, cl_uint packets,
			  const cl_pipe_properties *properties, cl_int *error_ret)
{
	return admit_created(driver.clCreatePipe(context, flags, packet_size, packets, properties, error_ret),
			     NULL, error_ret);
}

static cl_int retain_memory(cl_mem memory)
{
	object_hold_handle(OBJECT_MEMORY, memory);
	return driver.clRetainMemObject(memory);
}

static cl_int release_memory(cl_mem memory)
{
	object_drop_handle(OBJECT_MEMORY, memory);
	return driver.clReleaseMemObject(memory);
}

static void *svm_alloc(cl_context context, cl_svm_mem_flags flags, size_t size, cl_uint alignment)
{
	if (!admit_buffer(size, NULL))
		return NULL;
	return record_allocation(OBJECT_SVM, driver.clSVMAlloc(context, flags, size, alignment), size, NULL);
}

size_t memory_svm_bytes(const void *pointer)
{
	const struct allocation *allocation = object_find(OBJECT_SVM, pointer);

	return allocation ? allocation->bytes : 0;
}

void memory_forget_svm(const void *pointer)
{
	object_drop_handle(OBJECT_SVM, pointer);
}

static void svm_free(cl_context context, void *pointer)
{
	memory_forget_svm(pointer);
	driver.clSVMFree(context, pointer);
}

static cl_sampler create_sampler(cl_context context, cl_bool normalized, cl_addressing_mode addressing,
				 cl_filter_mode filter, cl_int *error_ret)
{
	return record_allocation(OBJECT_SAMPLER,
				 driver.clCreateSampler(context, normalized, addressing, filter, error_ret),
				 0, NULL);
}

static cl_sampler create_sampler_with_properties(cl_context context, const cl_sampler_properties *properties,
						 cl_int *error_ret)
{
	return record_allocation(OBJECT_SAMPLER,
				 driver.clCreateSamplerWithProperties(context, properties, error_ret), 0,
				 NULL);
}

static cl_int retain_sampler(cl_sampler sampler)
{
	object_hold_handle(OBJECT_SAMPLER, sampler);
	return driver.clRetainSampler(sampler);
}

static cl_int release_sampler(cl_sampler sampler)
{
	object_drop_handle(OBJECT_SAMPLER, sampler);
	return driver.clReleaseSampler(sampler);
}

bool memory_retain_argument(const void *value, size_t size, struct retained *ret)
{
	void *handle;

	if (!value || size != sizeof(handle))
		return false;
	memcpy(&handle, value, sizeof(handle));
	*ret = (struct retained){ 0 };
	if (object_find(OBJECT_MEMORY, handle) && driver.clRetainMemObject(handle) == CL_SUCCESS)
		ret->memory = handle;
	else if (object_find(OBJECT_SAMPLER, handle) && driver.clRetainSampler(handle) == CL_SUCCESS)
		ret->sampler = handle;
	return ret->memory || ret->sampler;
}

void memory_release_argument(struct retained retained)
{
	if (retained.memory)
		driver.clReleaseMemObject(retained.memory);
	if (retained.sampler)
		driver.clReleaseSampler(retained.sampler);
}

void memory_install(cl_icd_dispatch *table)
{
	table->clCreateBuffer = create_buffer;
	table->clCreateBufferWithProperties = create_buffer_with_properties;
	table->clCreateSubBuffer = create_sub_buffer;
	table->clCreateImage = create_image;
	table->clCreateImageWithProperties = create_image_with_properties;
	table->clCreateImage2D = create_image_2d;
	table->clCreateImage3D = create_image_3d;
	table->clCreatePipe = create_pipe;
	table->clRetainMemObject = retain_memory;
	table->clReleaseMemObject = release_memory;
	table->clSVMAlloc = svm_alloc;
	table->clSVMFree = svm_free;
	table->clCreateSampler = create_sampler;
	table->clCreateSamplerWithProperties = create_sampler_with_properties;
	table->clRetainSampler = retain_sampler;
	table->clReleaseSampler = release_sampler;
}
