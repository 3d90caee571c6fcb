/* Each GPU's link, what its driver allows, and which GPU to compute on. */
#include "cli/doctor/judge.h"
#include "lib/policy/value.h"

/* Half the lanes or speed is common and seldom felt; a quarter is worth a warning. */
#define POOR_LINK_FACTOR 4

struct phrase gpu_title(const struct gpu_facts *gpu)
{
	const char *generation = gpu_generation_of(chip_of(gpu))->name;

	if (!gpu->model[0] && !generation)
		return phrase("%s (%s)", gpu->gpu.name, gpu->gpu.driver);
	return phrase("%s (%s%s%s)", gpu->model[0] ? gpu->model : gpu->gpu.name, generation ?: "",
		      generation ? ", " : "", gpu->gpu.driver[0] ? gpu->gpu.driver : "no driver");
}

static enum severity link_severity(unsigned has, unsigned could_have)
{
	return has * POOR_LINK_FACTOR <= could_have ? SEVERITY_WARNING : SEVERITY_NOTE;
}

static bool is_less(unsigned value, unsigned least)
{
	return value > 0 && value < least;
}

static void judge_link(const struct gpu_facts *gpu, json_object *findings)
{
	const struct pci_path *path = &gpu->path;
	const struct pci_device *card = &path->devices[pci_path_card(path)], *narrowest = card,
				*slowest = card;
	const struct phrase slot = path->slot[0] ? phrase(" in slot %s", path->slot) : phrase("%s", "");

	for (const struct pci_device *bridge = card; bridge-- > path->devices;) {
		if (is_less(bridge->now.lanes, narrowest->now.lanes + 1))
			narrowest = bridge;
		if (is_less(bridge->most.megatransfers, slowest->most.megatransfers))
			slowest = bridge;
	}
	if (is_less(narrowest->now.lanes, card->most.lanes))
		FOUND(findings, "link-narrow", link_severity(narrowest->now.lanes, card->most.lanes),
		      gpu->gpu.name,
		      PHRASE("Its PCIe link%s is narrow: x%u at %s, where the card can do x%u. That slows copies to and from the GPU, not kernels.",
			     slot.text, narrowest->now.lanes, narrowest->address, card->most.lanes),
		      narrowest->most.lanes > narrowest->now.lanes
			      ? "The port has more lanes. Reseat the card, do without a riser, or see whether another slot shares them:"
			      : "Use a wider slot, if the machine has one:",
		      "sudo dmidecode --type slot");
	/* The speed of the moment proves little: GPUs slow their link down while they are idle. */
	if (slowest != card)
		FOUND(findings, "link-slow",
		      link_severity(slowest->most.megatransfers, card->most.megatransfers), gpu->gpu.name,
		      PHRASE("Its PCIe link%s is slow: %s allows %g GT/s, where the card can do %g GT/s.",
			     slot.text, slowest->address, slowest->most.megatransfers / 1e3,
			     card->most.megatransfers / 1e3),
		      "Raise the slot's PCIe generation in the firmware's setup, or use a faster slot:",
		      "sudo dmidecode --type slot");
	else if (is_less(card->now.megatransfers, card->most.megatransfers))
		FOUND(findings, "link-slow", SEVERITY_NOTE, gpu->gpu.name,
		      PHRASE("Its PCIe link%s runs at %g of %g GT/s just now, which is normal while it is idle.",
			     slot.text, card->now.megatransfers / 1e3, card->most.megatransfers / 1e3),
		      "If it stays slow under load, look at the riser and the firmware's setup:",
		      PHRASE("cat /sys/bus/pci/devices/%s/current_link_speed", card->address));
}

static void judge_enforcement(const struct gpu_facts *gpu, json_object *findings)
{
	const struct gpu_backend *backend = gpu_backend_of(&gpu->gpu);
	const char *priority = backend->priority_is_weak ? "weak: it " : "enforced: it ";

	FOUND(findings, "gpu-enforcement", SEVERITY_NOTE, gpu->gpu.name,
	      PHRASE("Slices and shares come from the layer. A priority on %s is %s%s.", gpu->gpu.driver,
		     backend->set_priority ? priority : "", gpu_priority_note(backend)));
}

static struct phrase describe_timeout(const char *name, const struct timeout_range *range)
{
	const struct value_text least = format_duration(range->least_ns);

	if (!range->is_known)
		return phrase("%s", "");
	if (range->least_ns == range->most_ns)
		return phrase("%s %s; ", name, range->most_ns ? least.text : "off");
	return phrase("%s %s to %s by engine; ", name, range->least_ns ? least.text : "off",
		      format_duration(range->most_ns).text);
}

static void judge_hang_timeout(const struct gpu_facts *gpu, const struct gpu_compute *compute,
			       json_object *findings)
{
	const struct gpu_hang_parameters *parameters = &gpu->hang_parameters;
	const struct timeout_range *heartbeat = &gpu->timeouts[GPU_TIMEOUT_HEARTBEAT];

	FOUND(findings, "gpu-hang-timeout", SEVERITY_NOTE, gpu->gpu.name,
	      PHRASE("The driver's hang timeout: %s%s%s%s%s.%s",
		     describe_timeout("for a job", &gpu->timeouts[GPU_TIMEOUT_JOB]).text,
		     describe_timeout("for work that does not yield", &gpu->timeouts[GPU_TIMEOUT_PREEMPT])
			     .text,
		     parameters->set, parameters->set[0] ? " is set; " : "",
		     compute->hang_note ?: "not known",
		     parameters->is_unread ? " Only root can read its parameters, so they were not checked."
					   : ""));
	if (parameters->harmful[0])
		FOUND(findings, "gpu-no-recovery", SEVERITY_WARNING, gpu->gpu.name,
		      PHRASE("With %s the driver does not recover it from a hang.", parameters->harmful),
		      "Slices keep long kernels within the timeout, so remove the setting and reboot. To find it:",
		      PHRASE("grep -rs %s /etc/modprobe.d /etc/default/grub /etc/kernel/cmdline",
			     gpu->gpu.driver));
	else if (heartbeat->is_known && heartbeat->least_ns == 0)
		FOUND(findings, "gpu-no-recovery", SEVERITY_WARNING, gpu->gpu.name,
		      "An engine's heartbeat is off, so the driver does not notice its hangs.", "Turn it on:",
		      PHRASE("echo 2500 | sudo tee %s/%s/%s", gpu->gpu.sysfs_path,
			     gpu_backend_of(&gpu->gpu)->engine_directories,
			     gpu_backend_of(&gpu->gpu)->timeouts[GPU_TIMEOUT_HEARTBEAT].name));
}

static void judge_modesetting(const struct gpu_facts *gpu, json_object *findings)
{
	if (gpu->missing_modeset_option)
		FOUND(findings, "gpu-no-modeset", SEVERITY_NOTE, gpu->gpu.name,
		      PHRASE("Its driver runs without %s, so the kernel does not tell which displays it drives.",
			     gpu->missing_modeset_option),
		      "Put that on the kernel's command line, and reboot:",
		      "sudoedit /etc/default/grub && sudo update-grub");
}

/* 0: no choice at all. */
static int merit_for_compute(const struct facts *facts, const struct gpu_facts *gpu)
{
	const bool is_seen = visibility_of(facts, gpu) == GPU_LISTED;

	if (gpu->drives_display || !gpu_compute_of(&gpu->gpu) || !(is_seen || gpu->is_asleep))
		return 0;
	return 1 + is_seen + 2 * !pci_path_is_built_in(&gpu->path);
}

static void judge_display(const struct facts *facts, const struct gpu_facts *display, json_object *findings)
{
	const struct gpu_facts *best = display;

	for (const struct gpu_facts *gpu = facts->gpus; gpu < facts->gpus + facts->gpu_count; gpu++)
		if (merit_for_compute(facts, gpu) > merit_for_compute(facts, best))
			best = gpu;
	if (best == display) {
		FOUND(findings, "display", SEVERITY_NOTE, display->gpu.name,
		      "It drives the display, and no other GPU is free for compute.");
		return;
	}
	FOUND(findings, "display", SEVERITY_NOTE, display->gpu.name, "It drives the display.");
	FOUND(findings, "better-gpu", SEVERITY_NOTE, best->gpu.name,
	      PHRASE("Compute on %s would leave the desktop alone, as it drives no display%s.",
		     gpu_title(best).text,
		     pci_path_is_built_in(&best->path) && !pci_path_is_built_in(&display->path)
			     ? "; but it is built in, and likely slower"
			     : ""),
	      "To keep a program to it:",
	      PHRASE("gpunice run --device %s -- PROGRAM", best->gpu.is_pci ? best->gpu.name : "INDEX"));
}

void judge_gpus(const struct facts *facts, json_object *findings)
{
	bool has_display = false;

	for (const struct gpu_facts *gpu = facts->gpus; gpu < facts->gpus + facts->gpu_count; gpu++) {
		const struct gpu_compute *compute = gpu_compute_of(&gpu->gpu);

		if (gpu_is_wsl(chip_of(gpu)))
			continue;
		judge_presence(facts, gpu, findings);
		if (compute) {
			judge_link(gpu, findings);
			judge_atomics(gpu, findings);
			judge_enforcement(gpu, findings);
			judge_hang_timeout(gpu, compute, findings);
			judge_modesetting(gpu, findings);
		}
		if (gpu->drives_display)
			judge_display(facts, gpu, findings);
		has_display |= gpu->drives_display;
	}
	if (facts->is_wsl)
		judge_wsl(facts, findings);
	else if (facts->gpu_count == 0)
		FOUND(findings, "no-gpu", SEVERITY_NOTE, NULL, "This machine has no GPU.");
	else if (!has_display)
		FOUND(findings, "no-display", SEVERITY_NOTE, NULL,
		      "No GPU reports a display, so any will do for compute.");
}
