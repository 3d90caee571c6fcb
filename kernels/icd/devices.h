/* The numbering of OpenCL devices, which the layer and the command line have to agree on. */
#pragma once

#include "base/base.h"
#include "kernels/icd/opencl.h"

struct device_list {
	cl_device_id devices[DEVICES_MAX];
	cl_platform_id platforms[DEVICES_MAX];
	unsigned count;
};

/* Every device of every platform, in the loader's order. The two calls differ inside a layer. */
void device_list_read(struct device_list *list, typeof(clGetPlatformIDs) *get_platforms,
		      typeof(clGetDeviceIDs) *get_devices);

/* Returns a string to free, or NULL. */
char *device_text(typeof(clGetDeviceInfo) *get_info, cl_device_id device, cl_device_info name);

bool device_has_extension(typeof(clGetDeviceInfo) *get_info, cl_device_id device, const char *extension);

/* Writes an address such as 0000:03:00.0, if the runtime tells it. */
bool device_pci_address(typeof(clGetDeviceInfo) *get_info, cl_device_id device, char ret[PCI_ADDRESS_SIZE]);
