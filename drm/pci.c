#include "drm/pci.h"

#include "drm/private.h"

#include <fcntl.h>
#include <linux/pci_regs.h>

#define CLASS_DISPLAY 0x03
#define VENDOR_AMD_PROCESSORS 0x1022
#define MAX_LANES 32

/* Returns 0 where there is no number. */
static unsigned read_number(const char *directory, const char *file)
{
	char text[32];

	return attribute_read(text, sizeof(text), "%s/%s", directory, file) ? 0 : strtoul(text, NULL, 0);
}

static bool describe_bare(const char *link, struct gpu *ret)
{
	AUTO_FREE char *path = realpath(link, NULL);

	/* Further functions are second heads or virtual functions of the same chip. */
	return path && matches("*.0", path) && read_number(path, "class") >> 16 == CLASS_DISPLAY &&
	       gpu_describe(path, ret);
}

int pci_discover_gpus(const struct gpu_roots *roots, struct gpu **ret)
{
	AUTO_GLOBFREE glob_t links = { 0 };
	struct gpu *known = NULL;
	int count =
		attribute_glob(&links, "%s/bus/pci/devices/*", roots->sysfs) ?: gpu_discover(roots, &known);

	if (count < 0)
		return count;
	struct gpu *gpus = reallocarray(known, count + links.gl_pathc + 1, sizeof(*gpus));
	if (!gpus) {
		free(known);
		return -ENOMEM;
	}
	for (size_t i = 0; i < links.gl_pathc; i++) {
		bool is_new = describe_bare(links.gl_pathv[i], &gpus[count]);

		for (int j = 0; is_new && j < count; j++)
			is_new = strcmp(gpus[j].name, gpus[count].name) != 0;
		count += is_new;
	}
	*ret = gpus;
	return count;
}

static unsigned word_at(const uint8_t *config, size_t offset)
{
	return config[offset] | config[offset + 1] << 8;
}

static enum pci_atomics express_atomics(const uint8_t *express)
{
	const unsigned both_sizes = PCI_EXP_DEVCAP2_ATOMIC_COMP32 | PCI_EXP_DEVCAP2_ATOMIC_COMP64;
	const unsigned flags = word_at(express, PCI_EXP_FLAGS);
	const unsigned type = (flags & PCI_EXP_FLAGS_TYPE) >> 4;
	/* Version 1 of the capability ends before these registers. */
	const unsigned can = (flags & PCI_EXP_FLAGS_VERS) != 1 ? word_at(express, PCI_EXP_DEVCAP2) : 0;

	if (type == PCI_EXP_TYPE_ROOT_PORT)
		return (can & both_sizes) == both_sizes ? PCI_ATOMICS_PASS : PCI_ATOMICS_NOT_COMPLETED;
	if (type != PCI_EXP_TYPE_UPSTREAM && type != PCI_EXP_TYPE_DOWNSTREAM)
		return PCI_ATOMICS_PASS;
	if (!(can & PCI_EXP_DEVCAP2_ATOMIC_ROUTE))
		return PCI_ATOMICS_NOT_ROUTED;
	if (type == PCI_EXP_TYPE_UPSTREAM &&
	    word_at(express, PCI_EXP_DEVCTL2) & PCI_EXP_DEVCTL2_ATOMIC_EGRESS_BLOCK)
		return PCI_ATOMICS_BLOCKED;
	return PCI_ATOMICS_PASS;
}

enum pci_atomics pci_config_atomics(const uint8_t *config, size_t size)
{
	size_t at = size > PCI_CAPABILITY_LIST ? config[PCI_CAPABILITY_LIST] & ~3u : 0;

	/* The list of a faulty device can be a loop. */
	for (unsigned steps = 0; steps < PCI_CONFIG_SIZE / 4; steps++) {
		if (at < PCI_STD_HEADER_SIZEOF || at + PCI_EXP_DEVCTL2 + 2 > size)
			break;
		if (config[at + PCI_CAP_LIST_ID] == PCI_CAP_ID_EXP)
			return express_atomics(config + at);
		at = config[at + PCI_CAP_LIST_NEXT] & ~3u;
	}
	return PCI_ATOMICS_UNREAD;
}

/* Without CAP_SYS_ADMIN the file ends after 64 bytes. */
static enum pci_atomics read_atomics(const char *directory)
{
	uint8_t config[PCI_CONFIG_SIZE];
	char path[PATH_MAX];
	AUTO_CLOSE const int fd =
		FORMAT_INTO(path, "%s/config", directory) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	const ssize_t size = fd < 0 ? 0 : read(fd, config, sizeof(config));

	return pci_config_atomics(config, MAX(size, 0));
}

static struct pci_link read_link(const char *directory, const char *which)
{
	struct pci_link link = { 0 };
	char text[32];

	/* Devices with no link say 0 or 255 lanes, and "Unknown" for a speed such as "8.0 GT/s PCIe". */
	if (attribute_read(text, sizeof(text), "%s/%s_link_width", directory, which) == 0 &&
	    strtoul(text, NULL, 10) <= MAX_LANES)
		link.lanes = strtoul(text, NULL, 10);
	if (attribute_read(text, sizeof(text), "%s/%s_link_speed", directory, which) == 0 &&
	    strtod(text, NULL) > 0 && strtod(text, NULL) < 1000)
		link.megatransfers = (unsigned)(1000 * strtod(text, NULL));
	return link;
}

static void read_device(const struct gpu *place, bool may_wake, struct pci_device *ret)
{
	const char *directory = place->sysfs_path;

	snprintf(ret->address, sizeof(ret->address), "%s", basename(directory));
	ret->vendor = read_number(directory, "vendor");
	ret->device = read_number(directory, "device");
	/* The kernel has those two in memory, but asks the device for the rest. */
	if (!may_wake && !gpu_is_awake(place))
		return;
	ret->now = read_link(directory, "current");
	ret->most = read_link(directory, "max");
	ret->atomics = read_atomics(directory);
}

/* A slot has the address, less the function, of what is plugged into it. The lowest on the path is taken. */
static void find_slot(const struct gpu_roots *roots, struct pci_path *path)
{
	AUTO_GLOBFREE glob_t slots = { 0 };
	char address[GPU_NAME_SIZE];

	attribute_glob(&slots, "%s/bus/pci/slots/*", roots->sysfs);
	for (size_t i = 0; i < path->count; i++)
		for (size_t j = 0; j < slots.gl_pathc; j++)
			if (attribute_read(address, sizeof(address), "%s/address", slots.gl_pathv[j]) == 0 &&
			    *address && after_prefix(path->devices[i].address, address))
				snprintf(path->slot, sizeof(path->slot), "%s", basename(slots.gl_pathv[j]));
}

void pci_read_path(const struct gpu_roots *roots, const struct gpu *gpu, bool may_wake, struct pci_path *ret)
{
	*ret = (struct pci_path){ 0 };
	/* The directories above a device's are those of its bridges. */
	for (size_t end = 1; gpu->is_pci && end <= strlen(gpu->sysfs_path); end++) {
		struct gpu place = *gpu;

		if (place.sysfs_path[end] != '/' && place.sysfs_path[end] != '\0')
			continue;
		place.sysfs_path[end] = '\0';
		if (!matches("+([[:xdigit:]]):??:??.?", basename(place.sysfs_path)))
			continue;
		ret->count = MIN(ret->count + 1, PCI_PATH_MAX);
		read_device(&place, may_wake, &ret->devices[ret->count - 1]);
	}
	find_slot(roots, ret);
}

size_t pci_path_card(const struct pci_path *path)
{
	/* Behind these upstream ports the GPU's own link is inside the chip, and says nothing of the slot. */
	static const uint32_t own_switches[] = {
		0x10221470, 0x100214a0, 0x10021478,		/* Vega 10, Vega 20, Navi */
		0x80864910, 0x80864fa0, 0x80864fa1, 0x8086e2ff, /* DG1, Alchemist, Battlemage */
	};

	for (size_t i = 0; path->count >= 3 && i < ARRAY_SIZE(own_switches); i++) {
		const struct pci_device *upstream = &path->devices[path->count - 3];

		if ((upstream->vendor << 16 | upstream->device) == own_switches[i])
			return path->count - 3;
	}
	return MAX(path->count, 1) - 1;
}

bool pci_path_is_built_in(const struct pci_path *path)
{
	const struct pci_device *port = &path->devices[0];

	/* Ryzen has its graphics behind an inner bridge. */
	return path->count < 2 ||
	       (port->vendor == VENDOR_AMD_PROCESSORS && strstr(port->address, ":00:08.1"));
}

const struct pci_device *pci_path_atomics_blocker(const struct pci_path *path)
{
	for (size_t i = 0; i + 1 < path->count; i++)
		if (path->devices[i].atomics != PCI_ATOMICS_PASS &&
		    path->devices[i].atomics != PCI_ATOMICS_UNREAD)
			return &path->devices[i];
	return NULL;
}

bool pci_path_has_unread_bridge(const struct pci_path *path)
{
	for (size_t i = 0; i + 1 < path->count; i++)
		if (path->devices[i].atomics == PCI_ATOMICS_UNREAD)
			return true;
	return false;
}
