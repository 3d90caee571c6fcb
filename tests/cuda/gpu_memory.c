/* The stand-in GPU's memory: only sizes and addresses, with nothing behind them. */
#include "tests/cuda/gpu.h"

#define PITCH_BYTES 512

static struct block {
	size_t bytes;
	unsigned references; /* 0: free */
	const struct context *owner;
} blocks[4096];

static struct mapping {
	char *address; /* NULL: free */
	size_t bytes;
	struct block *block;
} mappings[64];

static size_t used_bytes;

int gpu_allocate(void **ret, size_t bytes, const struct context *owner)
{
	if (!ret || bytes == 0)
		return INVALID_VALUE;
	for (size_t i = 0; bytes <= GPU_MEMORY_BYTES - used_bytes && i < ARRAY_SIZE(blocks); i++)
		if (blocks[i].references == 0) {
			blocks[i] = (struct block){ bytes, 1, owner };
			used_bytes += bytes;
			return SET(ret, &blocks[i]);
		}
	return OUT_OF_MEMORY;
}

int gpu_allocate_pitched(void **ret, size_t *ret_pitch, size_t width, size_t height)
{
	*ret_pitch = roundup(width, PITCH_BYTES);
	return gpu_allocate(ret, *ret_pitch * height, gpu_current);
}

/* In a capture it only adds a node to the graph. */
int gpu_allocate_in_stream(void **ret, size_t bytes, void *stream)
{
	int capturing;

	return gpu_is_capturing(stream, &capturing) ?: gpu_allocate(ret, capturing ? 1 : bytes, NULL);
}

int gpu_free(void *address)
{
	struct block *block = address;

	if (block < blocks || block >= blocks + ARRAY_SIZE(blocks) || block->references == 0)
		return address ? INVALID_VALUE : 0;
	if (--block->references == 0)
		used_bytes -= block->bytes;
	return 0;
}

void gpu_free_context_memory(const struct context *context)
{
	for (size_t i = 0; i < ARRAY_SIZE(blocks); i++)
		if (blocks[i].owner == context)
			gpu_free(&blocks[i]);
}

int gpu_memory_info(size_t *ret_free, size_t *ret_total)
{
	if (ret_free)
		*ret_free = GPU_MEMORY_BYTES - used_bytes;
	if (ret_total)
		*ret_total = GPU_MEMORY_BYTES;
	return 0;
}

int gpu_map(void *address, size_t bytes, void *handle)
{
	for (size_t i = 0; i < ARRAY_SIZE(mappings); i++)
		if (!mappings[i].address) {
			mappings[i] = (struct mapping){ address, bytes, handle };
			mappings[i].block->references++;
			return 0;
		}
	return OUT_OF_MEMORY;
}

/* One call may undo several mappings that lie side by side. */
int gpu_unmap(void *address, size_t bytes)
{
	int result = INVALID_VALUE;

	for (struct mapping *mapping = mappings; mapping < mappings + ARRAY_SIZE(mappings); mapping++)
		if ((uintptr_t)mapping->address - (uintptr_t)address < bytes) {
			result = gpu_free(mapping->block);
			mapping->address = NULL;
		}
	return result;
}

int gpu_retain_mapped(void **ret_handle, const void *address)
{
	for (struct mapping *mapping = mappings; mapping < mappings + ARRAY_SIZE(mappings); mapping++)
		if (mapping->address && (uintptr_t)address - (uintptr_t)mapping->address < mapping->bytes) {
			mapping->block->references++;
			return SET(ret_handle, mapping->block);
		}
	return INVALID_VALUE;
}
