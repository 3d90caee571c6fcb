#include "lib/process/slurm.h"

#include "lib/process/process.h"

struct allotment allotment_read(pid_t pid)
{
	AUTO_FREE char *group = process_variable(pid, GROUP_VARIABLE);
	AUTO_FREE char *share = process_variable(pid, SHARE_VARIABLE);
	struct allotment allotment = { 0 };
	char cause[SETTING_CAUSE_SIZE];

	if (group && *group)
		allotment.group = hash_bytes(HASH_START, group, strlen(group)) | 1;
	if (share)
		setting_info_parse(&setting_table[SETTING_SHARE], share, &allotment.share, cause);
	return allotment;
}

static void lower_to(struct settings *settings, enum setting setting, int64_t share)
{
	if (share > 0 && share < settings->values[setting]) {
		settings->values[setting] = share;
		settings->origins[setting] = (struct origin){ ORIGIN_FLAG, SHARE_VARIABLE };
	}
}

void allotment_apply(const struct allotment *allotment, struct settings *settings)
{
	lower_to(settings, SETTING_SHARE, allotment->share);
	lower_to(settings, SETTING_SHARE_WHEN_AWAY, allotment->share);
}
