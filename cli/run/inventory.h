/* The devices of this machine, read in a child so that no runtime is ever loaded into gpunice. */
#pragma once

#include "kernels/icd/devices.h"

struct inventory {
	unsigned count;
	struct inventory_entry {
		char name[128];
		char pci_address[PCI_ADDRESS_SIZE]; /* empty if unknown */
		cl_uint vendor;			    /* on PCI, its vendor id there */
		bool is_gpu, is_vulkan_only;
	} devices[DEVICES_MAX];
};

/* OpenCL's. False, after telling the user, if there is no device. */
bool inventory_read(struct inventory *ret);

/* Likewise, and after them the devices with a PCI address that only Vulkan offers. */
bool inventory_read_all(struct inventory *ret);

/* Inside a job, the layer would hide devices and so change their numbers. For a child only. */
void inventory_leave_job(void);

/* The part of inventory_read() which loads the runtimes and changes the environment: for a child only. */
void inventory_fill(struct inventory *inventory);

/* Whether the text spells this PCI address, in any of the usual ways. */
bool is_address_of(const char *text, const char *address);

/* Takes an index or a PCI address. Returns the index, or -1 after telling the user. */
int inventory_choose(const struct inventory *inventory, const char *text);
