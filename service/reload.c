#include "kernels/control/handover.h"
#include "lib/cuda/links.h"
#include "service/jobs/job.h"
#include "service/jobs/log.h"

#include <sys/stat.h>

/* Logins have the directory on LD_LIBRARY_PATH. It stays when we stop, as the front end then lets all pass.
 */
static void offer_cuda_front_end(void)
{
	AUTO_FREE char *driver = cuda_find_driver();

	if (!driver) {
		cuda_remove_links(CUDA_DIRECTORY);
		return;
	}
	mkdir(CUDA_DIRECTORY, 0755);

	const int error = chmod(CUDA_DIRECTORY, 0755) < 0
				  ? -errno
				  : cuda_make_links(CUDA_DIRECTORY, driver, LAYER_DIRECTORY);
	if (error < 0)
		log_event(LOG_ERR, "failed", NO_SUBJECT,
			  "Cannot set up %s, so rules limit CUDA only coarsely: %s", CUDA_DIRECTORY,
			  strerror(-error));
}

int manager_reload(struct manager *manager)
{
	const struct policy_paths paths = policy_default_paths();
	struct policy *fresh = NULL;
	struct device *device;
	const int error = policy_load(&paths, &fresh, &manager->policy_error);
	const bool keeps_rules = error < 0 && (manager->has_had_good_policy || !fresh);

	offer_cuda_front_end();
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
