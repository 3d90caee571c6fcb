#include "kernels/control/page.h"

void page_init(struct page *page)
{
	page->version = PAGE_VERSION;
	page->settings.slice_ns = DEFAULT_SLICE_NS;
	page->settings.share = SHARE_FULL;
	page->settings.device = ALL_DEVICES;
	page->settings.managed = page->settings.sliceable = true;
	page->settings.low_queues = LOW_QUEUES_SLICES;
	page->without_service.slice_ns = DEFAULT_SLICE_NS / 2; /* as for a display of 60 Hz */
	page->without_service.share = SHARE_FULL;
	snprintf(page->other_kernels.name, PAGE_NAME_SIZE, "(other kernels)");
}

void page_copy_limits(struct page_settings *to, const struct page_settings *from)
{
	to->slice_ns = from->slice_ns;
	to->slice_source = from->slice_source;
	to->refresh_hz = from->refresh_hz;
	to->hang_timeout_ns = from->hang_timeout_ns;
	to->memory_max_bytes = from->memory_max_bytes;
	to->share = from->share;
	to->paused_until_ns = from->paused_until_ns;
	to->held_until_ns = from->held_until_ns;
	to->turn_table = from->turn_table;
	to->managed = from->managed;
	to->low_queues = from->low_queues;
}

void page_forgive_debts(struct page *page, int64_t now_ns)
{
	for (unsigned i = 0; i < DEVICES_MAX; i++)
		if (page->devices[i].paid_until_ns > now_ns)
			page->devices[i].paid_until_ns = now_ns;
}

uint64_t page_finished_items(const struct page *page)
{
	uint64_t sum = 0;

	for (unsigned i = 0; i < DEVICES_MAX; i++)
		sum += page->devices[i].finished_items;
	return sum;
}

struct page_device *page_device(struct page *page, uint64_t key, unsigned index, const char *address,
				const char *name)
{
	struct page_device *entry = page->devices;

	for (key |= 1; entry < page->devices + DEVICES_MAX - 1; entry++) {
		uint64_t found = 0;

		if (atomic_compare_exchange_strong(&entry->key, &found, key)) {
			entry->index = index;
			snprintf(entry->address, sizeof(entry->address), "%s", address);
			snprintf(entry->name, sizeof(entry->name), "%s", name);
		}
		if (found == 0 || found == key)
			break;
	}
	return entry;
}

struct page_kernel *page_kernel(struct page *page, const char *name)
{
	const uint64_t hash = hash_bytes(HASH_START, name, strlen(name)) | 1;

	/* Filled from the start, so that the report is in order of first use and few pages are touched. */
	for (unsigned i = 0; i < PAGE_KERNELS; i++) {
		struct page_kernel *entry = &page->kernels[i];
		uint64_t found = 0;

		if (atomic_compare_exchange_strong(&entry->name_hash, &found, hash)) {
			snprintf(entry->name, PAGE_NAME_SIZE, "%s", name);
			return entry;
		}
		if (found == hash)
			return entry;
	}
	return &page->other_kernels;
}

void page_forget_process(struct page *page, unsigned slot)
{
	page->memory_bytes -= atomic_exchange(&page->processes[slot].memory_bytes, 0);
	page->processes[slot].running_since_ns = 0;
	page->processes[slot].pid = 0;
}

void counter_raise_to(_Atomic int64_t *counter, int64_t value)
{
	int64_t seen = *counter;

	while (seen < value && !atomic_compare_exchange_weak(counter, &seen, value)) {
	}
}

const char *verdict_text(enum verdict verdict)
{
	static const char *const texts[VERDICT_COUNT] = {
		[VERDICT_SLICED] = "it was sliced",
		[WHOLE_SHORT] = "it is shorter than a time slice",
		[WHOLE_ONE_WAVE] = "its work-groups all run at once, so a part would be no shorter",
		[WHOLE_GROUPS_MAY_WAIT] = "its work-groups may wait for each other (atomics or volatile)",
		[WHOLE_GEOMETRY] = "its grid has uneven work-groups, or too large a size or offset",
		[WHOLE_LOCAL_SIZE] = "it depends on a local size that only the runtime knows",
		[WHOLE_FOREIGN_PROGRAM] =
			"it comes from IL, or from a binary that was not built under gpunice",
		[WHOLE_REDEFINES_IDS] =
			"its source redefines or tests for an id built-in, or does not compile once adapted",
		[WHOLE_READS_IDS] = "its source reads work-group ids directly",
		[WHOLE_UNREAD_INCLUDE] = "its source includes a file that could not be checked, or the time",
		[WHOLE_DEVICE_ENQUEUE] = "it enqueues kernels from the device",
		[WHOLE_RUNTIME_CHECK] = "the runtime failed the slicing check",
		[WHOLE_PROGRAM_VARIABLES] =
			"its program has variables of its own, which slices would not share",
		[WHOLE_INDIVISIBLE] = "it is a transfer that cannot be divided",
		[WHOLE_HIDDEN_ARGUMENTS] = "its arguments may be set through a vendor extension",
		[WHOLE_SEVERAL_DEVICES] = "its context has queues on several GPUs",
		[WHOLE_QUEUE_BUSY] = "another thread was in a blocking call on its queue",
		[WHOLE_IN_CALLBACK] = "it was launched in a callback, where its slices could not be compiled",
		[WHOLE_REFUSED] = "the runtime refused a slice of it",
		[WHOLE_INDIRECT] = "it is an indirect dispatch, whose grid only the device knows",
		[WHOLE_SECONDARY] = "its command buffer runs secondary buffers",
		[WHOLE_DRAWS] = "its command buffer has a render pass",
		[WHOLE_QUERY] = "its command buffer begins a query, which has to end there",
		[WHOLE_UNKNOWN_COMMAND] =
			"it was submitted with a command or structure that gpunice does not know",
		[WHOLE_GROUP_COUNT] =
			"its shader reads the number of groups, and could not be built for slices",
		[WHOLE_NEVER_CUT] = "CUDA and HIP kernels are paced whole, and never cut",
	};

	return texts[verdict];
}
