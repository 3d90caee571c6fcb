/* The OpenCL devices of this machine, read in a child so that no runtime is ever loaded into gpunice. */
#pragma once

#include "kernels/common/devices.h"

struct inventory {
	unsigned count;
	struct inventory_entry {
		char name[128];
		char pci_address[PCI_ADDRESS_SIZE]; /* empty if unknown */
		bool is_gpu;
	} devices[DEVICES_MAX];
};

/* False, after telling the user, if there is no device. */
bool inventory_read(struct inventory *ret);

/* Whether the text spells this PCI address, in any of the usual ways. */
bool is_address_of(const char *text, const char *address);

/* Takes an index or a PCI address. Returns the index, or -1 after telling the user. */
int inventory_choose(const struct inventory *inventory, const char *text);
