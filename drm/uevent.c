#include "drm/uevent.h"

#include "drm/private.h"

#define LISTS(list, word) matches("?(*,)" word "?(,*)", list)

bool gpu_uevent_parse(const struct gpu_uevent_properties *uevent, struct gpu_uevent *ret)
{
	int64_t pid;

	*ret = (struct gpu_uevent){ .counts_as_reset = true };
	if (*uevent->wedged) {
		/* "none" follows a ring's reset and a whole one alike. */
		ret->event.type = LISTS(uevent->wedged, "none") ? GPU_EVENT_RECOVERED : GPU_EVENT_FAILED;
		ret->may_rebind = LISTS(uevent->wedged, "rebind");
		ret->may_reset_bus = LISTS(uevent->wedged, "bus-reset");
	} else if (strcmp(uevent->reset, "1") == 0) {
		/* i915 sends ERROR=1, RESET=1 and, after a success, ERROR=0, for any one of its GTs. */
		ret->event.type = GPU_EVENT_RESET_BEGUN;
	} else if (strcmp(uevent->error, "0") == 0) {
		ret->event.type = GPU_EVENT_RECOVERED;
		ret->event.reach = GPU_RESET_WHOLE;
		ret->counts_as_reset = false;
	} else {
		return false;
	}
	if (attribute_parse_number(uevent->pid, &pid) && pid <= INT_MAX) {
		ret->event.pid = (pid_t)pid;
		snprintf(ret->event.process, sizeof(ret->event.process), "%s", uevent->task);
	}
	return true;
}
