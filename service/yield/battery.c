#include "service/yield/battery.h"

#include "base/base.h"

#include <dirent.h>

static bool reads(const char *directory, const char *supply, const char *attribute, const char *value)
{
	char path[PATH_MAX], text[32];
	AUTO_FCLOSE FILE *file =
		FORMAT_INTO(path, "%s/%s/%s", directory, supply, attribute) ? fopen(path, "re") : NULL;

	return file && fscanf(file, "%31s", text) == 1 && strcmp(text, value) == 0;
}

/* A USB-C port can be online while it feeds a phone, so there only the battery's own word counts. */
bool battery_is_in_use(const char *power_supplies)
{
	DIR *directory = opendir(power_supplies);
	bool discharges = false, has_mains = false, ups_discharges = false;

	for (const struct dirent *entry; directory && (entry = readdir(directory));) {
		const char *name = entry->d_name;

		/* A mouse's or a game pad's. */
		if (reads(power_supplies, name, "scope", "Device"))
			continue;
		if (reads(power_supplies, name, "type", "Mains"))
			has_mains |= reads(power_supplies, name, "online", "1");
		else if (reads(power_supplies, name, "type", "Battery"))
			discharges |= reads(power_supplies, name, "status", "Discharging");
		else if (reads(power_supplies, name, "type", "UPS"))
			ups_discharges |= reads(power_supplies, name, "status", "Discharging");
	}
	if (directory)
		closedir(directory);
	return (discharges && !has_mains) || ups_discharges;
}
