#include "kernels/opencl/transfer.h"

/* A multiple of every pattern's size. */
#define RANGE_PART (64 << 10)

const char *transfer_name(const struct transfer *transfer)
{
	if (transfer->kind <= TRANSFER_FILL_IMAGE)
		return "(fill)";
	return transfer->kind < TRANSFER_MIGRATE ? "(copy)" : "(migration)";
}

uint64_t transfer_bytes(const struct transfer *transfer)
{
	return (uint64_t)transfer->region[0] * transfer->region[1] * transfer->region[2] *
	       transfer->pixel_bytes;
}

static unsigned divided_axis(const struct transfer *transfer)
{
	return transfer->region[2] > 1 ? 2 : transfer->region[1] > 1;
}

uint64_t transfer_part_bytes(const struct transfer *transfer)
{
	const unsigned axis = divided_axis(transfer);

	return axis == 0 ? RANGE_PART * transfer->pixel_bytes
			 : transfer_bytes(transfer) / transfer->region[axis];
}

static void move_end(struct transfer_end *end, const struct transfer *whole, bool is_packed, size_t first)
{
	const unsigned axis = divided_axis(whole);

	if (is_packed)
		end->at[0] += first * transfer_part_bytes(whole);
	else
		end->at[axis] += axis == 0 ? first * RANGE_PART : first;
	/* A pitch that is left out follows from the region, which is about to shrink. */
	end->row_pitch = end->row_pitch ?: whole->region[0];
	end->slice_pitch = end->slice_pitch ?: whole->region[1] * end->row_pitch;
}

struct transfer transfer_parts(const struct transfer *whole, size_t first, size_t count)
{
	const unsigned axis = divided_axis(whole);
	const size_t step = axis == 0 ? RANGE_PART : 1;
	struct transfer part = *whole;

	move_end(&part.from, whole, whole->kind == TRANSFER_BUFFER_TO_IMAGE, first);
	move_end(&part.to, whole, whole->kind == TRANSFER_IMAGE_TO_BUFFER, first);
	part.region[axis] = MIN(count * step, whole->region[axis] - first * step);
	return part;
}

cl_int transfer_send(const struct transfer *transfer, cl_command_queue queue, cl_uint wait_count,
		     const cl_event *wait_list, cl_event *event)
{
	const struct transfer_end *from = &transfer->from, *to = &transfer->to;
	const size_t *region = transfer->region;

#define SEND(function, ...) driver.function(queue, __VA_ARGS__, wait_count, wait_list, event)
	switch (transfer->kind) {
	case TRANSFER_FILL_BUFFER:
		return SEND(clEnqueueFillBuffer, to->memory, transfer->pattern, transfer->pattern_size,
			    to->at[0], region[0]);
	case TRANSFER_FILL_SVM:
		return SEND(clEnqueueSVMMemFill, to->svm + to->at[0], transfer->pattern,
			    transfer->pattern_size, region[0]);
	case TRANSFER_FILL_IMAGE:
		return SEND(clEnqueueFillImage, to->memory, transfer->pattern, to->at, region);
	case TRANSFER_COPY_BUFFER:
		return SEND(clEnqueueCopyBuffer, from->memory, to->memory, from->at[0], to->at[0], region[0]);
	case TRANSFER_COPY_SVM:
		return SEND(clEnqueueSVMMemcpy, CL_FALSE, to->svm + to->at[0], from->svm + from->at[0],
			    region[0]);
	case TRANSFER_COPY_RECTANGLE:
		return SEND(clEnqueueCopyBufferRect, from->memory, to->memory, from->at, to->at, region,
			    from->row_pitch, from->slice_pitch, to->row_pitch, to->slice_pitch);
	case TRANSFER_COPY_IMAGE:
		return SEND(clEnqueueCopyImage, from->memory, to->memory, from->at, to->at, region);
	case TRANSFER_IMAGE_TO_BUFFER:
		return SEND(clEnqueueCopyImageToBuffer, from->memory, to->memory, from->at, region,
			    to->at[0]);
	case TRANSFER_BUFFER_TO_IMAGE:
		return SEND(clEnqueueCopyBufferToImage, from->memory, to->memory, from->at[0], to->at,
			    region);
	case TRANSFER_MIGRATE:
		return SEND(clEnqueueMigrateMemObjects, transfer->object_count, transfer->objects,
			    transfer->flags);
	default:
		return SEND(clEnqueueSVMMigrateMem, transfer->object_count, (const void **)transfer->objects,
			    transfer->object_sizes, transfer->flags);
	}
}
