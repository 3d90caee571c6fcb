#include "cli/doctor/gather.h"

#include "cli/run/cuda.h"
#include "cli/run/environment.h"
#include "cli/run/rules.h"
#include "kernels/control/handover.h"
#include "lib/bus/names.h"
#include "lib/cuda/links.h"
#include "lib/incident/history.h"
#include "lib/process/cgroup.h"

#include <pwd.h>
#include <systemd/sd-bus.h>

static bool unit_property_is(sd_bus *bus, const char *property, const char *value)
{
	AUTO_FREE char *text = NULL;

	return sd_bus_get_property_string(bus, "org.freedesktop.systemd1",
					  "/org/freedesktop/systemd1/unit/gpunice_2eservice",
					  "org.freedesktop.systemd1.Unit", property, NULL, &text) >= 0 &&
	       strcmp(text, value) == 0;
}

static enum service_state ask_systemd(sd_bus *bus)
{
	if (unit_property_is(bus, "ActiveState", "failed") ||
	    unit_property_is(bus, "SubState", "auto-restart"))
		return SERVICE_FAILED;
	return unit_property_is(bus, "LoadState", "not-found") ? SERVICE_NOT_INSTALLED : SERVICE_STOPPED;
}

static enum service_state ask_service(struct facts *facts)
{
	AUTO_FREE_BUS_ERROR sd_bus_error error = SD_BUS_ERROR_NULL;
	AUTO_CLOSE_BUS sd_bus *bus = NULL;
	AUTO_UNREF_MESSAGE sd_bus_message *reply = NULL;
	const char *text;

	if (sd_bus_open_system(&bus) < 0)
		return SERVICE_NO_BUS;
	sd_bus_set_method_call_timeout(bus, service_timeout_ns(facts) / NS_PER_US);
	if (sd_bus_call_method(bus, BUS_NAME, BUS_PATH, BUS_INTERFACE, "Describe", &error, &reply, "") >= 0 &&
	    sd_bus_message_read(reply, "s", &text) > 0 && (facts->description = json_tokener_parse(text)))
		return SERVICE_RUNNING;
	if (sd_bus_error_has_name(&error, SD_BUS_ERROR_TIMEOUT))
		return SERVICE_LATE;
	if (sd_bus_error_has_names(&error, SD_BUS_ERROR_SERVICE_UNKNOWN, SD_BUS_ERROR_NAME_HAS_NO_OWNER))
		return ask_systemd(bus);
	snprintf(facts->service_error, sizeof(facts->service_error), "%s",
		 error.message ?: "its answer makes no sense");
	return SERVICE_SILENT;
}

static void count_incident(const struct incident *incident, int64_t time_us, void *context)
{
	struct facts *facts = context;

	(void)time_us;
	facts->incident_count++;
	facts->last_incident = *incident;
}

static void gather_sandboxes(struct facts *facts)
{
	static const char *const commands[ARRAY_SIZE(facts->sandboxes)] = { "docker", "flatpak", "podman" };

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		AUTO_FREE char *path = find_executable(commands[i]);

		facts->sandboxes[i] = path ? commands[i] : NULL;
	}
}

static void gather_system(struct facts *facts)
{
	const struct policy_paths paths = policy_default_paths();
	const struct history_query recent = { .since_us =
						      (time(NULL) - RECENT_DAYS * 86400) * INT64_C(1000000),
					      .suspects = &facts->suspects };
	const struct passwd *user = getpwuid(geteuid());
	AUTO_FREE_POLICY struct policy *policy = NULL;

	facts->is_root = geteuid() == 0;
	snprintf(facts->user, sizeof(facts->user), "%s", user ? user->pw_name : "USER");
	facts->layer_path = environment_find_layer();
	facts->layer_is_installed = access(LAYER_LIST_FILE, F_OK) == 0;
	facts->layer_is_in_environment = strstr(getenv("OPENCL_LAYERS") ?: "", LAYER_FILE_NAME);
	facts->cuda.driver = cuda_find_driver();
	facts->cuda.has_links = cuda_service_has_links();
	facts->cuda.is_in_environment = cuda_service_is_on_path();
	facts->cuda.has_hip_node = access(AMD_COMPUTE_NODE, F_OK) == 0;
	facts->configuration_result = policy_load(&paths, &policy, &facts->configuration_error);
	facts->has_cgroup2 = access(CGROUP_ROOT "/cgroup.controllers", F_OK) == 0;
	facts->has_dmem = cgroup_has_gpu_memory(CGROUP_ROOT);
	facts->incidents_result = history_list(&recent, count_incident, facts);
	facts->service = ask_service(facts);
}

int facts_gather(struct facts *facts)
{
	gather_system(facts);
	gather_sandboxes(facts);

	const int error = gather_gpus(facts) ?: gather_runtimes(facts) ?: try_runtimes(facts);
	/* Last, since a driver may give its reason only when a runtime asks it. */
	gather_kernel_log(facts);
	return error;
}

void facts_clear(struct facts *facts)
{
	free(facts->gpus);
	free(facts->runtimes);
	free(facts->layer_path);
	free(facts->cuda.driver);
	json_object_put(facts->description);
}
