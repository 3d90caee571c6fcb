/* Which runtime a chip needs, by its generation and by what is installed already. */
#include "cli/doctor/diagnosis.h"

#include <fnmatch.h>

bool rusticl_is_enabled(const struct diagnosis *diagnosis)
{
	return diagnosis->rusticl &&
	       strstr(diagnosis->facts->rusticl_enable ?: "", diagnosis->compute->rusticl_driver);
}

struct phrase rusticl_command(const struct diagnosis *diagnosis)
{
	const char *driver = diagnosis->compute->rusticl_driver,
		   *enabled = diagnosis->facts->rusticl_enable ?: "";
	const char *install = diagnosis->rusticl ? "" : "sudo apt install " MESA_PACKAGE;

	if (!driver || strstr(enabled, driver))
		return phrase("%s", driver ? install : "");
	return phrase("%s%sexport RUSTICL_ENABLE=%s", install, install[0] ? " && " : "",
		      shell_word(PHRASE("%s%s%s", enabled, enabled[0] ? "," : "", driver)).text);
}

/* Someone who computes on one GPU may well have no use for the one in the processor. */
static void found_no_runtime(const struct diagnosis *diagnosis, const char *cause, const char *fix,
			     const char *command, json_object *findings)
{
	FOUND(findings, "gpu-no-runtime", diagnosis->any_is_seen ? SEVERITY_WARNING : SEVERITY_BROKEN,
	      diagnosis->gpu->gpu.name, PHRASE("%s: %s.", diagnosis->unseen.text, cause), fix, command);
}

static const struct runtime_facts *find_runtime(const struct facts *facts, const char *pattern)
{
	for (size_t i = 0; i < facts->runtime_count; i++)
		if (fnmatch(pattern, facts->runtimes[i].name, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
			return &facts->runtimes[i];
	return NULL;
}

static void judge_too_old(const struct diagnosis *diagnosis, json_object *findings)
{
	found_no_runtime(diagnosis, "no current runtime supports a chip so old",
			 "Compute on another GPU, or on the processor:",
			 find_runtime(diagnosis->facts, "*pocl*") || diagnosis->any_is_seen
				 ? "gpunice devices"
				 : "sudo apt install pocl-opencl-icd",
			 findings);
}

/* As with NVIDIA's runtime and nouveau. */
static bool judge_other_driver(const struct diagnosis *diagnosis, json_object *findings)
{
	const struct gpu_facts *gpu = diagnosis->gpu;
	struct gpu usual = { 0 };

	snprintf(usual.driver, sizeof(usual.driver), "%s", gpu_usual_driver(chip_of(gpu)->vendor) ?: "");
	const struct gpu_compute *compute = usual.driver[0] ? gpu_compute_of(&usual) : NULL;
	if (diagnosis->compute->runtime || !compute || diagnosis->generation->support == GPU_SUPPORT_MESA ||
	    !find_runtime(diagnosis->facts, compute->runtime))
		return false;
	found_no_runtime(
		diagnosis,
		PHRASE("the vendor's runtime is installed, but needs the driver %s, and %s has taken the GPU",
		       usual.driver, gpu->gpu.driver),
		PHRASE("Keep %s from loading, and reboot:", gpu->gpu.driver),
		PHRASE("echo 'blacklist %1$s' | sudo tee /etc/modprobe.d/no-%1$s.conf && sudo update-initramfs -u",
		       gpu->gpu.driver),
		findings);
	return true;
}

void judge_no_runtime(const struct diagnosis *diagnosis, json_object *findings)
{
	const struct facts *facts = diagnosis->facts;
	const char *package = diagnosis->compute->package;
	const struct phrase rusticl = rusticl_command(diagnosis);
	const struct phrase absent =
		diagnosis->unfit ? phrase("%s is for other generations", diagnosis->unfit->file)
				 : phrase("%s has no runtime for it%s", facts->vendors,
					  facts->vendors_variable
						  ? PHRASE(", and %s keeps the loader from looking elsewhere",
							   facts->vendors_variable)
						  : "");

	if (package && diagnosis->generation->legacy_package)
		package = diagnosis->generation->legacy_package;
	if (diagnosis->generation->support == GPU_SUPPORT_NONE)
		judge_too_old(diagnosis, findings);
	else if (diagnosis->gpu->runtime_is_elsewhere && !diagnosis->unfit)
		found_no_runtime(diagnosis, absent.text,
				 "To use the system's:", PHRASE("unset %s", facts->vendors_variable),
				 findings);
	else if (judge_other_driver(diagnosis, findings))
		return;
	else if (package)
		found_no_runtime(diagnosis, absent.text,
				 PHRASE("Install the vendor's runtime for this generation%s%s:",
					package == diagnosis->compute->package
						? ""
						: " (an older distribution has it under the usual name)",
					diagnosis->rusticl
						? PHRASE(", or use Mesa's rusticl, with %s", rusticl.text)
						: ""),
				 PHRASE("sudo apt install %s", package), findings);
	else if (diagnosis->rusticl)
		found_no_runtime(diagnosis, "Mesa's rusticl is installed, but has to be told to use it",
				 "Put this in your profile:", rusticl.text, findings);
	else
		found_no_runtime(diagnosis, absent.text, "Install one:", rusticl.text, findings);
}

static void found_unseen(const struct diagnosis *diagnosis, const char *cause, const char *fix,
			 const char *command, json_object *findings)
{
	FOUND(findings, "gpu-unseen", SEVERITY_BROKEN, diagnosis->gpu->gpu.name,
	      PHRASE("%s%s.", diagnosis->unseen.text, cause), fix, command);
}

void judge_unsupported(const struct diagnosis *diagnosis, json_object *findings)
{
	const struct gpu_compute *compute = diagnosis->compute;
	const struct gpu_generation *generation = diagnosis->generation;
	const struct runtime_facts *vendors = diagnosis->vendors;
	const struct phrase rusticl = rusticl_command(diagnosis);
	const char *cause = ", though its driver works and a runtime for it loads";

	if (generation->support == GPU_SUPPORT_NONE)
		judge_too_old(diagnosis, findings);
	/* NVIDIA's legacy runtimes come with their driver, which has the GPU already. */
	else if (vendors && generation->legacy_package && !generation->driver_package &&
		 !gpu_runtime_is_legacy(vendors->name))
		found_unseen(
			diagnosis, ": the vendor's runtime has dropped this generation",
			PHRASE("Install its legacy branch beside it; Intel's own package is %s1. Mesa's rusticl would serve too.",
			       generation->legacy_package),
			PHRASE("sudo apt install %s", generation->legacy_package), findings);
	else if (vendors && diagnosis->gpu->lacks_second_node)
		found_unseen(diagnosis, PHRASE(": there is no %s", compute->second_node),
			     PHRASE("Start a container with --device %s. Elsewhere:", compute->second_node),
			     compute->own_node_command, findings);
	else if (rusticl.text[0])
		found_unseen(diagnosis,
			     generation->support == GPU_SUPPORT_MESA
				     ? ": the vendor's runtime has dropped this generation"
				     : cause,
			     generation->support == GPU_SUPPORT_CURRENT
				     ? PHRASE("%s Or use Mesa's rusticl:", compute->advice ?: "")
				     : "Use Mesa's rusticl:",
			     rusticl.text, findings);
	else if (compute->rusticl_driver)
		found_unseen(
			diagnosis, ", though its driver works and Mesa's rusticl is enabled for it",
			"This release of Mesa may be too old for it. To see whether there is a newer one:",
			"apt list --all-versions " MESA_PACKAGE, findings);
	else
		found_unseen(diagnosis, cause, compute->advice, compute->advice_command, findings);
}
