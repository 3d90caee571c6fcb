/* The service, the configuration, cgroups and incidents; and the order of the whole. */
#include "cli/doctor/judge.h"

#include "lib/queue/names.h"

#define START_COMMAND "sudo systemctl enable --now gpunice"
#define RESTART_COMMAND "sudo systemctl restart gpunice"
#define WITHOUT_SERVICE                                                                                      \
	"so rules are not applied and nothing watches for hangs; gpunice run works without it."

static void judge_watchdog(const json_object *gpu, json_object *findings)
{
	const json_object *watchdog = json_object_object_get(gpu, "watchdog");
	const char *state = json_get_text(watchdog, "state") ?: "";
	const char *name = json_get_text(gpu, "name") ?: "";

	if (strcmp(state, "given-up") == 0)
		FOUND(findings, "watchdog-given-up", SEVERITY_BROKEN, name,
		      PHRASE("The watchdog has given up on this GPU: %s.",
			     json_get_text(watchdog, "reason") ?: "it could not be recovered"),
		      "gpunice incidents tells what happened. Once the cause is gone:",
		      PHRASE("sudo gpunice resume --device %s", shell_word(name).text));
	else if (strcmp(state, "held") == 0)
		FOUND(findings, "watchdog-holding", SEVERITY_WARNING, name,
		      "The watchdog is holding work back from this GPU while it recovers.",
		      "That ends by itself. To see why:", "gpunice incidents");
}

static void judge_running_service(const json_object *description, json_object *findings)
{
	const json_object *gpus = json_object_object_get(description, "gpus");
	const char *version = json_get_text(description, "version") ?: "unknown";

	if (strcmp(version, VERSION) == 0)
		FOUND(findings, "service-running", SEVERITY_OK, NULL, "The service is running.");
	else
		FOUND(findings, "service-version", SEVERITY_WARNING, NULL,
		      PHRASE("The service is version %s, and this command " VERSION ".", version),
		      "After an upgrade:", RESTART_COMMAND);
	for (size_t i = 0; i < json_length(gpus); i++)
		judge_watchdog(json_object_array_get_idx(gpus, i), findings);
}

static void judge_queue(const json_object *description, json_object *findings)
{
	const json_object *queue = json_object_object_get(description, "queue");
	const char *state = json_get_text(queue, "state") ?: "";
	const char *reason = json_get_text(queue, "reason") ?: "no cause is given";

	if (strcmp(state, "damaged") == 0)
		FOUND(findings, "queue-damaged", SEVERITY_BROKEN, NULL,
		      PHRASE("The queue neither takes nor starts jobs, as its store %s.", reason),
		      "Set it aside and start an empty one; then submit the unfinished jobs again. The logs stay. "
		      "What is set aside holds the jobs' environments, so delete it once you have no use for it:",
		      "sudo systemctl stop gpunice && sudo mv --backup=numbered -T " QUEUE_DIRECTORY
		      " " QUEUE_DIRECTORY ".damaged && sudo systemctl start gpunice");
	else if (strcmp(state, "failing") == 0)
		FOUND(findings, "queue-failing", SEVERITY_BROKEN, NULL,
		      PHRASE("The queue neither takes nor starts jobs: %s.", reason),
		      "It goes on by itself once that is put right. To look at its disk:",
		      "df -h /var/lib/gpunice");
}

/* The service is optional, so only one that was meant to run and does not is broken. */
static void judge_service(const struct facts *facts, json_object *findings)
{
	switch (facts->service) {
	case SERVICE_NO_BUS:
		FOUND(findings, "service-absent", SEVERITY_NOTE, NULL,
		      "There is no system bus and so no service, " WITHOUT_SERVICE,
		      "Where systemd runs:", START_COMMAND);
		break;
	case SERVICE_NOT_INSTALLED:
		FOUND(findings, "service-absent", SEVERITY_NOTE, NULL,
		      "The service is not installed, " WITHOUT_SERVICE,
		      "To have it:", "sudo make install && " START_COMMAND);
		break;
	case SERVICE_STOPPED:
		FOUND(findings, "service-absent", SEVERITY_WARNING, NULL,
		      "The service is not running, " WITHOUT_SERVICE, "To start it:", START_COMMAND);
		break;
	case SERVICE_FAILED:
		FOUND(findings, "service-failed", SEVERITY_BROKEN, NULL, "The service has failed.",
		      "journalctl -u gpunice tells why. Then:",
		      "sudo systemctl reset-failed gpunice; " RESTART_COMMAND);
		break;
	case SERVICE_LATE:
		FOUND(findings, "service-silent", SEVERITY_BROKEN, NULL,
		      PHRASE("The service had not answered when the deadline of %s passed.",
			     format_duration(service_timeout_ns(facts)).text),
		      "The machine may only be busy. If the service misses a longer deadline too, restart it:",
		      wait_longer_command(facts).text);
		break;
	case SERVICE_SILENT:
		FOUND(findings, "service-silent", SEVERITY_BROKEN, NULL,
		      PHRASE("The service does not answer: %s", facts->service_error),
		      "Restart it:", RESTART_COMMAND);
		break;
	case SERVICE_RUNNING:
		judge_running_service(facts->description, findings);
		judge_queue(facts->description, findings);
		break;
	}
}

static void judge_configuration(const struct facts *facts, json_object *findings)
{
	const char *refusal = json_get_text(facts->description, "configuration_error");
	const char *error = facts->configuration_result < 0 ? facts->configuration_error.text : NULL;

	if (facts->configuration_result == -EACCES && !facts->is_root)
		error = refusal;
	if (error)
		FOUND(findings, "config-invalid", SEVERITY_BROKEN, NULL,
		      PHRASE("The configuration is refused: %s", error),
		      "Correct that, and then:", "gpunice check-config && sudo systemctl reload gpunice");
	else if (facts->configuration_result < 0)
		FOUND(findings, "config-unreadable", SEVERITY_WARNING, NULL,
		      PHRASE("gpunice run cannot follow the rules: %s", facts->configuration_error.text),
		      "Let everyone read them:", "sudo chmod -R a+rX /etc/gpunice");
	else if (refusal)
		FOUND(findings, "config-stale", SEVERITY_WARNING, NULL,
		      PHRASE("The configuration is valid now, but the service last refused it: %s", refusal),
		      "Have it read again:", "sudo systemctl reload gpunice");
	else
		FOUND(findings, "config-valid", SEVERITY_OK, NULL, "The configuration is valid.");
}

static void judge_cgroups(const struct facts *facts, json_object *findings)
{
	if (facts->has_cgroup2)
		FOUND(findings, "cgroup-v2", SEVERITY_OK, NULL,
		      facts->has_dmem
			      ? "cgroup v2 is in use, with the dmem controller for GPU memory."
			      : "cgroup v2 is in use. It has no GPU memory to control, so only the layer caps that.");
	else
		FOUND(findings, "cgroup-v2-missing", SEVERITY_WARNING, NULL,
		      "cgroup v2 is not in use, so the service can neither limit CPU, memory and I/O, nor pace programs that the layer does not reach.",
		      "Boot with systemd.unified_cgroup_hierarchy=1 on the kernel's command line:",
		      "sudoedit /etc/default/grub && sudo update-grub");
}

static void judge_incidents(const struct facts *facts, json_object *findings)
{
	const struct incident *last = &facts->last_incident;
	const uint64_t unknown = log_suspects_to_show(&facts->suspects, false)->count;

	if (facts->incident_count > 0)
		FOUND(findings, "incidents", SEVERITY_WARNING, last->device[0] ? last->device : NULL,
		      PHRASE("The journal has %u GPU incident%s in the last %d days. The latest: %s%s%s, outcome %s.",
			     facts->incident_count, facts->incident_count == 1 ? "" : "s", RECENT_DAYS,
			     incident_kind_names[last->kind], last->process[0] ? " in " : "", last->process,
			     incident_outcome_names[last->outcome]),
		      "For the causes, and what to do:", "gpunice incidents");
	else if (facts->incidents_result >= 0 && unknown > 0)
		FOUND(findings, "incidents-unknown", SEVERITY_NOTE, NULL,
		      PHRASE("The journal has no GPU incident of a known kind in the last %d days, but %" PRIu64
			     " line%s like GPU errors.",
			     RECENT_DAYS, unknown, unknown == 1 ? " that looks" : "s that look"),
		      "To see them:", "gpunice incidents");
	else if (facts->incidents_result >= 0)
		FOUND(findings, "no-incidents", SEVERITY_OK, NULL,
		      PHRASE("The journal has no GPU incident in the last %d days.", RECENT_DAYS));
	else if (facts->incidents_result != -EACCES || facts->is_root)
		FOUND(findings, "incidents-unknown", SEVERITY_NOTE, NULL,
		      PHRASE("Recent incidents are not known: %s.",
			     facts->incidents_result == -ENODATA ? "there is no journal"
								 : strerror(-facts->incidents_result)));
}

static bool is_missed(const struct facts *facts, const struct gpu_facts *gpu)
{
	return gpu_usual_driver(chip_of(gpu)->vendor) && !gpu->is_asleep && !gpu_is_set_aside(&gpu->gpu) &&
	       visibility_of(facts, gpu) != GPU_LISTED;
}

static void judge_privilege(const struct facts *facts, json_object *findings)
{
	bool bridges = false, log = false, parameters = false;

	for (const struct gpu_facts *gpu = facts->gpus; gpu < facts->gpus + facts->gpu_count; gpu++) {
		bridges |= (gpu->kfd.is_left_out || gpu->kfd.lacks_atomics) &&
			   pci_path_has_unread_bridge(&gpu->path);
		log |= !facts->kernel_log_is_readable && (gpu->kfd.is_left_out || is_missed(facts, gpu));
		parameters |= gpu->hang_parameters.is_unread;
	}
	const struct phrase list = phrase(
		"%s%s%s%s", bridges ? "; which PCIe bridge lacks atomics" : "",
		log ? "; the kernel's reason for leaving a GPU out" : "",
		parameters ? "; whether the driver's hang check and reset are turned off" : "",
		facts->incidents_result == -EACCES ? "; recent incidents, from the system's journal" : "");
	if (!facts->is_root && list.text[0])
		FOUND(findings, "root-would-add", SEVERITY_NOTE, NULL,
		      PHRASE("Root would also see: %s.", list.text + 2),
		      "To see that:", "sudo gpunice doctor");
}

static void judge_sandboxes(const struct facts *facts, json_object *findings)
{
	for (size_t i = 0; i < ARRAY_SIZE(facts->sandboxes); i++)
		if (facts->sandboxes[i])
			FOUND(findings, "sandbox-out-of-reach", SEVERITY_NOTE, facts->sandboxes[i],
			      "What it starts cannot see the layer, so neither a rule nor gpunice protect slices that.",
			      "To take gpunice along:",
			      PHRASE("gpunice run -- %s run PROGRAM", facts->sandboxes[i]));
}

json_object *judge(const struct facts *facts)
{
	json_object *findings = json_object_new_array();

	judge_gpus(facts, findings);
	judge_runtimes(facts, findings);
	judge_sandboxes(facts, findings);
	judge_cuda(facts, findings);
	judge_service(facts, findings);
	judge_configuration(facts, findings);
	judge_cgroups(facts, findings);
	judge_incidents(facts, findings);
	judge_privilege(facts, findings);
	return findings;
}
