/* The OpenCL runtimes and the other APIs, and what became of the layer on their devices. */
#include "cli/doctor/apis.h"
#include "cli/doctor/judge.h"
#include "kernels/control/handover.h"
#include "lib/text/apis.h"

#define PLEASE_REPORT "Keep gpunice away from this device, and please report it with the output of:"

bool runtime_is_broken(const struct runtime_facts *runtime)
{
	return !runtime->library[0] || (!runtime->spared && (runtime->result.end != CHILD_RETURNED ||
							     runtime->listing.load_error[0]));
}

/* As in "crashed (Aborted) after printing ...". */
static struct phrase describe_failure(enum api api, const struct child_result *result)
{
	struct phrase text = phrase("%s", child_end_text(result));

	if (result->end == CHILD_RETURNED)
		text = phrase("failed with %s (%d)",
			      api == API_OPENCL ? opencl_error_name(result->returned) : "an error",
			      result->returned);
	else if (result->end == CHILD_DIED && result->signal)
		text = phrase("%s (%s)", text.text, sigdescr_np(result->signal) ?: "by a signal");
	return result->output[0] ? phrase("%s after printing \"%s\"", text.text, result->output) : text;
}

static void found_deadline(const struct facts *facts, const char *subject, const char *what,
			   int64_t timeout_ns, json_object *findings)
{
	FOUND(findings, "deadline-passed", SEVERITY_WARNING, subject,
	      PHRASE("The deadline of %s passed before %s. The machine may only be slow or busy.",
		     format_duration(timeout_ns).text, what),
	      "To wait longer:", wait_longer_command(facts).text);
}

/* One that sleeps at its deadline is more likely stuck than slow. */
static void judge_late_runtime(const struct facts *facts, const struct runtime_facts *runtime,
			       json_object *findings)
{
	if (runtime->result.was_busy || runtime->api != API_OPENCL)
		found_deadline(facts, runtime->file, "it had listed its devices", facts->timeout_ns,
			       findings);
	else
		FOUND(findings, "runtime-hangs", SEVERITY_BROKEN, runtime->file,
		      PHRASE("Asked for its devices, %s was asleep and had not answered when the deadline of %s passed.",
			     runtime->library, format_duration(facts->timeout_ns).text),
		      "Every OpenCL program loads it. If it misses a longer deadline too, reinstall or remove its package:",
		      wait_longer_command(facts).text);
}

static void judge_broken_runtime(const struct runtime_facts *runtime, json_object *findings)
{
	const bool has_file = strcmp(runtime->file, runtime->library) != 0;
	const struct phrase file = shell_word(runtime->file);
	const struct phrase disable = has_file ? phrase("sudo mv %s %s.disabled", file.text, file.text)
					       : phrase("unset OCL_ICD_VENDORS OCL_ICD_FILENAMES");
	const char *fix = "Reinstall or update the package that it came with, or turn it off:";
	const char *library = runtime->library;

	if (runtime->read_error == EACCES)
		FOUND(findings, "runtime-unloadable", SEVERITY_BROKEN, runtime->file,
		      "This user may not read it.",
		      "Let everyone read it:", PHRASE("sudo chmod a+r %s", file.text));
	else if (runtime->read_error)
		FOUND(findings, "runtime-unloadable", SEVERITY_BROKEN, runtime->file,
		      PHRASE("It cannot be read: %s.", strerror(runtime->read_error)), fix, disable.text);
	else if (!library[0])
		FOUND(findings, "runtime-unloadable", SEVERITY_BROKEN, runtime->file, "It names no library.",
		      fix, disable.text);
	else if (runtime->result.end != CHILD_RETURNED)
		FOUND(findings, runtime->result.end >= CHILD_TIMED_OUT ? "runtime-hangs" : "runtime-crashes",
		      SEVERITY_BROKEN, runtime->file,
		      PHRASE("Asked for its devices, %s %s. Every OpenCL program loads it, and will fare the same.",
			     library, describe_failure(runtime->api, &runtime->result).text),
		      runtime->result.end == CHILD_STUCK
			      ? "A GPU is likely hung, and only a reboot will help. To do without the runtime:"
			      : fix,
		      disable.text);
	else if (has_file &&
		 (strpbrk(library, "\r\n\t") || library[0] == ' ' || library[strlen(library) - 1] == ' '))
		FOUND(findings, "runtime-unloadable", SEVERITY_BROKEN, runtime->file,
		      PHRASE("The loader takes its white space for part of the library's name, \"%s\".",
			     library),
		      "Leave only the name:",
		      PHRASE("sudo sed -i 's/^\\s*//; s/\\s*$//; /^$/d' %s", file.text));
	else
		FOUND(findings, "runtime-unloadable", SEVERITY_BROKEN, runtime->file,
		      PHRASE("It cannot be loaded: %s.", runtime->listing.load_error), fix, disable.text);
}

static const char *explain_whole(const struct attempt *sliced)
{
	if (sliced->verdict != VERDICT_SLICED && sliced->verdict < VERDICT_COUNT)
		return verdict_text(sliced->verdict);
	return sliced->result.output[0] ? sliced->result.output : "no slices were counted";
}

static void judge_slicing(enum api api, const struct attempt *plain, const struct attempt *sliced,
			  const char *subject, const char *device, json_object *findings)
{
	if (!attempt_succeeded(sliced))
		FOUND(findings, "slicing-fails", SEVERITY_BROKEN, subject,
		      PHRASE("A test kernel runs on %s, but under the layer it %s.", device,
			     describe_failure(api, &sliced->result).text),
		      PLEASE_REPORT, "gpunice doctor --json; clinfo");
	else if (!sliced->layer_joined)
		FOUND(findings, "layer-not-loaded", SEVERITY_BROKEN, subject,
		      PHRASE("The %s loader did not start the layer for %s, so nothing is sliced or paced.",
			     api_names[api], device),
		      api_trials[api].loader_fix, api_trials[api].loader_command);
	else if (sliced->checksum != plain->checksum)
		FOUND(findings, "slicing-wrong", SEVERITY_BROKEN, subject,
		      PHRASE("A test kernel gives other results on %s under the layer.", device),
		      PLEASE_REPORT, "gpunice doctor --json; clinfo");
	else if (sliced->verdict != VERDICT_SLICED || sliced->slices < 2)
		FOUND(findings, "slicing-off", SEVERITY_WARNING, subject,
		      PHRASE("The layer loads, but a test kernel ran whole on %s: %s.", device,
			     explain_whole(sliced)),
		      "Another release of the runtime may do better. To see what becomes of a program's kernels:",
		      "gpunice run --report -- PROGRAM");
	else
		FOUND(findings, "slicing-works", SEVERITY_OK, subject,
		      PHRASE("The layer cut a test kernel into %" PRIu64
			     " slices on %s, and the results are the same.",
			     sliced->slices, device));
}

static void judge_device(const struct facts *facts, const struct runtime_facts *runtime, unsigned index,
			 json_object *findings)
{
	const struct inventory_entry *device = &runtime->listing.inventory.devices[index];
	const struct attempt *plain = &runtime->plain[index];
	const char *subject = device->pci_address[0] ? device->pci_address : runtime->file;
	const struct phrase name = runtime->api == API_OPENCL
					   ? phrase("%s", device->name)
					   : phrase("%s through %s", device->name, api_names[runtime->api]);

	if (is_sleeping_gpu(facts, device))
		return;
	if (may_be_slow(facts, &plain->result) || may_be_slow(facts, &runtime->sliced[index].result))
		found_deadline(facts, subject,
			       PHRASE("a test kernel was built and had run on %s%s", name.text,
				      attempt_succeeded(plain) ? " under the layer" : ""),
			       KERNEL_TIMEOUT_FACTOR * facts->timeout_ns, findings);
	else if (!attempt_succeeded(plain))
		FOUND(findings, "device-fails", SEVERITY_BROKEN, subject,
		      PHRASE("Even without the layer, a test kernel on %s %s.", name.text,
			     describe_failure(runtime->api, &plain->result).text),
		      PHRASE("Another program may be filling the device. If none is, update the runtime %s, and look for a reset:",
			     runtime->file),
		      "gpunice incidents");
	else if (facts->layer_path)
		judge_slicing(runtime->api, plain, &runtime->sliced[index], subject, name.text, findings);
}

static void judge_runtime(const struct facts *facts, const struct runtime_facts *runtime,
			  json_object *findings)
{
	const unsigned count = runtime->listing.inventory.count;

	if (may_be_slow(facts, &runtime->result))
		judge_late_runtime(facts, runtime, findings);
	else if (runtime->api != API_OPENCL && !runtime->spared && runtime->result.end != CHILD_RETURNED)
		FOUND(findings, runtime->result.end >= CHILD_TIMED_OUT ? "runtime-hangs" : "runtime-crashes",
		      SEVERITY_BROKEN, runtime->file,
		      PHRASE("Asked for its devices, a driver %s.",
			     describe_failure(runtime->api, &runtime->result).text),
		      "Update or remove that driver. A hung GPU can be the cause too:", "gpunice incidents");
	else if (runtime->api == API_OPENCL && runtime_is_broken(runtime))
		judge_broken_runtime(runtime, findings);
	else if (runtime->spared)
		FOUND(findings, "runtime-skipped", SEVERITY_NOTE, runtime->file,
		      PHRASE("It was not tried, as loading it would wake %s.", runtime->spared->gpu.name),
		      "To try it:", "gpunice doctor --wake");
	else
		FOUND(findings, count ? "runtime-works" : "runtime-no-device",
		      count ? SEVERITY_OK : SEVERITY_NOTE, runtime->file,
		      PHRASE("It loads, and offers %s device%s%s.", count ? PHRASE("%u", count) : "no",
			     count > 1 ? "s" : "",
			     runtime->result.output[0] ? PHRASE("; it printed \"%s\"", runtime->result.output)
						       : ""));
	for (unsigned i = 0; i < count; i++)
		judge_device(facts, runtime, i, findings);
}

/* A loader brings in layers only once it has a platform, so only a runtime with a device tells. */
static void judge_reach(const struct facts *facts, json_object *findings)
{
	const char *cause =
		"Only programs under gpunice run get the layer, so no rule can slice or pace others.";
	bool was_tried = false, reaches = false;

	for (size_t i = 0; i < facts->runtime_count; i++) {
		was_tried |= facts->runtimes[i].listing.inventory.count > 0;
		reaches |= facts->runtimes[i].listing.has_layer;
	}
	if (reaches)
		FOUND(findings, "layer-reaches", SEVERITY_OK, NULL,
		      facts->layer_is_in_environment
			      ? "Programs started from here get the layer, through OPENCL_LAYERS."
			      : "All OpenCL programs get the layer, through the loader's own list.");
	else if (was_tried && facts->layer_is_in_environment)
		FOUND(findings, "layer-out-of-reach", SEVERITY_WARNING, NULL,
		      "OPENCL_LAYERS names the layer, but the loader did not bring it in.",
		      "See that the path is right, and that the loader is ocl-icd 2.3 or later, or Khronos's:",
		      "echo \"$OPENCL_LAYERS\"; ldd \"$(command -v gpunice)\" | grep OpenCL");
	else if (was_tried && facts->layer_is_installed)
		FOUND(findings, "layer-out-of-reach", SEVERITY_WARNING, NULL,
		      PHRASE("%s This loader ignores " LAYER_LIST_FILE
			     ", and OPENCL_LAYERS does not bring the layer in.",
			     cause),
		      "Log in again, or for this shell:",
		      PHRASE("export OPENCL_LAYERS=%s", shell_word(facts->layer_path).text));
	else if (was_tried)
		FOUND(findings, "layer-out-of-reach",
		      facts->service == SERVICE_RUNNING ? SEVERITY_WARNING : SEVERITY_NOTE, NULL, cause,
		      "Install gpunice, and log in again:", "sudo make install");
}

static void judge_other_api(const struct facts *facts, const struct runtime_facts *api, json_object *findings)
{
	judge_runtime(facts, api, findings);
	if (api->listing.inventory.count > 0 && api->listing.has_layer)
		FOUND(findings, "layer-reaches", SEVERITY_OK, api->file,
		      "Its loader finds the layer, so rules reach programs started from here.");
	else if (api->listing.inventory.count > 0)
		FOUND(findings, "layer-out-of-reach",
		      facts->service == SERVICE_RUNNING ? SEVERITY_WARNING : SEVERITY_NOTE, api->file,
		      "Its loader finds the layer only under gpunice run, so no rule can slice or pace other programs.",
		      "Install gpunice:", "sudo make install");
}

void judge_runtimes(const struct facts *facts, json_object *findings)
{
	for (size_t i = 0; i < facts->runtime_count; i++)
		judge_runtime(facts, &facts->runtimes[i], findings);
	for (enum api api = 0; api < API_COUNT; api++)
		if (facts->other_apis[api].file[0])
			judge_other_api(facts, &facts->other_apis[api], findings);
	/* A GPU that is left without one has a graver finding of its own. */
	if (facts->runtime_count == 0 && facts->vendors_variable)
		FOUND(findings, "no-runtime", SEVERITY_WARNING, NULL,
		      PHRASE("%s sends the OpenCL loader to %s, where there is no runtime.",
			     facts->vendors_variable, facts->vendors),
		      "To use the system's:", PHRASE("unset %s", facts->vendors_variable));
	else if (facts->runtime_count == 0)
		FOUND(findings, "no-runtime", SEVERITY_NOTE, NULL,
		      PHRASE("No OpenCL runtime is installed: %s has no .icd file.", facts->vendors),
		      "To try gpunice on the processor:", "sudo apt install pocl-opencl-icd");

	if (facts->layer_path)
		judge_reach(facts, findings);
	else
		FOUND(findings, "layer-missing", SEVERITY_BROKEN, NULL,
		      "There is no usable " LAYER_FILE_NAME
		      " beside gpunice or where it was to be installed.",
		      "Install gpunice again:", "sudo make install");
}
