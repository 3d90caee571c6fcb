#include "kernels/icd/devices.h"

#include "base/base.h"

/* Vendor queries that not every release of the OpenCL headers defines. */
#define NV_PCI_BUS 0x4008
#define NV_PCI_SLOT 0x4009
#define NV_PCI_DOMAIN 0x400A
#define AMD_TOPOLOGY 0x4037

struct amd_topology {
	cl_uint type;
	cl_uchar unused[17], bus, device, function;
};

void device_list_read(struct device_list *list, typeof(clGetPlatformIDs) *get_platforms,
		      typeof(clGetDeviceIDs) *get_devices)
{
	cl_platform_id platforms[DEVICES_MAX];
	cl_uint platform_count = 0;

	list->count = 0;
	if (get_platforms(DEVICES_MAX, platforms, &platform_count) != CL_SUCCESS)
		return;
	for (cl_uint i = 0; i < MIN(platform_count, DEVICES_MAX) && list->count < DEVICES_MAX; i++) {
		const cl_uint room = DEVICES_MAX - list->count;
		cl_uint found = 0;

		if (get_devices(platforms[i], CL_DEVICE_TYPE_ALL, room, list->devices + list->count, &found))
			continue;
		for (cl_uint j = 0; j < MIN(found, room); j++)
			list->platforms[list->count++] = platforms[i];
	}
}

char *device_text(typeof(clGetDeviceInfo) *get_info, cl_device_id device, cl_device_info name)
{
	size_t size = 0;

	if (get_info(device, name, 0, NULL, &size) != CL_SUCCESS)
		return NULL;
	char *text = calloc(1, size + 1);
	if (text && get_info(device, name, size, text, NULL) == CL_SUCCESS)
		return text;
	free(text);
	return NULL;
}

bool device_has_extension(typeof(clGetDeviceInfo) *get_info, cl_device_id device, const char *extension)
{
	AUTO_FREE char *extensions = device_text(get_info, device, CL_DEVICE_EXTENSIONS);

	for (char *rest = extensions; rest;)
		if (strcmp(strsep(&rest, " "), extension) == 0)
			return true;
	return false;
}

static bool read_pci_info(typeof(clGetDeviceInfo) *get_info, cl_device_id device,
			  cl_device_pci_bus_info_khr *pci)
{
	struct amd_topology topology;
	cl_uint slot = 0;

	if (device_has_extension(get_info, device, "cl_khr_pci_bus_info"))
		return get_info(device, CL_DEVICE_PCI_BUS_INFO_KHR, sizeof(*pci), pci, NULL) == CL_SUCCESS;

	if (device_has_extension(get_info, device, "cl_nv_device_attribute_query") &&
	    get_info(device, NV_PCI_BUS, sizeof(cl_uint), &pci->pci_bus, NULL) == CL_SUCCESS &&
	    get_info(device, NV_PCI_SLOT, sizeof(slot), &slot, NULL) == CL_SUCCESS) {
		get_info(device, NV_PCI_DOMAIN, sizeof(cl_uint), &pci->pci_domain, NULL);
		pci->pci_device = slot >> 3;
		pci->pci_function = slot & 7;
		return true;
	}
	if (device_has_extension(get_info, device, "cl_amd_device_attribute_query") &&
	    get_info(device, AMD_TOPOLOGY, sizeof(topology), &topology, NULL) == CL_SUCCESS) {
		*pci = (cl_device_pci_bus_info_khr){ 0, topology.bus, topology.device, topology.function };
		return true;
	}
	return false;
}

bool device_pci_address(typeof(clGetDeviceInfo) *get_info, cl_device_id device, char ret[PCI_ADDRESS_SIZE])
{
	cl_device_pci_bus_info_khr pci = { 0 };

	if (!read_pci_info(get_info, device, &pci))
		return false;
	snprintf(ret, PCI_ADDRESS_SIZE, "%04x:%02x:%02x.%x", pci.pci_domain & 0xfffff, pci.pci_bus & 0xff,
		 pci.pci_device & 0x1f, pci.pci_function & 7);
	return true;
}
