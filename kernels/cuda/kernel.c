#include "kernels/cuda/kernel.h"

#define SETS 1024
#define WAYS 4
/* Once its module is unloaded, a handle may come to mean another function. */
#define NAME_LIFE_NS (100 * NS_PER_MS)

static struct kernel kernels[SETS][WAYS];

static bool is_collective(const char *name)
{
	if (strncmp(name, "_Z", 2) == 0)
		name += 2 + strspn(name + 2, "0123456789");
	return strncmp(name, "nccl", 4) == 0 || strncmp(name, "rccl", 4) == 0;
}

static void read_name(struct kernel *kernel, void *function, enum launched launched)
{
	const char *name = launched == LAUNCHED_GRAPH ? "(graph)" : driver_kernel_name(function, launched);

	name = name ?: "(unnamed)";
	if (kernel->counters && strncmp(kernel->counters->name, name, PAGE_NAME_SIZE - 1) == 0)
		return;

	struct page_kernel *counters = page_kernel(job_page, name);
	if (counters != kernel->counters)
		kernel->estimate = (struct estimate){ 0 };
	kernel->counters = counters;
	kernel->is_collective = is_collective(name);
}

static struct kernel *find_or_replace(uint64_t key)
{
	struct kernel *set = kernels[(key >> 32) % SETS], *oldest = set;

	for (struct kernel *kernel = set; kernel < set + WAYS; kernel++) {
		if (kernel->key == key)
			return kernel;
		if (kernel->named_ns < oldest->named_ns)
			oldest = kernel;
	}
	*oldest = (struct kernel){ .key = key };
	return oldest;
}

struct kernel *kernel_find(void *function, enum launched launched, uint64_t items, unsigned device,
			   int64_t now_ns)
{
	const uint64_t size_class = __builtin_clzll(items | 1);
	struct kernel *kernel = find_or_replace(((uintptr_t)function << 12 ^ device << 6 ^ size_class) *
						UINT64_C(0x9e3779b97f4a7c15));

	if (!kernel->counters || now_ns - kernel->named_ns > NAME_LIFE_NS) {
		read_name(kernel, function, launched);
		kernel->named_ns = now_ns;
	}
	return kernel;
}
