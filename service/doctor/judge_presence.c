/* Whether OpenCL sees a GPU, and if it does not, the first cause that the facts bear out. */
#include "service/doctor/judge.h"

#include <errno.h>

struct inquiry {
	const struct facts *facts;
	const struct gpu_facts *gpu;
	const struct gpu_compute *compute;
	const struct runtime_facts *vendors, *rusticl; /* installed runtimes that could serve it */
	bool sibling_is_seen;			       /* a GPU with the same driver */
	bool sibling_is_taken;			       /* by amdkfd */
	bool any_is_seen;
	struct phrase unseen;
};

static void judge_without_compute(const struct gpu_facts *gpu, json_object *findings)
{
	const char *usual = gpu_usual_driver(chip_of(gpu)->vendor);
	const char *name = gpu->gpu.name;

	if (gpu_is_set_aside(&gpu->gpu))
		FOUND(findings, "gpu-set-aside", SEVERITY_NOTE, name,
		      PHRASE("%s is set aside for a virtual machine.", gpu_title(gpu).text));
	else if (!gpu->gpu.driver[0] && usual)
		FOUND(findings, "gpu-no-driver", SEVERITY_BROKEN, name,
		      PHRASE("OpenCL cannot see %s: no kernel driver has taken it.", gpu_title(gpu).text),
		      "Install the driver and its firmware, and take nomodeset or a blacklisting off the kernel's command line. Then:",
		      PHRASE("sudo modprobe %s; sudo journalctl -k -b --grep %s", usual, name));
	else
		FOUND(findings, "gpu-no-compute", SEVERITY_NOTE, name,
		      PHRASE("No OpenCL runtime is known for %s.", gpu_title(gpu).text));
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

static bool rusticl_is_enabled(const struct inquiry *inquiry)
{
	return inquiry->rusticl &&
	       strstr(inquiry->facts->rusticl_enable ?: "", inquiry->compute->rusticl_driver);
}

/* Someone who computes on one GPU may well have no use for the one in the processor. */
static void judge_no_runtime(const struct inquiry *inquiry, json_object *findings)
{
	const struct gpu_compute *compute = inquiry->compute;
	const struct facts *facts = inquiry->facts;
	const enum severity severity = inquiry->any_is_seen ? SEVERITY_WARNING : SEVERITY_BROKEN;
	const char *name = inquiry->gpu->gpu.name;
	const struct phrase enable = phrase("export RUSTICL_ENABLE=%s", compute->rusticl_driver ?: "");

	if (inquiry->rusticl && !compute->package)
		FOUND(findings, "gpu-no-runtime", severity, name,
		      PHRASE("%s: Mesa's rusticl is installed, but has to be told to use it.",
			     inquiry->unseen.text),
		      "Put this in your profile:", enable.text);
	else
		FOUND(findings, "gpu-no-runtime", severity, name,
		      PHRASE("%s: %s has no runtime for it%s.", inquiry->unseen.text, facts->vendors,
			     facts->vendors_variable
				     ? PHRASE(", and %s keeps the loader from looking elsewhere",
					      facts->vendors_variable)
				     : ""),
		      inquiry->rusticl
			      ? PHRASE("Use Mesa's rusticl, with %s, or install the vendor's:", enable.text)
			      : "Install one:",
		      compute->package ? PHRASE("sudo apt install %s", compute->package)
				       : PHRASE("sudo apt install " MESA_PACKAGE " && %s", enable.text));
}

/* For a GPU whose runtime is there and working. */
static void judge_overlooked(const struct inquiry *inquiry, json_object *findings)
{
	const struct gpu_facts *gpu = inquiry->gpu;

	if (gpu->hider)
		FOUND(findings, "gpu-hidden", SEVERITY_WARNING, gpu->gpu.name,
		      PHRASE("%s, and %s is set, which hides GPUs.", inquiry->unseen.text, gpu->hider),
		      "If that is not meant:", PHRASE("unset %s", gpu->hider));
	else if (judge_absent(inquiry, &gpu->render_node, findings) ||
		 (inquiry->vendors && !inquiry->sibling_is_seen &&
		  judge_absent(inquiry, &gpu->own_node, findings)))
		return;
	else if ((inquiry->vendors || inquiry->sibling_is_seen) && inquiry->compute->advice)
		FOUND(findings, "gpu-unseen", SEVERITY_BROKEN, gpu->gpu.name,
		      PHRASE("%s, though its driver works and a runtime for it loads.", inquiry->unseen.text),
		      inquiry->compute->advice, inquiry->compute->advice_command);
	else
		FOUND(findings, "gpu-unseen", SEVERITY_BROKEN, gpu->gpu.name,
		      PHRASE("%s, though its driver works and Mesa's rusticl loads.", inquiry->unseen.text),
		      "This release of Mesa may be too old for it.", "sudo apt install " MESA_PACKAGE);
}

/* amdkfd is nothing to Mesa, and a kernel may be built without it. */
static bool refusal_matters(const struct inquiry *inquiry)
{
	if (!inquiry->gpu->kfd.is_left_out || (rusticl_is_enabled(inquiry) && inquiry->rusticl->spared))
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
		judge_refusal(inquiry->facts, gpu, SEVERITY_BROKEN, findings);
	else if (!runtime && !inquiry->sibling_is_seen)
		judge_no_runtime(inquiry, findings);
	else if (runtime && runtime_is_broken(runtime))
		FOUND(findings, "gpu-unseen", SEVERITY_BROKEN, gpu->gpu.name,
		      PHRASE("%s: its runtime, %s, does not work.", inquiry->unseen.text, runtime->file),
		      "Mend that runtime first.");
	else if (!gpu->is_asleep && runtime && runtime->spared)
		FOUND(findings, "gpu-not-tried", SEVERITY_NOTE, gpu->gpu.name,
		      PHRASE("OpenCL was not tried on %s, as its runtime would wake %s.", gpu_title(gpu).text,
			     runtime->spared->gpu.name),
		      "To check it too:", "gpunice doctor --wake");
	else if (!gpu->is_asleep)
		judge_overlooked(inquiry, findings);
}

static void survey(struct inquiry *inquiry)
{
	const struct facts *facts = inquiry->facts;
	const struct gpu *gpu = &inquiry->gpu->gpu;

	for (size_t i = 0; i < facts->runtime_count; i++) {
		const struct runtime_facts *runtime = &facts->runtimes[i];

		if (gpu_runtime_is_vendors(gpu, runtime->name) &&
		    (!inquiry->vendors || !runtime_is_broken(runtime)))
			inquiry->vendors = runtime;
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

void judge_presence(const struct facts *facts, const struct gpu_facts *gpu, json_object *findings)
{
	struct inquiry inquiry = { facts, gpu, gpu_compute_of(&gpu->gpu),
				   .unseen = phrase("OpenCL does not see %s", gpu_title(gpu).text) };
	const enum sight sight = sight_of(facts, gpu);
	const bool is_seen = sight == SIGHT_SEEN;

	if (is_seen)
		FOUND(findings, "gpu-seen", SEVERITY_OK, gpu->gpu.name,
		      PHRASE("OpenCL sees %s.", gpu_title(gpu).text));
	if (!inquiry.compute) {
		if (!is_seen)
			judge_without_compute(gpu, findings);
		return;
	}
	if (gpu->is_asleep)
		FOUND(findings, "gpu-asleep", SEVERITY_NOTE, gpu->gpu.name,
		      PHRASE("%s is asleep and was left so; its link and OpenCL on it were not tried.",
			     gpu_title(gpu).text),
		      "To check it too:", "gpunice doctor --wake");
	survey(&inquiry);
	if (is_seen && is_refused_for_atomics(gpu) && inquiry.vendors)
		judge_refusal(facts, gpu, SEVERITY_WARNING, findings);

	const bool is_denied = judge_denied(&inquiry, &gpu->render_node, is_seen, findings) ||
			       (inquiry.vendors && judge_denied(&inquiry, &gpu->own_node, is_seen, findings));
	if (!is_seen && (!is_denied || is_refused_for_atomics(gpu)))
		judge_unseen(&inquiry, sight, findings);
}
