/* Whether OpenCL sees a GPU, and if it does not, the first cause that the facts bear out. */
#include "cli/doctor/diagnosis.h"

static bool any_runtime_has_a_gpu(const struct facts *facts)
{
	for (size_t i = 0; i < facts->runtime_count; i++)
		for (unsigned k = 0; k < facts->runtimes[i].listing.inventory.count; k++)
			if (facts->runtimes[i].listing.inventory.devices[k].is_gpu)
				return true;
	return false;
}

void judge_wsl(const struct facts *facts, json_object *findings)
{
	if (any_runtime_has_a_gpu(facts))
		FOUND(findings, "gpu-seen", SEVERITY_OK, NULL,
		      "This is WSL 2, and OpenCL sees a GPU of Windows.");
	else
		FOUND(findings, "wsl-no-gpu", SEVERITY_BROKEN, NULL,
		      "This is WSL 2, where the GPU belongs to Windows, and OpenCL does not see it.",
		      "NVIDIA's driver passes CUDA into WSL, but not OpenCL; a PoCL that is built with CUDA bridges that. Intel's runtime works here with a current driver in Windows. Otherwise run the program in Windows or in Linux itself. To see which GPU it is:",
		      "powershell.exe -Command '(Get-CimInstance Win32_VideoController).Name'");
}

/* A chip that is only there for a console is no loss. */
static void judge_without_compute(const struct diagnosis *diagnosis, json_object *findings)
{
	const struct gpu_facts *gpu = diagnosis->gpu;
	const bool renders = diagnosis->generation->name || gpu_backend_of(&gpu->gpu)->driver;

	if (gpu_is_set_aside(&gpu->gpu))
		FOUND(findings, "gpu-set-aside", SEVERITY_NOTE, gpu->gpu.name,
		      PHRASE("%s is set aside for a virtual machine.", gpu_title(gpu).text));
	else if (!gpu->gpu.driver[0] && driver_of(gpu)[0])
		judge_no_driver(diagnosis, findings);
	else
		FOUND(findings, "gpu-no-compute",
		      renders && (gpu->gpu.is_pci || !any_runtime_has_a_gpu(diagnosis->facts))
			      ? SEVERITY_WARNING
			      : SEVERITY_NOTE,
		      gpu->gpu.name, PHRASE("No OpenCL runtime is known for %s.", gpu_title(gpu).text));
}

static bool judge_denied(const struct diagnosis *diagnosis, const struct node_facts *node, bool is_seen,
			 json_object *findings)
{
	const struct phrase user = shell_word(diagnosis->facts->user);
	const char *fix = "No ordinary group may use it, so a udev rule is amiss. Until the next boot:";
	struct phrase command = phrase("sudo setfacl -m u:%s:rw %s", user.text, node->path);

	if (node->error == 0 || node->error == ENOENT)
		return false;
	if (node->error == EPERM) {
		fix = "The device policy of a unit or container forbids it. For a unit:";
		command = phrase("sudo systemctl set-property UNIT 'DeviceAllow=%s rw'", node->path);
	} else if (node->group_may_use && node->user_is_listed) {
		fix = "The user has joined its group since this session began. Log in again, or for one shell:";
		command = phrase("newgrp %s", shell_word(node->group).text);
	} else if (node->group_may_use) {
		fix = "Join its group, and then log in again:";
		command = phrase("sudo usermod -aG %s %s", shell_word(node->group).text, user.text);
	}
	FOUND(findings, "node-denied", is_seen ? SEVERITY_WARNING : SEVERITY_BROKEN, diagnosis->gpu->gpu.name,
	      PHRASE("%s may not open %s (%s), which OpenCL needs for %s.", diagnosis->facts->user,
		     node->path, strerror(node->error), gpu_title(diagnosis->gpu).text),
	      fix, command.text);
	return true;
}

static bool judge_absent(const struct diagnosis *diagnosis, const struct node_facts *node,
			 json_object *findings)
{
	if (node->error == ENOENT)
		FOUND(findings, "node-missing", SEVERITY_BROKEN, diagnosis->gpu->gpu.name,
		      PHRASE("%s: there is no %s.", diagnosis->unseen.text, node->path),
		      PHRASE("Start a container with --device %s, and a unit without PrivateDevices=. Elsewhere:",
			     node->path),
		      node == &diagnosis->gpu->own_node && diagnosis->compute->own_node_command
			      ? diagnosis->compute->own_node_command
			      : "sudo udevadm trigger --action=add");
	return node->error == ENOENT;
}

/* For a GPU whose runtime is there and working. */
static void judge_overlooked(const struct diagnosis *diagnosis, json_object *findings)
{
	const struct gpu_facts *gpu = diagnosis->gpu;

	if (gpu->hider)
		FOUND(findings, "gpu-hidden", SEVERITY_WARNING, gpu->gpu.name,
		      PHRASE("%s, and %s is set, which hides GPUs.", diagnosis->unseen.text, gpu->hider),
		      "If that is not meant:", PHRASE("unset %s", gpu->hider));
	else if (!judge_absent(diagnosis, &gpu->render_node, findings) &&
		 !(diagnosis->vendors && !diagnosis->sibling_is_seen &&
		   judge_absent(diagnosis, &gpu->own_node, findings)))
		judge_unsupported(diagnosis, findings);
}

/* amdkfd is nothing to Mesa, and a kernel may be built without it. */
static bool refusal_matters(const struct diagnosis *diagnosis)
{
	if (!diagnosis->gpu->kfd.is_left_out ||
	    (diagnosis->rusticl && diagnosis->rusticl->spared && rusticl_is_enabled(diagnosis)))
		return false;
	return diagnosis->vendors || diagnosis->sibling_is_seen || diagnosis->sibling_is_taken ||
	       is_refused_for_atomics(diagnosis->gpu);
}

static void judge_unseen(const struct diagnosis *diagnosis, enum visibility visibility, json_object *findings)
{
	const struct gpu_facts *gpu = diagnosis->gpu;
	const struct runtime_facts *rusticl = rusticl_is_enabled(diagnosis) ? diagnosis->rusticl : NULL;
	const struct runtime_facts *runtime = diagnosis->vendors ?: rusticl;

	if (visibility == GPU_MAYBE_LISTED)
		FOUND(findings, "gpu-unseen", SEVERITY_BROKEN, gpu->gpu.name,
		      PHRASE("OpenCL may not see %s: its runtime lists fewer such GPUs than there are, and gives no addresses.",
			     gpu_title(gpu).text),
		      "The kernel's log may tell which is missing:",
		      PHRASE("sudo journalctl -k -b --grep %s", shell_word(gpu->gpu.name).text));
	else if (refusal_matters(diagnosis))
		judge_refusal(diagnosis, SEVERITY_BROKEN, findings);
	else if (!runtime && (!diagnosis->sibling_is_seen || diagnosis->unfit))
		judge_no_runtime(diagnosis, findings);
	else if (runtime && may_be_slow(diagnosis->facts, &runtime->result))
		FOUND(findings, "gpu-not-tried", SEVERITY_WARNING, gpu->gpu.name,
		      PHRASE("Whether OpenCL sees %s is not known, as its runtime missed the deadline.",
			     gpu_title(gpu).text),
		      "To wait longer:", wait_longer_command(diagnosis->facts).text);
	else if (runtime && runtime_is_broken(runtime))
		FOUND(findings, "gpu-unseen", SEVERITY_BROKEN, gpu->gpu.name,
		      PHRASE("%s: its runtime, %s, does not work.", diagnosis->unseen.text, runtime->file),
		      "Mend that runtime first, as its own finding says.");
	else if (!gpu->is_asleep && runtime && runtime->spared)
		FOUND(findings, "gpu-not-tried", SEVERITY_NOTE, gpu->gpu.name,
		      PHRASE("OpenCL was not tried on %s, as its runtime would wake %s.", gpu_title(gpu).text,
			     runtime->spared->gpu.name),
		      "To check it too:", "gpunice doctor --wake");
	else if (!gpu->is_asleep)
		judge_overlooked(diagnosis, findings);
}

static void weigh_vendors_runtime(struct diagnosis *diagnosis, const struct runtime_facts *runtime)
{
	const bool is_legacy = gpu_runtime_is_legacy(runtime->name);

	if (is_legacy && diagnosis->generation->support != GPU_SUPPORT_LEGACY)
		diagnosis->unfit = runtime;
	else if (!diagnosis->vendors || is_legacy ||
		 (!runtime_is_broken(runtime) && !gpu_runtime_is_legacy(diagnosis->vendors->name)))
		diagnosis->vendors = runtime;
}

/* Whether a test kernel has failed on a device that may be this GPU. */
static bool fails_kernels(const struct facts *facts, const struct gpu_facts *gpu)
{
	for (const struct runtime_facts *runtime = facts->runtimes;
	     runtime < facts->runtimes + facts->runtime_count; runtime++)
		for (unsigned i = 0; i < runtime->listing.inventory.count; i++) {
			const struct inventory_entry *device = &runtime->listing.inventory.devices[i];

			if (device->is_gpu && !attempt_succeeded(&runtime->plain[i]) &&
			    (!device->pci_address[0] || strcmp(device->pci_address, gpu->gpu.name) == 0))
				return true;
		}
	return false;
}

static void find_candidates(struct diagnosis *diagnosis)
{
	const struct facts *facts = diagnosis->facts;
	const struct gpu *gpu = &diagnosis->gpu->gpu;
	const struct inventory *vulkan = &facts->other_apis[API_VULKAN].listing.inventory;

	for (size_t i = 0; i < facts->runtime_count; i++) {
		const struct runtime_facts *runtime = &facts->runtimes[i];

		if (gpu_runtime_is_vendors(gpu, runtime->name))
			weigh_vendors_runtime(diagnosis, runtime);
		if (diagnosis->compute->rusticl_driver && gpu_runtime_is_rusticl(runtime->name))
			diagnosis->rusticl = runtime;
		/* What was not tried is not held against the machine. */
		diagnosis->any_is_seen |= runtime->spared != NULL;
	}
	/* A machine that computes through Vulkan can do without OpenCL. */
	for (unsigned i = 0; i < vulkan->count; i++)
		diagnosis->any_is_seen |= vulkan->devices[i].is_gpu;
	for (const struct gpu_facts *other = facts->gpus; other < facts->gpus + facts->gpu_count; other++) {
		const bool is_seen = visibility_of(facts, other) != GPU_UNLISTED;

		diagnosis->any_is_seen |= is_seen;
		diagnosis->sibling_is_taken |= other->kfd.is_taken;
		diagnosis->sibling_is_seen |= is_seen && strcmp(other->gpu.driver, gpu->driver) == 0;
	}
}

/* The log may tell of trouble that is past, so it counts only against a GPU that a runtime has missed. */
static bool was_tried(const struct diagnosis *diagnosis)
{
	const struct runtime_facts *runtime = diagnosis->vendors ?: diagnosis->rusticl;

	return !diagnosis->gpu->is_asleep && !(runtime && runtime->spared);
}

void judge_presence(const struct facts *facts, const struct gpu_facts *gpu, json_object *findings)
{
	struct diagnosis diagnosis = { facts, gpu, gpu_compute_of(&gpu->gpu), gpu_generation_of(chip_of(gpu)),
				       .unseen = phrase("OpenCL does not see %s", gpu_title(gpu).text) };
	const enum visibility visibility = visibility_of(facts, gpu);
	const bool is_seen = visibility == GPU_LISTED;

	if (is_seen)
		FOUND(findings, "gpu-seen", SEVERITY_OK, gpu->gpu.name,
		      PHRASE("OpenCL sees %s.", gpu_title(gpu).text));
	if (!diagnosis.compute) {
		if (!is_seen)
			judge_without_compute(&diagnosis, findings);
		return;
	}
	if (gpu->is_asleep)
		FOUND(findings, "gpu-asleep", SEVERITY_NOTE, gpu->gpu.name,
		      PHRASE("%s is asleep and was left so; its link and OpenCL on it were not tried.",
			     gpu_title(gpu).text),
		      "To check it too:", "gpunice doctor --wake");
	find_candidates(&diagnosis);
	if (is_seen && is_refused_for_atomics(gpu) && diagnosis.vendors)
		judge_refusal(&diagnosis, SEVERITY_WARNING, findings);
	/* A dead GPU can still be listed. */
	if (is_seen && gpu->obstacle.kind == PROBE_ERROR_DIED && !gpu->is_asleep &&
	    fails_kernels(facts, gpu)) {
		diagnosis.unseen = phrase("OpenCL cannot use %s", gpu_title(gpu).text);
		judge_obstacle(&diagnosis, findings);
	}
	if (!is_seen && was_tried(&diagnosis) && judge_obstacle(&diagnosis, findings))
		return;

	const bool is_denied =
		judge_denied(&diagnosis, &gpu->render_node, is_seen, findings) ||
		(diagnosis.vendors && judge_denied(&diagnosis, &gpu->own_node, is_seen, findings));
	if (!is_seen && (!is_denied || is_refused_for_atomics(gpu)))
		judge_unseen(&diagnosis, visibility, findings);
}
