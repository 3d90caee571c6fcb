/* memory: every kind of allocation, under a cap of 64 MiB. */
#include "tests/cuda/api.h"

#define OUT_OF_MEMORY 2
#define FORMAT_FLOAT 0x20
#define FLAG_SPARSE 0x40
#define CAP (64 * MIB)
#define BYTES (40 * MIB)

struct array {
	size_t width, height;
	unsigned format, channels;
};

struct array_3d {
	size_t width, height, depth;
	unsigned format, channels, flags;
};

static const int on_device[8] = { 1, 0, 1 }, on_host[8] = { 1, 0, 3 };
static char range[1];

static void expect_used(size_t bytes)
{
	size_t free_bytes, total_bytes;

	CHECK(api.memory_info(&free_bytes, &total_bytes));
	EXPECT(CAP, (int)total_bytes);
	EXPECT((int)bytes, (int)(total_bytes - free_bytes));
}

#define CHECK_KIND(bytes, allocation, release)                                                               \
	do {                                                                                                 \
		void *made, *kept;                                                                           \
		CHECK(allocation);                                                                           \
		kept = made;                                                                                 \
		expect_used(bytes);                                                                          \
		EXPECT(OUT_OF_MEMORY, allocation);                                                           \
		EXPECT(OUT_OF_MEMORY, api.is_hip ? api.last_error() : OUT_OF_MEMORY);                        \
		CHECK(release);                                                                              \
		expect_used(0);                                                                              \
	} while (0)

static void check_linear_kinds(void)
{
	size_t pitch;

	CHECK_KIND(BYTES, api.allocate(&made, BYTES), api.free(kept));
	CHECK_KIND(BYTES, api.allocate_managed(&made, BYTES, 1), api.free(kept));
	/* Its rows would fit, but for their padding. */
	CHECK_KIND(BYTES, api.allocate_pitched(&made, &pitch, 8, BYTES / 512, 4), api.free(kept));
	CHECK_KIND(BYTES, api.create_physical(&made, BYTES, on_device, 0), api.release_physical(kept));
	if (!api.allocate_in_stream)
		return;
	CHECK_KIND(BYTES, api.allocate_in_stream(&made, BYTES, NULL), api.free_in_stream(kept, NULL));
	CHECK_KIND(BYTES, api.allocate_from_pool(&made, BYTES, NULL, NULL), api.free(kept));
}

static void check_arrays(void)
{
	const struct array flat = { 1024, 2560, FORMAT_FLOAT, 4 };
	const struct array_3d deep = { 1024, 1024, 10, FORMAT_FLOAT, 1, 0 };
	const struct array_3d levelled = { 4096, 2048, 0, FORMAT_FLOAT, 1, 0 };
	const struct array_3d sparse = { 65536, 65536, 0, FORMAT_FLOAT, 1, FLAG_SPARSE };
	void *array;

	CHECK_KIND(BYTES, api.create_array(&made, &flat), api.destroy_array(kept));
	CHECK_KIND(BYTES, api.create_array_3d(&made, &deep), api.destroy_array(kept));
	CHECK_KIND((32 + 8 + 2) * MIB, api.create_mipmapped(&made, &levelled, 3),
		   api.destroy_mipmapped(kept));
	if (api.is_hip)
		CHECK_KIND(BYTES, api.create_channel_array(&made, (int[5]){ 16, 16 }, 4096, 2560, 0),
			   api.destroy_array(kept));
	CHECK(api.create_array_3d(&array, &sparse));
	expect_used(0);
}

/* As llama.cpp does: it releases each handle as soon as it is mapped, and unmaps them all at once. */
static void check_mappings(void)
{
	void *handle;

	for (size_t offset = 0; offset < BYTES; offset += BYTES / 2) {
		CHECK(api.create_physical(&handle, BYTES / 2, on_device, 0));
		CHECK(api.map(range + offset, BYTES / 2, 0, handle, 0));
		CHECK(api.release_physical(handle));
	}
	expect_used(BYTES);
	CHECK(api.retain_physical(&handle, range));
	CHECK(api.unmap(range, BYTES));
	expect_used(BYTES / 2);
	CHECK(api.release_physical(handle));
	expect_used(0);
	if (!api.is_hip)
		CHECK(api.create_physical(&handle, 2 * CAP, on_host, 0));
}

static void check_odd_calls(void)
{
	void *address, *graph, *stream = api_stream();

	EXPECT(OUT_OF_MEMORY, api.allocate(&address, SIZE_MAX));
	EXPECT(1, api.allocate(NULL, MIB));
	EXPECT(1, api.free(range));
	if (api.allocate_in_stream) {
		CHECK(api.begin_capture(stream, 0));
		CHECK(api.allocate_in_stream(&address, BYTES, stream));
		CHECK(api.end_capture(stream, &graph));
	}
	expect_used(0);
}

void run_memory(char **arguments)
{
	size_t total_bytes, properties[128];

	(void)arguments;
	CHECK(api.total_memory(&total_bytes, 0));
	EXPECT(CAP, (int)total_bytes);
	if (api.is_hip)
		EXPECT(CAP, api.get_properties(properties, 0) ?: (int)properties[256 / sizeof(size_t)]);
	check_linear_kinds();
	check_arrays();
	check_mappings();
	check_odd_calls();
}
