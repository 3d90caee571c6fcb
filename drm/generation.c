#include "drm/generation.h"

#include "drm/private.h"

#define PCI_VENDOR_MICROSOFT 0x1414

#define INTEL_LEGACY .legacy_package = "intel-opencl-icd-legacy"
#define NVIDIA_BRANCH(name)                                                                                  \
	.legacy_package = "nvidia-" name "-opencl-icd", .driver_package = "nvidia-" name "-driver"

/* From the kernel's tables of ids, and from pci.ids. */
static const struct {
	unsigned vendor;
	const char *devices; /* ids and ranges of them */
	struct gpu_generation generation;
} generations[] = {
	{ PCI_VENDOR_INTEL,
	  "2562-2592 2772-27ae 2972-2a42 2e02-2e92 3577-358e a001-a011",
	  { .name = "Gen4 or older", .support = GPU_SUPPORT_NONE } },
	{ PCI_VENDOR_INTEL, "0042-0046", { .name = "Gen5", .support = GPU_SUPPORT_NONE } },
	{ PCI_VENDOR_INTEL, "0102-0126", { .name = "Gen6", .support = GPU_SUPPORT_NONE } },
	{ PCI_VENDOR_INTEL, "0152-016a 0f30-0f33", { .name = "Gen7", .support = GPU_SUPPORT_NONE } },
	{ PCI_VENDOR_INTEL,
	  "0402-042e 0a02-0a2e 0c02-0c2e 0d02-0d2e",
	  { .name = "Gen7.5", .support = GPU_SUPPORT_NONE } },
	{ PCI_VENDOR_INTEL, "22b0-22b3", { .name = "Gen8, Cherry View", .support = GPU_SUPPORT_NONE } },
	{ PCI_VENDOR_INTEL, "1602-163e", { .name = "Gen8", .support = GPU_SUPPORT_LEGACY, INTEL_LEGACY } },
	{ PCI_VENDOR_INTEL,
	  "0a84 1902-193d 1a84-1a85 3184-3185 3e90-3ea9 5902-593b 5a84-5a85 87c0-87ca 9b21-9bf6",
	  { .name = "Gen9", .support = GPU_SUPPORT_LEGACY, INTEL_LEGACY } },
	{ PCI_VENDOR_INTEL,
	  "4541-4571 4e51-4e71 8a50-8a71",
	  { .name = "Gen11", .support = GPU_SUPPORT_LEGACY, INTEL_LEGACY } },
	{ PCI_VENDOR_INTEL, "4626-46d4 4905-4909 4c80-4c9a 9a40-9af8 a720-a7ad", { .name = "Gen12" } },
	{ PCI_VENDOR_INTEL, "5690-56c2", { .name = "Xe-HPG" } },
	{ PCI_VENDOR_INTEL, "0b69-0be5", { .name = "Xe-HPC" } },
	{ PCI_VENDOR_INTEL, "7d40-7dd5 b640", { .name = "Xe-LPG" } },
	{ PCI_VENDOR_INTEL, "6420-64b0 e202-e223", { .name = "Xe2", .driver = "xe" } },
	{ PCI_VENDOR_INTEL, "674c-6750 b080-b0b0 d740-d75f fd80-fd81", { .name = "Xe3", .driver = "xe" } },
	{ PCI_VENDOR_AMD,
	  "6700-677f 6840-685f 6880-68ff 9400-971f 9802-980a 9900-99ff",
	  { .name = "TeraScale", .support = GPU_SUPPORT_NONE, .driver = "radeon" } },
	{ PCI_VENDOR_AMD,
	  "6600-663f 6660-666f 6780-679f 6800-683f",
	  { .name = "GCN 1", .support = GPU_SUPPORT_MESA } },
	{ PCI_VENDOR_AMD,
	  "1304-131d 6640-665f 67a0-67bf 9830-985f",
	  { .name = "GCN 2", .support = GPU_SUPPORT_MESA } },
	{ PCI_VENDOR_AMD, "6900-6939 7300-730f 9870-98e4", { .name = "GCN 3", .support = GPU_SUPPORT_MESA } },
	{ PCI_VENDOR_AMD,
	  "67c0-67ff 694c-694f 6980-699f 6fdf",
	  { .name = "GCN 4, Polaris", .support = GPU_SUPPORT_MESA } },
	{ PCI_VENDOR_AMD,
	  "15d8-15e7 1636-1638 164c 66a0-66af 6860-687f 69a0-69af",
	  { .name = "GCN 5, Vega" } },
	{ PCI_VENDOR_AMD, "7388-7390 7408-7410 74a0-74bf 75a0-75bf", { .name = "CDNA" } },
	{ PCI_VENDOR_AMD, "7310-7362", { .name = "RDNA 1" } },
	{ PCI_VENDOR_AMD,
	  "13c0 1435 1506 163f 164d-164e 1681 73a0-73ef 73ff 7420-743f",
	  { .name = "RDNA 2" } },
	{ PCI_VENDOR_AMD, "1114 150e 1586 15bf-15c8 164f 1900-1902 73f0 7448-749f", { .name = "RDNA 3" } },
	{ PCI_VENDOR_AMD, "7550-759f", { .name = "RDNA 4" } },
	{ PCI_VENDOR_NVIDIA,
	  "0001-06bf 06e0-0cbf 10c0-10df",
	  { .name = "Tesla or older", .support = GPU_SUPPORT_NONE, .driver = "nouveau" } },
	{ PCI_VENDOR_NVIDIA,
	  "06c0-06df 0dc0-0f06 1040-109b 1140 1200-1251",
	  { .name = "Fermi", .support = GPU_SUPPORT_LEGACY, NVIDIA_BRANCH("legacy-390xx") } },
	{ PCI_VENDOR_NVIDIA,
	  "0fa0-103f 1180-11ff 1280-130b",
	  { .name = "Kepler", .support = GPU_SUPPORT_LEGACY, NVIDIA_BRANCH("tesla-470") } },
	{ PCI_VENDOR_NVIDIA, "1340-1436 1613-1676 174d-17fd", { .name = "Maxwell" } },
	{ PCI_VENDOR_NVIDIA, "15c2-15ff 1725-172f 1b00-1d56", { .name = "Pascal" } },
	{ PCI_VENDOR_NVIDIA, "1d81-1df6", { .name = "Volta" } },
	{ PCI_VENDOR_NVIDIA, "1e02-1ff9 2182-21d1", { .name = "Turing" } },
	{ PCI_VENDOR_NVIDIA, "2080-20ff 2200-223f 2414-25fb", { .name = "Ampere" } },
	{ PCI_VENDOR_NVIDIA, "2302-23f0", { .name = "Hopper" } },
	{ PCI_VENDOR_NVIDIA, "2681-28f8", { .name = "Ada" } },
	{ PCI_VENDOR_NVIDIA,
	  "2900-3400",
	  { .name = "Blackwell", .driver_package = "nvidia-open-kernel-dkms" } },
};

static bool lists(const char *devices, unsigned device)
{
	for (char *end; *devices; devices = end) {
		const unsigned long first = strtoul(devices, &end, 16);
		const unsigned long last = *end == '-' ? strtoul(end + 1, &end, 16) : first;

		if (first <= device && device <= last)
			return true;
	}
	return false;
}

const struct gpu_generation *gpu_generation_of(const struct pci_device *chip)
{
	static const struct gpu_generation unknown;

	for (size_t i = 0; i < ARRAY_SIZE(generations); i++)
		if (generations[i].vendor == chip->vendor && lists(generations[i].devices, chip->device))
			return &generations[i].generation;
	return &unknown;
}

/* NVIDIA's branches have one name for their library, and go with the kernel driver. */
bool gpu_runtime_is_legacy(const char *runtime_name)
{
	return strstr(runtime_name, "_legacy");
}

const char *gpu_firmware_package(unsigned pci_vendor)
{
	switch (pci_vendor) {
	case PCI_VENDOR_AMD:
		return "firmware-amd-graphics";
	case PCI_VENDOR_INTEL:
		return "firmware-misc-nonfree";
	case PCI_VENDOR_NVIDIA:
		return "firmware-nvidia-gsp";
	default:
		return NULL;
	}
}

bool gpu_is_wsl(const struct pci_device *chip)
{
	return chip->vendor == PCI_VENDOR_MICROSOFT && (chip->device == 0x008a || chip->device == 0x008e);
}
