#include "drm/display.h"

#include "drm/backend.h"
#include "drm/edid.h"
#include "drm/private.h"

#include <fcntl.h>

#define CONNECTORS "%s/drm/card*/card*-*"
#define LARGEST_EDID 2048
#define CLASS_WITHOUT_OUTPUTS "0x0302"

static bool connector_reads(const char *connector, const char *attribute, const char *value)
{
	char text[32];

	return attribute_read(text, sizeof(text), "%s/%s", connector, attribute) == 0 &&
	       strcmp(text, value) == 0;
}

/* Both files give what the kernel last saw; only a write to "status" probes. */
static bool has_monitor(const char *connector)
{
	/* A writeback connector leads to memory, and is always connected. */
	return !strstr(basename(connector), "-Writeback-") &&
	       (connector_reads(connector, "status", "connected") ||
		connector_reads(connector, "enabled", "enabled"));
}

bool gpu_drives_display(const struct gpu *gpu)
{
	AUTO_GLOBFREE glob_t connectors = { 0 };

	if (attribute_glob(&connectors, CONNECTORS, gpu->sysfs_path) < 0)
		return false;
	for (size_t i = 0; i < connectors.gl_pathc; i++)
		if (has_monitor(connectors.gl_pathv[i]))
			return true;
	return false;
}

static unsigned read_highest_hz(const char *connector)
{
	uint8_t edid[LARGEST_EDID];
	char path[PATH_MAX];
	AUTO_CLOSE const int fd =
		FORMAT_INTO(path, "%s/edid", connector) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	const ssize_t size = fd < 0 ? 0 : read(fd, edid, sizeof(edid));

	return size > 0 ? edid_highest_hz(edid, size) : 0;
}

/* Without modesetting, NVIDIA's driver shows no connector even where it drives a display. */
static bool may_hide_connectors(const struct gpu *gpu)
{
	char class[16] = "";

	attribute_read(class, sizeof(class), "%s/class", gpu->sysfs_path);
	return gpu_backend_of(gpu)->own_control_node && !after_prefix(class, CLASS_WITHOUT_OUTPUTS);
}

struct gpu_display gpu_read_display(const struct gpu *gpu)
{
	AUTO_GLOBFREE glob_t connectors = { 0 };
	struct gpu_display display = { 0 };

	if (attribute_glob(&connectors, CONNECTORS, gpu->sysfs_path) < 0)
		return (struct gpu_display){ .is_there = true };
	if (connectors.gl_pathc == 0)
		return (struct gpu_display){ .is_there = may_hide_connectors(gpu) };
	for (size_t i = 0; i < connectors.gl_pathc; i++)
		if (has_monitor(connectors.gl_pathv[i])) {
			const unsigned hz = read_highest_hz(connectors.gl_pathv[i]);

			display = (struct gpu_display){ true, MAX(display.highest_hz, hz) };
		}
	return display;
}
