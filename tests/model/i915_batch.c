#include "tests/model/i915_batch.h"

#include "base/base.h"

#include <err.h>
#include <string.h>

#define ADDRESS_MASK ((UINT64_C(1) << 48) - 1)

/* Commands, by bits 23-31 of their first word for the MI ones, and else by bits 16-31. */
#define MI_BATCH_BUFFER_END 0x0a
#define MI_FIRST_WITH_LENGTH 0x10
#define MI_STORE_REGISTER_MEM 0x24
#define MI_BATCH_BUFFER_START 0x31
#define PIPELINE_SELECT 0x6904
#define GPGPU_WALKER 0x7105
#define PIPE_CONTROL 0x7a00

#define POST_SYNC_VALUE 1
#define POST_SYNC_TIMER 3

/* A write, once the waves before it have run. */
struct step {
	uint64_t waves_before;
	char *place;
	size_t size;
	bool is_timer;
	uint64_t value;
};

uint64_t timer_at(int64_t time_ns)
{
	return (uint64_t)time_ns * TIMER_MHZ / 1000 & ((UINT64_C(1) << 36) - 1);
}

static uint64_t pair(const uint32_t *words)
{
	return words[0] | (uint64_t)words[1] << 32;
}

static char *resolve(const struct mapping *mappings, unsigned count, uint64_t address)
{
	for (unsigned i = 0; i < count; i++) {
		const uint64_t offset = (address - mappings[i].address) & ADDRESS_MASK;

		if (offset < mappings[i].size)
			return mappings[i].memory + offset;
	}
	errx(EXIT_FAILURE, "i915: a page fault at %#lx", address);
}

static void add_step(struct batch *batch, struct step step)
{
	batch->steps = reallocarray(batch->steps, batch->step_count + 1, sizeof(step));
	if (!batch->steps)
		abort();
	step.waves_before = batch->waves;
	batch->steps[batch->step_count++] = step;
}

static void add_walker(struct batch *batch, const uint32_t *words)
{
	const unsigned lanes = 8u << (words[4] >> 30), full_threads = words[4] & 0x3f;
	const uint64_t group_items =
		full_threads * lanes + MIN((unsigned)__builtin_popcount(words[13]), lanes);
	const uint64_t items = group_items * words[7] * words[10] * words[12];

	batch->items += items;
	batch->waves += howmany(items, WAVE_ITEMS);
}

struct batch batch_decode(const struct mapping *mappings, unsigned count, size_t offset)
{
	const uint32_t *words = (const uint32_t *)(mappings[count - 1].memory + offset);
	struct batch batch = { 0 };

	while (words[0] >> 23 != MI_BATCH_BUFFER_END) {
		const unsigned mi = words[0] >> 23, command = words[0] >> 16;
		const unsigned post_sync = command == PIPE_CONTROL ? words[1] >> 14 & 3 : 0;

		if (mi == MI_BATCH_BUFFER_START) {
			words = (const uint32_t *)resolve(mappings, count, pair(words + 1));
			continue;
		}
		if (mi == MI_STORE_REGISTER_MEM)
			add_step(&batch, (struct step){ .place = resolve(mappings, count, pair(words + 2)),
							.size = sizeof(uint32_t),
							.is_timer = true });
		else if (post_sync == POST_SYNC_VALUE || post_sync == POST_SYNC_TIMER)
			add_step(&batch, (struct step){ .place = resolve(mappings, count, pair(words + 2)),
							.size = sizeof(uint64_t),
							.is_timer = post_sync == POST_SYNC_TIMER,
							.value = pair(words + 4) });
		else if (command == GPGPU_WALKER)
			add_walker(&batch, words);
		words += mi < MI_FIRST_WITH_LENGTH || command == PIPELINE_SELECT ? 1 : (words[0] & 0xff) + 2;
	}
	return batch;
}

static int64_t sleep_until(int64_t time_ns)
{
	while (now_ns() < time_ns)
		sleep_ns(time_ns - now_ns());
	return time_ns;
}

void batch_run(const struct batch *batch, int64_t start_ns, int64_t wave_ns)
{
	for (const struct step *step = batch->steps; step < batch->steps + batch->step_count; step++) {
		const int64_t time_ns = sleep_until(start_ns + (int64_t)step->waves_before * wave_ns);
		const uint64_t value = step->is_timer ? timer_at(time_ns) : step->value;

		memcpy(step->place, &value, step->size);
	}
	sleep_until(start_ns + (int64_t)batch->waves * wave_ns);
}
