#include "service/jobs/job.h"
#include "service/jobs/log.h"

int manager_reload(struct manager *manager)
{
	const struct policy_paths paths = policy_default_paths();
	struct policy *fresh = NULL;
	struct device *device;
	const int error = policy_load(&paths, &fresh, &manager->policy_error);
	const bool keeps_rules = error < 0 && (manager->has_had_good_policy || !fresh);

	if (error < 0) {
		log_event(LOG_ERR, "configuration-refused", NO_SUBJECT,
			  "%s; %s, and until it is mended no job is ended and no GPU rebound",
			  manager->policy_error.text,
			  keeps_rules ? "keeping the rules as they were" : "going on without that file");
	} else {
		if (manager->policy)
			log_event(LOG_INFO, "configuration-loaded", NO_SUBJECT, "Reloaded the rules");
		manager->policy_error.text[0] = '\0';
		manager->has_had_good_policy = true;
	}
	policy_free(keeps_rules ? fresh : manager->policy);
	if (!keeps_rules)
		manager->policy = fresh;
	else if (manager->policy)
		policy_mark_flawed(manager->policy);
	LIST_FOREACH (device, &manager->devices, link) {
		task_submit(&device->timeouts_task);
		compositor_set(device, device->compositor);
	}
	RUN_HOOKS(manager, policy_changed, manager);
	jobs_update(manager);
	return error;
}
