/* Whether OpenCL sees a GPU, and if it does not, the first cause that the facts bear out. */
#include "cli/doctor/deadline.h"
#include "cli/doctor/inquiry.h"

#include <errno.h>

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
static void judge_without_compute(const struct inquiry *inquiry, json_object *findings)
{
	const struct gpu_facts *gpu = inquiry->gpu;
	const bool renders = inquiry->generation->name || gpu_backend_of(&gpu->gpu)->driver;

	if (gpu_is_set_aside(&gpu->gpu))
		FOUND(findings, "gpu-set-aside", SEVERITY_NOTE, gpu->gpu.name,
		      PHRASE("%s is set aside for a virtual machine.", gpu_title(gpu).text));
	else if (!gpu->gpu.driver[0] && driver_of(gpu)[0])
		judge_no_driver(inquiry, findings);
	else
		FOUND(findings, "gpu-no-compute",
		      renders && (gpu->gpu.is_pci || !any_runtime_has_a_gpu(inquiry->facts))
			      ? SEVERITY_WARNING
			      : SEVERITY_NOTE,
		      gpu->gpu.name, PHRASE("No OpenCL runtime is known for %s.", gpu_title(gpu).text));
}

static bool judge_denied(const struct inquiry *inquiry, const struct node_facts *node, bool is_seen,
			 json_object *findings)
{
	const struct phrase user = shell_word(inquiry->facts->user);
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
	FOUND(findings, "node-denied", is_seen ? SEVERITY_WARNING : SEVERITY_BROKEN, inquiry->gpu->gpu.name,
	      PHRASE("%s may not open %s (%s), which OpenCL needs for %s.", inquiry->facts->user, node->path,
		     strerror(node->error), gpu_title(inquiry->gpu).text),
	      fix, command.text);
	return true;
}

static bool judge_absent(const struct inquiry *inquiry, const struct node_facts *node, json_object *findings)
{
	if (node->error == ENOENT)
		FOUND(findings, "node-missing", SEVERITY_BROKEN, inquiry->gpu->gpu.name,
		      PHRASE("%s: there is no %s.", inquiry->unseen.text, node->path),
		      PHRASE("Start a container with --device %s, and a unit without PrivateDevices=. Elsewhere:",
			     node->path),
		      node == &inquiry->gpu->own_node && inquiry->compute->own_node_command
			      ? inquiry->compute->own_node_command
			      : "sudo udevadm trigger --action=add");
	return node->error == ENOENT;
}

/* For a GPU whose runtime is there and working. */
static void judge_overlooked(const struct inquiry *inquiry, json_object *findings)
{
	const struct gpu_facts *gpu = inquiry->gpu;

	if (gpu->hider)
		FOUND(findings, "gpu-hidden", SEVERITY_WARNING, gpu->gpu.name,
		      PHRASE("%s, and %s is set, which hides GPUs.", inquiry->unseen.text, gpu->hider),
		      "If that is not meant:", PHRASE("unset %s", gpu->hider));
	else if (!judge_absent(inquiry, &gpu->render_node, findings) &&
		 !(inquiry->vendors && !inquiry->sibling_is_seen &&
		   judge_absent(inquiry, &gpu->own_node, findings)))
		judge_unsupported(inquiry, findings);
}

/* amdkfd is nothing to Mesa, and a kernel may be built without it. */
static bool refusal_matters(const struct inquiry *inquiry)
{
	if (!inquiry->gpu->kfd.is_left_out ||
	    (inquiry->rusticl && inquiry->rusticl->spared && rusticl_is_enabled(inquiry)))
		return false;
	return inquiry->vendors || inquiry->sibling_is_seen || inquiry->sibling_is_taken ||
	       is_refused_for_atomics(inquiry->gpu);
}

static void judge_unseen(const struct inquiry *inquiry, enum sight sight, json_object *findings)
{
	const struct gpu_facts *gpu = inquiry->gpu;
	const struct runtime_facts *runtime = inquiry->vendors
						      ?: rusticl_is_enabled(inquiry) ? inquiry->rusticl
										     : NULL;

	if (sight == SIGHT_UNSURE)
		FOUND(findings, "gpu-unseen", SEVERITY_BROKEN, gpu->gpu.name,
		      PHRASE("OpenCL may not see %s: its runtime lists fewer such GPUs than there are, and gives no addresses.",
			     gpu_title(gpu).text),
		      "The kernel's log may tell which is missing:",
		      PHRASE("sudo journalctl -k -b --grep %s", shell_word(gpu->gpu.name).text));
	else if (refusal_matters(inquiry))
		judge_refusal(inquiry, SEVERITY_BROKEN, findings);
	else if (!runtime && (!inquiry->sibling_is_seen || inquiry->unfit))
		judge_no_runtime(inquiry, findings);
	else if (runtime && may_be_slow(inquiry->facts, &runtime->result))
		FOUND(findings, "gpu-not-tried", SEVERITY_WARNING, gpu->gpu.name,
		      PHRASE("Whether OpenCL sees %s is not known, as its runtime missed the deadline.",
			     gpu_title(gpu).text),
		      "To wait longer:", wait_longer_command(inquiry->facts).text);
	else if (runtime && runtime_is_broken(runtime))
		FOUND(findings, "gpu-unseen", SEVERITY_BROKEN, gpu->gpu.name,
		      PHRASE("%s: its runtime, %s, does not work.", inquiry->unseen.text, runtime->file),
		      "Mend that runtime first, as its own finding says.");
	else if (!gpu->is_asleep && runtime && runtime->spared)
		FOUND(findings, "gpu-not-tried", SEVERITY_NOTE, gpu->gpu.name,
		      PHRASE("OpenCL was not tried on %s, as its runtime would wake %s.", gpu_title(gpu).text,
			     runtime->spared->gpu.name),
		      "To check it too:", "gpunice doctor --wake");
	else if (!gpu->is_asleep)
		judge_overlooked(inquiry, findings);
}

static void weigh_vendors_runtime(struct inquiry *inquiry, const struct runtime_facts *runtime)
{
	const bool is_legacy = gpu_runtime_is_legacy(runtime->name);

	if (is_legacy && inquiry->generation->support != GPU_SUPPORT_LEGACY)
		inquiry->unfit = runtime;
	else if (!inquiry->vendors || is_legacy ||
		 (!runtime_is_broken(runtime) && !gpu_runtime_is_legacy(inquiry->vendors->name)))
		inquiry->vendors = runtime;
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

static void survey(struct inquiry *inquiry)
{
	const struct facts *facts = inquiry->facts;
	const struct gpu *gpu = &inquiry->gpu->gpu;

	for (size_t i = 0; i < facts->runtime_count; i++) {
		const struct runtime_facts *runtime = &facts->runtimes[i];

		if (gpu_runtime_is_vendors(gpu, runtime->name))
			weigh_vendors_runtime(inquiry, runtime);
		if (inquiry->compute->rusticl_driver && gpu_runtime_is_rusticl(runtime->name))
			inquiry->rusticl = runtime;
		/* What was not tried is not held against the machine. */
		inquiry->any_is_seen |= runtime->spared != NULL;
	}
	for (const struct gpu_facts *other = facts->gpus; other < facts->gpus + facts->gpu_count; other++) {
		const bool is_seen = sight_of(facts, other) != SIGHT_NONE;

		inquiry->any_is_seen |= is_seen;
		inquiry->sibling_is_taken |= other->kfd.is_taken;
		inquiry->sibling_is_seen |= is_seen && strcmp(other->gpu.driver, gpu->driver) == 0;
	}
}

/* The log may tell of trouble that is past, so it counts only against a GPU that a runtime has missed. */
static bool was_tried(const struct inquiry *inquiry)
{
	const struct runtime_facts *runtime = inquiry->vendors ?: inquiry->rusticl;

	return !inquiry->gpu->is_asleep && !(runtime && runtime->spared);
}

void judge_presence(const struct facts *facts, const struct gpu_facts *gpu, json_object *findings)
{
	struct inquiry inquiry = { facts, gpu, gpu_compute_of(&gpu->gpu), gpu_generation_of(chip_of(gpu)),
				   .unseen = phrase("OpenCL does not see %s", gpu_title(gpu).text) };
	const enum sight sight = sight_of(facts, gpu);
	const bool is_seen = sight == SIGHT_SEEN;

	if (is_seen)
		FOUND(findings, "gpu-seen", SEVERITY_OK, gpu->gpu.name,
		      PHRASE("OpenCL sees %s.", gpu_title(gpu).text));
	if (!inquiry.compute) {
		if (!is_seen)
			judge_without_compute(&inquiry, findings);
		return;
	}
	if (gpu->is_asleep)
		FOUND(findings, "gpu-asleep", SEVERITY_NOTE, gpu->gpu.name,
		      PHRASE("%s is asleep and was left so; its link and OpenCL on it were not tried.",
			     gpu_title(gpu).text),
		      "To check it too:", "gpunice doctor --wake");
	survey(&inquiry);
	if (is_seen && is_refused_for_atomics(gpu) && inquiry.vendors)
		judge_refusal(&inquiry, SEVERITY_WARNING, findings);
	/* A dead GPU can still be listed. */
	if (is_seen && gpu->obstacle.kind == PROBE_ERROR_DIED && !gpu->is_asleep &&
	    fails_kernels(facts, gpu)) {
		inquiry.unseen = phrase("OpenCL cannot use %s", gpu_title(gpu).text);
		judge_obstacle(&inquiry, findings);
	}
	if (!is_seen && was_tried(&inquiry) && judge_obstacle(&inquiry, findings))
		return;

	const bool is_denied = judge_denied(&inquiry, &gpu->render_node, is_seen, findings) ||
			       (inquiry.vendors && judge_denied(&inquiry, &gpu->own_node, is_seen, findings));
	if (!is_seen && (!is_denied || is_refused_for_atomics(gpu)))
		judge_unseen(&inquiry, sight, findings);
}
