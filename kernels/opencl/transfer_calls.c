/* The calls that enqueue a transfer. One whose arguments cannot be copied goes to the driver as it is. */
#include "kernels/opencl/command.h"
#include "kernels/opencl/enqueue.h"
#include "kernels/opencl/memory.h"
#include "kernels/opencl/wait.h"

/* No valid offset, size or pitch comes near it, and sums of those below it cannot wrap. */
#define BEYOND_ANY_MEMORY (UINT64_C(1) << 48)
#define MAX_ROWS (1 << 24)

#define AS_IT_IS(function, ...)                                                                              \
	COMMAND(queue, NULL, driver.function(queue, __VA_ARGS__, wait_count, wait_list, event))

static size_t image_info(cl_mem image, cl_image_info name)
{
	size_t value = 0;

	driver.clGetImageInfo(image, name, sizeof(value), &value, NULL);
	return value;
}

/* 0 for what is no image, or has mipmaps, and so origins of four parts. */
static size_t pixel_bytes(cl_mem image)
{
	cl_uint levels = 0;

	driver.clGetImageInfo(image, CL_IMAGE_NUM_MIP_LEVELS, sizeof(levels), &levels, NULL);
	return levels > 1 ? 0 : image_info(image, CL_IMAGE_ELEMENT_SIZE);
}

static cl_mem storage_of(cl_mem memory)
{
	cl_mem parent = NULL;

	if (memory)
		driver.clGetMemObjectInfo(memory, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(parent), &parent, NULL);
	return parent && parent != memory ? storage_of(parent) : memory;
}

static bool is_plain(const struct transfer_end *end, const size_t region[3])
{
	const size_t row_pitch = end->row_pitch ?: region[0];

	return (end->at[0] | end->at[1] | end->at[2] | row_pitch | region[0]) < BEYOND_ANY_MEMORY &&
	       (region[1] | region[2]) < MAX_ROWS && row_pitch >= region[0] &&
	       (end->slice_pitch == 0 || end->slice_pitch / MAX(row_pitch, 1) >= region[1]);
}

/* The driver checks only the last part as the program's call is made, so that must show any error of the
 * whole. */
static bool is_divisible(const struct transfer *transfer)
{
	const struct transfer_end *from = &transfer->from, *to = &transfer->to;

	if (!is_plain(from, transfer->region) || !is_plain(to, transfer->region))
		return false;
	if (from->svm)
		return (uintptr_t)MAX(from->svm, to->svm) - (uintptr_t)MIN(from->svm, to->svm) >=
		       transfer->region[0];
	if (transfer->kind == TRANSFER_COPY_BUFFER && from->memory == to->memory)
		return MAX(from->at[0], to->at[0]) - MIN(from->at[0], to->at[0]) >= transfer->region[0];
	return !from->memory || storage_of(from->memory) != storage_of(to->memory);
}

static struct transfer_end place(cl_mem memory, const size_t at[3])
{
	return (struct transfer_end){ .memory = memory, .at = { at[0], at[1], at[2] } };
}

static cl_int send_region(struct transfer transfer, const size_t region[3], cl_command_queue queue,
			  WAIT_PARAMETERS)
{
	memcpy(transfer.region, region, sizeof(transfer.region));
	transfer.pixel_bytes = transfer.pixel_bytes ?: 1;
	transfer.is_divisible = transfer.kind < TRANSFER_MIGRATE && is_divisible(&transfer);
	return enqueue(&(struct call){ .queue = queue,
				       .transfer = &transfer,
				       .wait_count = wait_count,
				       .wait_list = wait_list,
				       .event = event });
}

static cl_int send_range(struct transfer transfer, size_t size, cl_command_queue queue, WAIT_PARAMETERS)
{
	return send_region(transfer, (size_t[]){ size, 1, 1 }, queue, wait_count, wait_list, event);
}

static struct transfer fill(enum transfer_kind kind, struct transfer_end to, const void *pattern,
			    size_t pattern_size)
{
	struct transfer transfer = { .kind = kind, .to = to, .pattern_size = pattern_size };

	memcpy(transfer.pattern, pattern, pattern_size);
	return transfer;
}

static cl_int fill_buffer(cl_command_queue queue, cl_mem buffer, const void *pattern, size_t pattern_size,
			  size_t at, size_t size, WAIT_PARAMETERS)
{
	if (!pattern || pattern_size > TRANSFER_PATTERN_MAX)
		return AS_IT_IS(clEnqueueFillBuffer, buffer, pattern, pattern_size, at, size);
	return send_range(fill(TRANSFER_FILL_BUFFER, (struct transfer_end){ .memory = buffer, .at = { at } },
			       pattern, pattern_size),
			  size, queue, wait_count, wait_list, event);
}

static cl_int fill_svm(cl_command_queue queue, void *svm, const void *pattern, size_t pattern_size,
		       size_t size, WAIT_PARAMETERS)
{
	if (!svm || !pattern || pattern_size > TRANSFER_PATTERN_MAX)
		return AS_IT_IS(clEnqueueSVMMemFill, svm, pattern, pattern_size, size);
	return send_range(fill(TRANSFER_FILL_SVM, (struct transfer_end){ .svm = svm }, pattern, pattern_size),
			  size, queue, wait_count, wait_list, event);
}

static cl_int fill_image(cl_command_queue queue, cl_mem image, const void *colour, const size_t *at,
			 const size_t *region, WAIT_PARAMETERS)
{
	const size_t pixel = pixel_bytes(image);
	cl_image_format format;

	if (!pixel || !colour || !at || !region ||
	    driver.clGetImageInfo(image, CL_IMAGE_FORMAT, sizeof(format), &format, NULL))
		return AS_IT_IS(clEnqueueFillImage, image, colour, at, region);

	struct transfer transfer =
		fill(TRANSFER_FILL_IMAGE, place(image, at), colour,
		     format.image_channel_order == CL_DEPTH ? sizeof(cl_float) : sizeof(cl_float4));
	transfer.pixel_bytes = pixel;
	return send_region(transfer, region, queue, wait_count, wait_list, event);
}

static cl_int copy_buffer(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_at, size_t to_at,
			  size_t size, WAIT_PARAMETERS)
{
	return send_range((struct transfer){ .kind = TRANSFER_COPY_BUFFER,
					     .from = { .memory = from, .at = { from_at } },
					     .to = { .memory = to, .at = { to_at } } },
			  size, queue, wait_count, wait_list, event);
}

static cl_int copy_svm(cl_command_queue queue, cl_bool blocking, void *to, const void *from, size_t size,
		       WAIT_PARAMETERS)
{
	cl_event own = NULL;

	if (!to || !from)
		return AS_IT_IS(clEnqueueSVMMemcpy, blocking, to, from, size);
	if (blocking && !event)
		event = &own;
	cl_int error = send_range(
		(struct transfer){ .kind = TRANSFER_COPY_SVM, .from.svm = (char *)from, .to.svm = to }, size,
		queue, wait_count, wait_list, event);
	if (blocking && !error)
		error = wait_ended(object_find(OBJECT_QUEUE, queue), wait_for_command(queue, *event));
	if (own)
		driver.clReleaseEvent(own);
	return error;
}

static cl_int copy_rectangle(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_at,
			     const size_t *to_at, const size_t *region, size_t from_row, size_t from_slice,
			     size_t to_row, size_t to_slice, WAIT_PARAMETERS)
{
	if (!from_at || !to_at || !region)
		return AS_IT_IS(clEnqueueCopyBufferRect, from, to, from_at, to_at, region, from_row,
				from_slice, to_row, to_slice);

	struct transfer transfer = { .kind = TRANSFER_COPY_RECTANGLE,
				     .from = place(from, from_at),
				     .to = place(to, to_at) };
	transfer.from.row_pitch = from_row;
	transfer.from.slice_pitch = from_slice;
	transfer.to.row_pitch = to_row;
	transfer.to.slice_pitch = to_slice;
	return send_region(transfer, region, queue, wait_count, wait_list, event);
}

static cl_int copy_image(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_at,
			 const size_t *to_at, const size_t *region, WAIT_PARAMETERS)
{
	const size_t pixel = pixel_bytes(from);

	if (!pixel || !pixel_bytes(to) || !from_at || !to_at || !region)
		return AS_IT_IS(clEnqueueCopyImage, from, to, from_at, to_at, region);
	return send_region((struct transfer){ .kind = TRANSFER_COPY_IMAGE,
					      .from = place(from, from_at),
					      .to = place(to, to_at),
					      .pixel_bytes = pixel },
			   region, queue, wait_count, wait_list, event);
}

static cl_int image_to_buffer(cl_command_queue queue, cl_mem from, cl_mem to, const size_t *from_at,
			      const size_t *region, size_t to_at, WAIT_PARAMETERS)
{
	const size_t pixel = pixel_bytes(from);

	if (!pixel || !from_at || !region)
		return AS_IT_IS(clEnqueueCopyImageToBuffer, from, to, from_at, region, to_at);
	return send_region((struct transfer){ .kind = TRANSFER_IMAGE_TO_BUFFER,
					      .from = place(from, from_at),
					      .to = { .memory = to, .at = { to_at } },
					      .pixel_bytes = pixel },
			   region, queue, wait_count, wait_list, event);
}

static cl_int buffer_to_image(cl_command_queue queue, cl_mem from, cl_mem to, size_t from_at,
			      const size_t *to_at, const size_t *region, WAIT_PARAMETERS)
{
	const size_t pixel = pixel_bytes(to);

	if (!pixel || !to_at || !region)
		return AS_IT_IS(clEnqueueCopyBufferToImage, from, to, from_at, to_at, region);
	return send_region((struct transfer){ .kind = TRANSFER_BUFFER_TO_IMAGE,
					      .from = { .memory = from, .at = { from_at } },
					      .to = place(to, to_at),
					      .pixel_bytes = pixel },
			   region, queue, wait_count, wait_list, event);
}

static cl_int migrate(cl_command_queue queue, cl_uint count, const cl_mem *objects,
		      cl_mem_migration_flags flags, WAIT_PARAMETERS)
{
	size_t bytes = 1;

	for (cl_uint i = 0; objects && i < count; i++) {
		size_t size = 0;

		driver.clGetMemObjectInfo(objects[i], CL_MEM_SIZE, sizeof(size), &size, NULL);
		bytes += size;
	}
	return send_range(
		(struct transfer){
			.kind = TRANSFER_MIGRATE, .object_count = count, .objects = objects, .flags = flags },
		bytes, queue, wait_count, wait_list, event);
}

static cl_int migrate_svm(cl_command_queue queue, cl_uint count, const void **pointers, const size_t *sizes,
			  cl_mem_migration_flags flags, WAIT_PARAMETERS)
{
	size_t bytes = 0;

	for (cl_uint i = 0; i < count; i++)
		bytes += sizes && sizes[i] > 0 ? sizes[i]
					       : memory_svm_bytes(pointers ? pointers[i] : NULL) + 1;
	return send_range((struct transfer){ .kind = TRANSFER_MIGRATE_SVM,
					     .object_count = count,
					     .objects = pointers,
					     .object_sizes = sizes,
					     .flags = flags },
			  bytes, queue, wait_count, wait_list, event);
}

void transfer_install(cl_icd_dispatch *table)
{
	table->clEnqueueFillBuffer = fill_buffer;
	table->clEnqueueSVMMemFill = fill_svm;
	table->clEnqueueFillImage = fill_image;
	table->clEnqueueCopyBuffer = copy_buffer;
	table->clEnqueueSVMMemcpy = copy_svm;
	table->clEnqueueCopyBufferRect = copy_rectangle;
	table->clEnqueueCopyImage = copy_image;
	table->clEnqueueCopyImageToBuffer = image_to_buffer;
	table->clEnqueueCopyBufferToImage = buffer_to_image;
	table->clEnqueueMigrateMemObjects = migrate;
	table->clEnqueueSVMMigrateMem = migrate_svm;
}
