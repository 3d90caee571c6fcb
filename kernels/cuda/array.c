#include "kernels/cuda/array.h"

#include "kernels/cuda/allocation.h"

#define FLAGS_LAYERED_OR_CUBE 0x05
#define FLAGS_MAPPED_LATER 0xc0

static unsigned element_bytes(unsigned format, unsigned channels)
{
	switch (format) {
	case 0x01: /* 8 bits a channel */
	case 0x08:
	case 0xc0 ... 0xc2:
	case 0xc6 ... 0xc8:
	case 0x50: /* 10, 10, 10 and 2 */
		return channels;
	case 0x03: /* 32 bits */
	case 0x0a:
	case 0x20:
		return 4 * channels;
	case 0x91 ... 0x9e: /* block-compressed */
		return 1;
	case 0xa2: /* video, whose chroma has fewer samples */
	case 0xa5:
	case 0xb0:
		return 2;
	default:
		return 2 * channels;
	}
}

static uint64_t total_bytes(struct extent extent, uint64_t element, unsigned levels, unsigned flags)
{
	uint64_t bytes = 0;

	if (flags & FLAGS_MAPPED_LATER)
		return 0;
	for (unsigned level = 0; level < MAX(levels, 1); level++) {
		bytes += bytes_times(
			bytes_times(bytes_times(element, MAX(extent.width, 1)), MAX(extent.height, 1)),
			MAX(extent.depth, 1));
		extent.width /= 2;
		extent.height /= 2;
		if (!(flags & FLAGS_LAYERED_OR_CUBE))
			extent.depth /= 2;
		if (extent.width + extent.height == 0 && (extent.depth == 0 || flags & FLAGS_LAYERED_OR_CUBE))
			break;
	}
	return bytes;
}

uint64_t array_bytes(const struct array_descriptor *array)
{
	if (!array)
		return 0;
	return total_bytes((struct extent){ array->width, array->height, 1 },
			   element_bytes(array->format, array->channels), 1, 0);
}

uint64_t array_3d_bytes(const struct array_3d_descriptor *array, unsigned levels)
{
	if (!array)
		return 0;
	return total_bytes(array->extent, element_bytes(array->format, array->channels), levels,
			   array->flags);
}

uint64_t array_channel_bytes(const struct channel_format *format, struct extent extent, unsigned levels,
			     unsigned flags)
{
	if (!format)
		return 0;
	return total_bytes(extent,
			   (format->bits[0] + format->bits[1] + format->bits[2] + format->bits[3]) / 8,
			   levels, flags);
}
