#include "kernels/core/cost.h"

#include "kernels/core/admission.h"

/* Above this, values are seeds, addresses and floats more often than counts. */
#define MAX_MAGNITUDE 24
#define MAX_WORDS_SIGNED 32
#define FLOAT_EXPONENT_SHIFT 23
#define DOUBLE_EXPONENT_SHIFT 52
#define GRID_SLOT 0
#define MAX_AGREEING_LAUNCHES 3
/* A launch that was not measured, and was followed by so long a silence, may have been the cause of it. */
#define SUSPICIOUS_SILENCE_NS (100 * NS_PER_MS)

/* Small numbers by their length in bits, and others as floats, by factors of four. */
static uint64_t magnitude_bit(uint64_t value, unsigned exponent_shift)
{
	const unsigned large = MAX_MAGNITUDE + (value >> (exponent_shift + 1)) % (64 - MAX_MAGNITUDE);

	return UINT64_C(1) << (bit_width(value) < MAX_MAGNITUDE ? bit_width(value) : large);
}

struct function *function_new(const char *name)
{
	struct function *function = calloc(1, sizeof(*function) + strlen(name) + 1);

	if (function) {
		object_init(&function->object, free);
		memcpy(function->name, name, strlen(name) + 1);
	}
	return function;
}

void function_count_launches(struct function *function, bool is_transfer)
{
	if (function->counters)
		return;
	function->counters = page_kernel(job_page, function->name);
	function->counters->is_transfer = is_transfer && function->counters != &job_page->other_kernels;
}

struct launch_signature cost_sign_grid(uint64_t items, uint64_t group_items, unsigned device_index)
{
	const uint64_t key = hash_mix(HASH_START, group_items << 16 | device_index << 8 | bit_width(items));

	return (struct launch_signature){ key, { [GRID_SLOT] = UINT64_C(1) << key % 64 } };
}

struct signature cost_sign_argument(unsigned index, const void *value, size_t size)
{
	struct signature signature = { .key = hash_mix(HASH_START, index) };
	uint64_t whole = 0;

	if (value && size == sizeof(whole))
		memcpy(&whole, value, sizeof(whole));
	/* A handle, an address or a double. Halves would tell one buffer from another, to no purpose. */
	if (whole >> 40)
		return (struct signature){ signature.key, magnitude_bit(whole, DOUBLE_EXPONENT_SHIFT) };

	for (size_t at = 0; value && at < MIN(size, MAX_WORDS_SIGNED * sizeof(uint32_t));
	     at += sizeof(uint32_t)) {
		uint32_t word = 0;

		memcpy(&word, (const char *)value + at, MIN(size - at, sizeof(word)));
		signature.key = hash_mix(signature.key, MIN(bit_width(word), MAX_MAGNITUDE));
		signature.magnitudes |= magnitude_bit(word, FLOAT_EXPONENT_SHIFT);
	}
	return signature;
}

void cost_add_argument(struct launch_signature *launch, unsigned index, struct signature argument)
{
	launch->key += argument.key;
	launch->magnitudes[1 + index % (MAGNITUDE_SLOTS - 1)] |= argument.magnitudes;
}

struct cost *cost_find(struct function *function, uint64_t key)
{
	for (unsigned i = 0; i < COSTS_KEPT; i++) {
		const unsigned index = (function->last_used + i) % COSTS_KEPT;

		if (function->costs[index].key == key) {
			function->last_used = index;
			return &function->costs[index];
		}
	}
	function->last_used = function->costs_made++ % COSTS_KEPT;
	function->costs[function->last_used] =
		(struct cost){ .key = key, .last_sample_ns = function->last_sample_ns };
	return &function->costs[function->last_used];
}

/* Whether the launch is short even if its cost grows in proportion with each argument that is new. */
static bool stays_short(const struct function *function, const struct launch_signature *signature,
			int64_t estimate_ns, int64_t slice_ns)
{
	if (signature->magnitudes[GRID_SLOT] & ~function->short_magnitudes[GRID_SLOT])
		return false;
	for (unsigned i = 0; i < MAGNITUDE_SLOTS; i++) {
		const uint64_t wanted = signature->magnitudes[i];

		for (uint64_t near = function->short_magnitudes[i]; wanted & ~near;
		     near |= near << 1 | near >> 1) {
			estimate_ns *= (wanted & ~near) >> MAX_MAGNITUDE ? 4 : 2;
			if (estimate_ns > slice_ns)
				return false;
		}
	}
	return true;
}

int64_t cost_estimate_ns(struct function *function, const struct launch_signature *signature, uint64_t items,
			 int64_t slice_ns, int64_t now_ns)
{
	const struct cost *cost = cost_find(function, signature->key);
	const double ns_per_item =
		cost->ns_per_item > 0 || function->was_long ? cost->ns_per_item : function->short_ns_per_item;
	const int64_t estimate_ns = (int64_t)MIN(ns_per_item * (double)items, 0x1p50) + 1;
	if (!admission_is_short(estimate_ns, slice_ns))
		return cost->ns_per_item > 0 ? estimate_ns : COST_UNKNOWN;
	if (ns_per_item == 0 || !stays_short(function, signature, estimate_ns, slice_ns) ||
	    (cost->last_launch_ns > cost->last_sample_ns &&
	     now_ns - cost->last_launch_ns > SUSPICIOUS_SILENCE_NS))
		return COST_UNKNOWN;
	return estimate_ns;
}

/* Too low an estimate costs the desktop frames, too high a one only some speed: fall by halves. */
static void follow(double *estimate, double sample)
{
	*estimate = MAX(sample, (*estimate + sample) / 2);
}

static uint64_t hash_magnitudes(const struct launch_signature *signature)
{
	uint64_t hash = HASH_START;

	for (unsigned i = 0; i < MAGNITUDE_SLOTS; i++)
		hash = hash_mix(hash, signature->magnitudes[i]);
	return hash;
}

bool cost_is_steady(const struct cost *cost, const struct launch_signature *signature)
{
	return cost->agreeing_launches > 0 && cost->magnitudes == hash_magnitudes(signature);
}

void cost_record(struct function *function, const struct launch_signature *signature, uint64_t items,
		 int64_t took_ns, int64_t slice_ns)
{
	const double sample = (double)MAX(took_ns, 1) / (double)items;
	struct cost *cost = cost_find(function, signature->key);
	const bool was_long_before =
		!admission_is_short((int64_t)(cost->ns_per_item * (double)items), slice_ns);
	const uint64_t magnitudes = hash_magnitudes(signature);

	if (magnitudes != cost->magnitudes)
		cost->agreeing_launches = 0;
	else if (sample > 2 * cost->ns_per_item)
		cost->agreeing_launches /= 2;
	else
		cost->agreeing_launches = MIN(cost->agreeing_launches + 1, MAX_AGREEING_LAUNCHES);
	cost->magnitudes = magnitudes;
	follow(&cost->ns_per_item, sample);
	if (!admission_is_short(took_ns, slice_ns)) {
		/* Once, and not by much, may be a hiccup of the machine. */
		function->was_long |= was_long_before || took_ns > long_beyond_doubt_ns(slice_ns);
		return;
	}
	follow(&function->short_ns_per_item, sample);
	for (unsigned i = 0; i < MAGNITUDE_SLOTS; i++)
		function->short_magnitudes[i] |= signature->magnitudes[i];
}
