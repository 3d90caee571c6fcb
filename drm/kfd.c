#include "drm/kfd.h"

#include "drm/backend.h"
#include "drm/private.h"

#define PROPERTIES_SIZE 4097
#define LINK_LACKS_ATOMICS (4 | 8) /* of 32 and of 64 bits */

/* Ranges of PCI device ids. Hawaii, the APUs and all of gfx9, which Vega is, do without atomics. */
static enum kfd_need need_of(unsigned device)
{
	switch (device) {
	case 0x67c0 ... 0x67ff: /* Polaris 10 and 11 */
	case 0x6fdf:
	case 0x6920 ... 0x693f: /* Tonga */
	case 0x694c ... 0x694f: /* Vega M, a Polaris in spite of its name */
	case 0x6980 ... 0x699f: /* Polaris 12 */
	case 0x7300 ... 0x730f: /* Fiji */
		return KFD_NEEDS_ATOMICS;
	case 0x7310 ... 0x736f: /* Navi 1x */
	case 0x73a0 ... 0x73ff: /* Navi 2x */
	case 0x7420 ... 0x749f: /* Navi 24 and 3x */
	case 0x7550 ... 0x759f: /* Navi 4x */
		return KFD_NEEDS_ATOMICS_OR_FIRMWARE;
	default:
		return KFD_NEEDS_NO_ATOMICS;
	}
}

/* The text has lines of "key value". 0 if the key is missing. */
static int64_t property(const char *text, const char *key)
{
	int64_t value = 0;

	for (const char *at = text; (at = strstr(at, key)); at++)
		if ((at == text || at[-1] == '\n') && at[strlen(key)] == ' ')
			attribute_parse_number(at + strlen(key) + 1, &value);
	return value;
}

static bool is_node_of(const char *properties, const struct gpu *gpu)
{
	const unsigned location = property(properties, "location_id");
	char address[GPU_NAME_SIZE];

	snprintf(address, sizeof(address), "%04x:%02x:%02x.%x", (unsigned)property(properties, "domain"),
		 location >> 8 & 0xff, location >> 3 & 0x1f, location & 7);
	return strcmp(address, gpu->name) == 0 ||
	       property(properties, "drm_render_minor") == gpu->render_minor;
}

static bool link_lacks_atomics(const char *node)
{
	AUTO_GLOBFREE glob_t links = { 0 };
	char text[PROPERTIES_SIZE];

	attribute_glob(&links, "%s/io_links/*/properties", node);
	for (size_t i = 0; i < links.gl_pathc; i++)
		if (attribute_read(text, sizeof(text), "%s", links.gl_pathv[i]) == 0 &&
		    property(text, "flags") & LINK_LACKS_ATOMICS)
			return true;
	return false;
}

struct kfd_state kfd_read_state(const struct gpu_roots *roots, const struct gpu *gpu,
				const struct pci_device *chip)
{
	struct kfd_state state = { .is_left_out = true, .need = need_of(chip->device) };
	AUTO_GLOBFREE glob_t nodes = { 0 };
	char text[PROPERTIES_SIZE];

	if (gpu_backend_of(gpu) != &amdgpu_backend)
		return (struct kfd_state){ 0 };
	attribute_glob(&nodes, "%s/class/kfd/kfd/topology/nodes/*", roots->sysfs);
	for (size_t i = 0; i < nodes.gl_pathc; i++) {
		const int error = attribute_read(text, sizeof(text), "%s/properties", nodes.gl_pathv[i]);

		/* A device policy hides a node's contents, so this one may be the GPU's. */
		if (error == -EPERM)
			state.is_left_out = false;
		if (!error && is_node_of(text, gpu)) {
			state.is_left_out = false;
			state.is_taken = true;
			state.lacks_atomics = link_lacks_atomics(nodes.gl_pathv[i]);
		}
	}
	return state;
}

int kfd_device_index(const struct gpu_roots *roots, const struct gpu *gpu)
{
	AUTO_GLOBFREE glob_t nodes = { 0 };
	char text[PROPERTIES_SIZE];
	int index = 0;

	/* glob() would put node 10 before node 2. */
	attribute_glob(&nodes, "%s/class/kfd/kfd/topology/nodes/*", roots->sysfs);
	for (size_t i = 0; i < nodes.gl_pathc; i++) {
		if (attribute_read(text, sizeof(text), "%s/class/kfd/kfd/topology/nodes/%zu/properties",
				   roots->sysfs, i) < 0 ||
		    property(text, "simd_count") == 0)
			continue;
		if (is_node_of(text, gpu))
			return index;
		index++;
	}
	return -ENODEV;
}

bool kfd_log_refuses(const char *message, const struct pci_device *chip)
{
	char pattern[80];

	snprintf(pattern, sizeof(pattern), "*kfd*: skipped device %x:%x, PCI rejects atomics*", chip->vendor,
		 chip->device);
	return matches(pattern, message);
}
