/* Matches OpenCL's devices to the machine's GPUs: by PCI address, or else by counting those of a vendor. */
#include "cli/doctor/judge.h"

static bool lists_address(const struct inventory *inventory, const struct gpu_facts *gpu)
{
	for (unsigned i = 0; i < inventory->count; i++)
		if (strcmp(inventory->devices[i].pci_address, gpu->gpu.name) == 0)
			return true;
	return false;
}

/* Off PCI, vendors have other numbers, so a number that is nobody's could be any GPU's. */
static bool could_be(const struct facts *facts, const struct inventory_entry *device,
		     const struct gpu_facts *gpu)
{
	bool vendor_is_here = false;

	if (!device->is_gpu || device->pci_address[0] || !gpu_compute_of(&gpu->gpu) || gpu->is_asleep ||
	    gpu->render_node.error == EACCES)
		return false;
	for (size_t i = 0; i < facts->gpu_count; i++)
		vendor_is_here |= chip_of(&facts->gpus[i])->vendor == device->vendor;
	return !vendor_is_here || chip_of(gpu)->vendor == device->vendor;
}

static unsigned count_lookalikes(const struct facts *facts, const struct inventory *inventory,
				 const struct gpu_facts *gpu)
{
	unsigned count = 0;

	for (unsigned i = 0; i < inventory->count && !lists_address(inventory, gpu); i++)
		count += could_be(facts, &inventory->devices[i], gpu);
	return count;
}

/* How much speaks against its being among those that a runtime lists. */
static int suspicion(const struct gpu_facts *gpu)
{
	return gpu->kfd.is_left_out ? 1 + (pci_path_atomics_blocker(&gpu->path) != NULL) : 0;
}

static enum visibility visibility_by(const struct facts *facts, const struct inventory *inventory,
				     const struct gpu_facts *gpu)
{
	const unsigned listed = count_lookalikes(facts, inventory, gpu);
	unsigned likelier = 0, as_likely = 0;

	if (lists_address(inventory, gpu))
		return GPU_LISTED;
	for (const struct gpu_facts *rival = facts->gpus; rival < facts->gpus + facts->gpu_count; rival++) {
		if (chip_of(rival)->vendor != chip_of(gpu)->vendor ||
		    !count_lookalikes(facts, inventory, rival))
			continue;
		likelier += suspicion(rival) < suspicion(gpu);
		as_likely += suspicion(rival) == suspicion(gpu);
	}
	if (listed <= likelier)
		return GPU_UNLISTED;
	return listed >= likelier + as_likely ? GPU_LISTED : GPU_MAYBE_LISTED;
}

enum visibility visibility_of(const struct facts *facts, const struct gpu_facts *gpu)
{
	enum visibility best = GPU_UNLISTED;

	for (size_t i = 0; i < facts->runtime_count; i++) {
		const enum visibility visibility =
			visibility_by(facts, &facts->runtimes[i].listing.inventory, gpu);

		best = MAX(best, visibility);
	}
	return best;
}
