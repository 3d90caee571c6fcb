#include "service/daemon/manager.h"

#include "service/daemon/job.h"
#include "service/daemon/log.h"

int manager_reload(struct manager *manager)
{
	const struct policy_paths paths = policy_default_paths();
	struct policy *fresh;
	struct device *device;
	const int error = policy_load(&paths, &fresh, &manager->policy_error);

	if (error < 0) {
		log_event(LOG_ERR, "configuration-refused", NO_SUBJECT, "%s; %s", manager->policy_error.text,
			  manager->policy ? "keeping the rules as they were"
					  : "starting with the shipped rules alone");
		return error;
	}
	if (manager->policy)
		log_event(LOG_INFO, "configuration-loaded", NO_SUBJECT, "Reloaded the rules");
	manager->policy_error.text[0] = '\0';
	policy_free(manager->policy);
	manager->policy = fresh;
	LIST_FOREACH (device, &manager->devices, link) {
		device_apply_timeouts(device);
		compositor_set(device, device->compositor);
	}
	watchdog_reconsider(manager);
	jobs_update(manager);
	return 0;
}
