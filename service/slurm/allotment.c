#include "service/slurm/allotment.h"

#include "service/common/process.h"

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

void allotment_apply(const struct allotment *allotment, struct settings *settings)
{
	if (allotment->share == 0 || allotment->share >= settings->values[SETTING_SHARE])
		return;
	settings->values[SETTING_SHARE] = allotment->share;
	settings->origins[SETTING_SHARE] = (struct origin){ ORIGIN_FLAG, SHARE_VARIABLE };
}
