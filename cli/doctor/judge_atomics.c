/* PCIe atomics, without which amdkfd keeps some GPUs from ROCm. */
#include "cli/doctor/diagnosis.h"

#define MOVE_CARD "Move the card to a slot that is wired to the processor, with no PCIe switch between."
#define KFD_LOG_COMMAND "sudo journalctl -k -b --grep 'kfd|atomic'"

static struct phrase describe_obstacle(const struct pci_device *bridge)
{
	if (bridge->atomics == PCI_ATOMICS_NOT_COMPLETED)
		return phrase("root port %s does not complete PCIe atomics", bridge->address);
	return phrase("bridge %s %s PCIe atomics", bridge->address,
		      bridge->atomics == PCI_ATOMICS_BLOCKED ? "is set to block" : "does not route");
}

/* Names the obstacle, or else the bridges outside the card that could be it. */
static struct phrase describe_path(const struct gpu_facts *gpu)
{
	const struct pci_path *path = &gpu->path;
	const struct pci_device *obstacle = pci_path_atomics_blocker(path);
	const struct phrase slot =
		path->slot[0] ? phrase("It is in slot %s, and", path->slot) : phrase("On its path,");
	struct phrase suspects = { "" };

	if (obstacle)
		return phrase("%s %s.", slot.text, describe_obstacle(obstacle).text);
	for (size_t i = 0; i < pci_path_card(path); i++)
		if (path->devices[i].atomics == PCI_ATOMICS_UNREAD)
			suspects = phrase("%s%s%s %s", suspects.text, suspects.text[0] ? " or " : "",
					  i == 0 ? "root port" : "bridge", path->devices[i].address);
	if (suspects.text[0])
		return phrase("%s atomics would stop at %s, whose settings could not be read%s.", slot.text,
			      suspects.text, gpu->is_asleep ? " while it sleeps" : " without root");
	return phrase("%s no bridge stops atomics.", slot.text);
}

bool is_refused_for_atomics(const struct gpu_facts *gpu)
{
	const bool has_obstacle = pci_path_atomics_blocker(&gpu->path);

	/* The kernel's line may be about another card of the same kind. */
	if (!gpu->kfd.is_left_out ||
	    (gpu->path.count > 1 && !has_obstacle && !pci_path_has_unread_bridge(&gpu->path)))
		return false;
	return gpu->refusal[0] || (has_obstacle && gpu->kfd.need != KFD_NEEDS_NO_ATOMICS);
}

static const char *describe_need(enum kfd_need need)
{
	if (need == KFD_NEEDS_NO_ATOMICS)
		return "Current kernels ask no PCIe atomics of this chip, so unless the kernel is old, the cause is another.";
	return need == KFD_NEEDS_ATOMICS ? "This chip needs PCIe atomics."
					 : "This chip needs PCIe atomics unless its firmware is recent.";
}

void judge_refusal(const struct diagnosis *diagnosis, enum severity severity, json_object *findings)
{
	const struct facts *facts = diagnosis->facts;
	const struct gpu_facts *gpu = diagnosis->gpu;
	const struct phrase rusticl = rusticl_command(diagnosis);
	const char *command = rusticl.text[0] ? rusticl.text : KFD_LOG_COMMAND;
	const bool is_for_mesa = diagnosis->generation->support == GPU_SUPPORT_MESA && rusticl.text[0];
	const struct phrase start =
		phrase("%s cannot see %s: the kernel's amdkfd",
		       severity == SEVERITY_BROKEN ? "OpenCL" : "ROCm", gpu_title(gpu).text);
	const bool can_learn_more = !pci_path_atomics_blocker(&gpu->path) &&
				    pci_path_has_unread_bridge(&gpu->path) &&
				    (!facts->is_root || gpu->is_asleep);

	if (is_refused_for_atomics(gpu))
		FOUND(findings, "gpu-no-atomics", severity, gpu->gpu.name,
		      PHRASE("%s refused it for lack of PCIe atomics%s. %s", start.text,
			     gpu->refusal[0] ? PHRASE(" (\"%s\")", gpu->refusal) : "",
			     describe_path(gpu).text),
		      PHRASE("%s" MOVE_CARD "%s",
			     gpu->kfd.need == KFD_NEEDS_ATOMICS
				     ? ""
				     : "A newer kernel and firmware do without atomics on this chip. ",
			     rusticl.text[0] ? " Or use Mesa's rusticl, which needs no atomics:" : ""),
		      command);
	else if (gpu->obstacle.kind == PROBE_ERROR_NO_ROCM ||
		 (diagnosis->generation->support == GPU_SUPPORT_MESA &&
		  gpu->kfd.need == KFD_NEEDS_NO_ATOMICS))
		FOUND(findings, "gpu-refused", severity, gpu->gpu.name,
		      PHRASE("%s does not support the chip%s.", start.text,
			     gpu->obstacle.kind == PROBE_ERROR_NO_ROCM
				     ? PHRASE(" (\"%s\")", gpu->obstacle.line)
				     : ""),
		      rusticl.text[0] ? "Use Mesa's rusticl, which does without amdkfd:"
				      : "A newer Mesa, which does without amdkfd, may support it.",
		      command);
	else if (can_learn_more && !is_for_mesa)
		FOUND(findings, "gpu-refused", severity, gpu->gpu.name,
		      PHRASE("%s has left it out. %s %s", start.text, describe_path(gpu).text,
			     describe_need(gpu->kfd.need)),
		      "Root can read the bridges, and the kernel's reason:",
		      gpu->is_asleep ? "sudo gpunice doctor --wake" : "sudo gpunice doctor");
	else
		FOUND(findings, "gpu-refused", severity, gpu->gpu.name,
		      PHRASE("%s has left it out. %s%s", start.text, describe_path(gpu).text,
			     pci_path_atomics_blocker(&gpu->path)
				     ? PHRASE(" %s", describe_need(gpu->kfd.need))
				     : ""),
		      is_for_mesa
			      ? "ROCm has dropped this generation. Use Mesa's rusticl, which does without amdkfd:"
			      : "Mesa's rusticl does without amdkfd. The kernel's log of the boot has the reason:",
		      is_for_mesa ? rusticl.text : KFD_LOG_COMMAND);
}

void judge_atomics(const struct gpu_facts *gpu, json_object *findings)
{
	if (gpu->kfd.lacks_atomics || (gpu->kfd.is_taken && pci_path_atomics_blocker(&gpu->path)))
		FOUND(findings, "link-no-atomics", SEVERITY_NOTE, gpu->gpu.name,
		      PHRASE("The driver has taken it without PCIe atomics, which only some ROCm programs need. %s",
			     describe_path(gpu).text));
}
