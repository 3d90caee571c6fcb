#include "lib/process/slurm.h"

#include "lib/process/process.h"

struct allocation allocation_read(pid_t pid)
{
	AUTO_FREE char *group = process_variable(pid, GROUP_VARIABLE);
	AUTO_FREE char *share = process_variable(pid, SHARE_VARIABLE);
	struct allocation allocation = { 0 };
	char cause[SETTING_CAUSE_SIZE];

	if (group && *group)
		allocation.group = hash_bytes(HASH_START, group, strlen(group)) | 1;
	if (share)
		setting_info_parse(&setting_table[SETTING_SHARE], share, &allocation.share, cause);
	return allocation;
}

static void lower_to(struct settings *settings, enum setting setting, int64_t share)
{
	if (share > 0 && share < settings->values[setting]) {
		settings->values[setting] = share;
		settings->origins[setting] = (struct origin){ ORIGIN_FLAG, SHARE_VARIABLE };
	}
}

void allocation_apply(const struct allocation *allocation, struct settings *settings)
{
	lower_to(settings, SETTING_SHARE, allocation->share);
	lower_to(settings, SETTING_SHARE_WHEN_AWAY, allocation->share);
}
