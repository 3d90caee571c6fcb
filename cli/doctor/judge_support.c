/* Which runtime a chip needs, by its generation and by what is installed already. */
#include "cli/doctor/inquiry.h"

#include <fnmatch.h>

bool rusticl_is_enabled(const struct inquiry *inquiry)
{
	return inquiry->rusticl &&
	       strstr(inquiry->facts->rusticl_enable ?: "", inquiry->compute->rusticl_driver);
}

struct phrase rusticl_command(const struct inquiry *inquiry)
{
	const char *driver = inquiry->compute->rusticl_driver,
		   *enabled = inquiry->facts->rusticl_enable ?: "";
	const char *install = inquiry->rusticl ? "" : "sudo apt install " MESA_PACKAGE;

	if (!driver || strstr(enabled, driver))
		return phrase("%s", driver ? install : "");
	return phrase("%s%sexport RUSTICL_ENABLE=%s", install, install[0] ? " && " : "",
		      shell_word(PHRASE("%s%s%s", enabled, enabled[0] ? "," : "", driver)).text);
}

/* Someone who computes on one GPU may well have no use for the one in the processor. */
static void found_no_runtime(const struct inquiry *inquiry, const char *cause, const char *fix,
			     const char *command, json_object *findings)
{
	FOUND(findings, "gpu-no-runtime", inquiry->any_is_seen ? SEVERITY_WARNING : SEVERITY_BROKEN,
	      inquiry->gpu->gpu.name, PHRASE("%s: %s.", inquiry->unseen.text, cause), fix, command);
}

static const struct runtime_facts *find_runtime(const struct facts *facts, const char *pattern)
{
	for (size_t i = 0; i < facts->runtime_count; i++)
		if (fnmatch(pattern, facts->runtimes[i].name, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
			return &facts->runtimes[i];
	return NULL;
}

static void judge_too_old(const struct inquiry *inquiry, json_object *findings)
{
	found_no_runtime(inquiry, "no current runtime supports a chip so old",
			 "Compute on another GPU, or on the processor:",
			 find_runtime(inquiry->facts, "*pocl*") || inquiry->any_is_seen
				 ? "gpunice devices"
				 : "sudo apt install pocl-opencl-icd",
			 findings);
}

/* As with NVIDIA's runtime and nouveau. */
static bool judge_other_driver(const struct inquiry *inquiry, json_object *findings)
{
	const struct gpu_facts *gpu = inquiry->gpu;
	struct gpu usual = { 0 };

	snprintf(usual.driver, sizeof(usual.driver), "%s", gpu_usual_driver(chip_of(gpu)->vendor) ?: "");
	const struct gpu_compute *compute = usual.driver[0] ? gpu_compute_of(&usual) : NULL;
	if (inquiry->compute->runtime || !compute || inquiry->generation->support == GPU_SUPPORT_MESA ||
	    !find_runtime(inquiry->facts, compute->runtime))
		return false;
	found_no_runtime(
		inquiry,
		PHRASE("the vendor's runtime is installed, but needs the driver %s, and %s has taken the GPU",
		       usual.driver, gpu->gpu.driver),
		PHRASE("Keep %s from loading, and reboot:", gpu->gpu.driver),
		PHRASE("echo 'blacklist %1$s' | sudo tee /etc/modprobe.d/no-%1$s.conf && sudo update-initramfs -u",
		       gpu->gpu.driver),
		findings);
	return true;
}

void judge_no_runtime(const struct inquiry *inquiry, json_object *findings)
{
	const struct facts *facts = inquiry->facts;
	const char *package = inquiry->compute->package;
	const struct phrase rusticl = rusticl_command(inquiry);
	const struct phrase absent =
		inquiry->unfit ? phrase("%s is for other generations", inquiry->unfit->file)
			       : phrase("%s has no runtime for it%s", facts->vendors,
					facts->vendors_variable
						? PHRASE(", and %s keeps the loader from looking elsewhere",
							 facts->vendors_variable)
						: "");

	if (package && inquiry->generation->legacy_package)
		package = inquiry->generation->legacy_package;
	if (inquiry->generation->support == GPU_SUPPORT_NONE)
		judge_too_old(inquiry, findings);
	else if (inquiry->gpu->runtime_is_elsewhere && !inquiry->unfit)
		found_no_runtime(inquiry, absent.text,
				 "To use the system's:", PHRASE("unset %s", facts->vendors_variable),
				 findings);
	else if (judge_other_driver(inquiry, findings))
		return;
	else if (package)
		found_no_runtime(inquiry, absent.text,
				 PHRASE("Install the vendor's runtime for this generation%s%s:",
					package == inquiry->compute->package
						? ""
						: " (an older distribution has it under the usual name)",
					inquiry->rusticl
						? PHRASE(", or use Mesa's rusticl, with %s", rusticl.text)
						: ""),
				 PHRASE("sudo apt install %s", package), findings);
	else if (inquiry->rusticl)
		found_no_runtime(inquiry, "Mesa's rusticl is installed, but has to be told to use it",
				 "Put this in your profile:", rusticl.text, findings);
	else
		found_no_runtime(inquiry, absent.text, "Install one:", rusticl.text, findings);
}

static void found_unseen(const struct inquiry *inquiry, const char *cause, const char *fix,
			 const char *command, json_object *findings)
{
	FOUND(findings, "gpu-unseen", SEVERITY_BROKEN, inquiry->gpu->gpu.name,
	      PHRASE("%s%s.", inquiry->unseen.text, cause), fix, command);
}

void judge_unsupported(const struct inquiry *inquiry, json_object *findings)
{
	const struct gpu_compute *compute = inquiry->compute;
	const struct gpu_generation *generation = inquiry->generation;
	const struct runtime_facts *vendors = inquiry->vendors;
	const struct phrase rusticl = rusticl_command(inquiry);
	const char *cause = ", though its driver works and a runtime for it loads";

	if (generation->support == GPU_SUPPORT_NONE)
		judge_too_old(inquiry, findings);
	/* NVIDIA's legacy runtimes come with their driver, which has the GPU already. */
	else if (vendors && generation->legacy_package && !generation->driver_package &&
		 !gpu_runtime_is_legacy(vendors->name))
		found_unseen(
			inquiry, ": the vendor's runtime has dropped this generation",
			PHRASE("Install its legacy branch beside it; Intel's own package is %s1. Mesa's rusticl would serve too.",
			       generation->legacy_package),
			PHRASE("sudo apt install %s", generation->legacy_package), findings);
	else if (vendors && inquiry->gpu->lacks_second_node)
		found_unseen(inquiry, PHRASE(": there is no %s", compute->second_node),
			     PHRASE("Start a container with --device %s. Elsewhere:", compute->second_node),
			     compute->own_node_command, findings);
	else if (rusticl.text[0])
		found_unseen(inquiry,
			     generation->support == GPU_SUPPORT_MESA
				     ? ": the vendor's runtime has dropped this generation"
				     : cause,
			     generation->support == GPU_SUPPORT_CURRENT
				     ? PHRASE("%s Or use Mesa's rusticl:", compute->advice ?: "")
				     : "Use Mesa's rusticl:",
			     rusticl.text, findings);
	else if (compute->rusticl_driver)
		found_unseen(
			inquiry, ", though its driver works and Mesa's rusticl is enabled for it",
			"This release of Mesa may be too old for it. To see whether there is a newer one:",
			"apt list --all-versions " MESA_PACKAGE, findings);
	else
		found_unseen(inquiry, cause, compute->advice, compute->advice_command, findings);
}
