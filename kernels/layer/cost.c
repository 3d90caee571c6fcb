#include "kernels/layer/cost.h"

/* Above this, values are seeds, addresses and floats more often than counts. */
#define MAX_MAGNITUDE 24
#define MAX_WORDS_SIGNED 32
/* A launch that was not measured, and was followed by so long a silence, may have been the cause of it. */
#define SUSPICIOUS_SILENCE_NS (100 * NS_PER_MS)

static uint64_t mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 29;
}

static unsigned magnitude(uint64_t value)
{
	return value ? 64 - __builtin_clzll(value) : 0;
}

uint64_t cost_sign_grid(const struct grid *grid, unsigned device_index)
{
	return mix(HASH_START,
		   grid_group_items(grid) << 16 | device_index << 8 | magnitude(grid_items(grid)));
}

uint64_t cost_sign_argument(unsigned index, const void *value, size_t size)
{
	uint64_t signature = mix(HASH_START, index);

	if (value && size == sizeof(uint64_t)) {
		uint64_t whole;

		memcpy(&whole, value, sizeof(whole));
		/* Two 32-bit halves would tell one buffer's address from another's, to no purpose. */
		if (whole >> 40)
			return signature;
	}
	for (size_t at = 0; value && at < MIN(size, MAX_WORDS_SIGNED * sizeof(uint32_t));
	     at += sizeof(uint32_t)) {
		uint32_t word = 0;

		memcpy(&word, (const char *)value + at, MIN(size - at, sizeof(word)));
		signature = mix(signature, MIN(magnitude(word), MAX_MAGNITUDE));
	}
	return signature;
}

struct cost *cost_find(struct function *function, uint64_t signature)
{
	for (unsigned i = 0; i < COSTS_KEPT; i++) {
		const unsigned index = (function->last_used + i) % COSTS_KEPT;

		if (function->costs[index].signature == signature) {
			function->last_used = index;
			return &function->costs[index];
		}
	}
	function->last_used = function->costs_made++ % COSTS_KEPT;
	function->costs[function->last_used] = (struct cost){ .signature = signature };
	return &function->costs[function->last_used];
}

int64_t cost_estimate_ns(const struct cost *cost, uint64_t items, int64_t now_ns)
{
	if (cost->ns_per_item == 0 || (cost->last_launch_ns > cost->last_sample_ns &&
				       now_ns - cost->last_launch_ns > SUSPICIOUS_SILENCE_NS))
		return COST_UNKNOWN;
	return (int64_t)MIN(cost->ns_per_item * (double)items, 0x1p50) + 1;
}

void cost_record(struct cost *cost, uint64_t items, int64_t took_ns)
{
	const double sample = (double)MAX(took_ns, 1) / (double)items;

	/* Too low an estimate costs the desktop frames, too high a one only some speed: fall by halves. */
	cost->ns_per_item = MAX(sample, (cost->ns_per_item + sample) / 2);
	cost->waiting_unmeasured = 0;
}
