#include "cli/commands.h"
#include "cli/options.h"
#include "cli/run/inventory.h"
#include "lib/text/message.h"

int command_devices(int argc, char **argv)
{
	const struct command_line line = {
		.usage = "Usage: gpunice devices\n"
			 "List the devices, with the index and the PCI address that --device takes.",
		.example = "gpunice devices",
	};
	struct inventory inventory;

	options_read(&line, argc, argv, NULL);
	if (!inventory_read_all(&inventory))
		return EXIT_FAILURE;
	printf("INDEX  TYPE   PCI ADDRESS   NAME\n");
	for (unsigned i = 0; i < inventory.count; i++) {
		const struct inventory_entry *entry = &inventory.devices[i];
		AUTO_FREE char *name = printable(entry->name);

		printf("%-5u  %-5s  %-12s  %s%s\n", i, entry->is_gpu ? "GPU" : "other",
		       entry->pci_address[0] ? entry->pci_address : "-", name ? name : "",
		       entry->is_vulkan_only ? " (Vulkan only)" : "");
	}
	return EXIT_SUCCESS;
}
