/* The size of an array, without the padding that only the driver knows. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* As both APIs lay them out. */
struct extent {
	size_t width, height, depth;
};

struct array_descriptor {
	size_t width, height;
	unsigned format, channels;
};

struct array_3d_descriptor {
	struct extent extent;
	unsigned format, channels, flags;
};

struct channel_format {
	unsigned bits[4];
};

/* Each returns 0 for NULL. */
uint64_t array_bytes(const struct array_descriptor *array);
uint64_t array_3d_bytes(const struct array_3d_descriptor *array, unsigned levels);
uint64_t array_channel_bytes(const struct channel_format *format, struct extent extent, unsigned levels,
			     unsigned flags);
