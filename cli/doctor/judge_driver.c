/* What keeps a GPU from OpenCL in the kernel: no driver, or one that has told why it cannot use it. */
#include "cli/doctor/diagnosis.h"

#define INSTALL "sudo apt install "

static const struct {
	const char *cause, *fix;
	const char *command; /* NULL: by the chip, or else the log */
} obstacles[PROBE_ERROR_COUNT] = {
	[PROBE_ERROR_BOOT_OPTION] = { "the kernel's command line keeps its driver off",
				      "Remove nomodeset, or the option that names the driver, and reboot:",
				      "sudoedit /etc/default/grub && sudo update-grub" },
	[PROBE_ERROR_UNSIGNED_MODULE] = { "it has no driver, and the kernel has rejected a module that is not signed, as it does under Secure Boot",
					  "Enrol the key with which DKMS signs, and reboot:",
					  "sudo mokutil --import /var/lib/dkms/mok.pub" },
	[PROBE_ERROR_START_FAILED] = { "its driver failed to start it",
				       "Switch the machine off and on. If that does not help, the lines before may say more:",
				       NULL },
	[PROBE_ERROR_DIED] = { "it has failed since the boot, and has not recovered",
			       "gpunice incidents tells what happened. Save your work, and reboot:",
			       "sudo systemctl reboot" },
	[PROBE_ERROR_NO_FIRMWARE] = { "its driver lacks firmware",
				      "Install the firmware, or a newer release of it, and reboot:", NULL },
	[PROBE_ERROR_NO_POWER] = { "the card lacks power",
				   "Switch the machine off, and connect all of the card's power cables.",
				   NULL },
	[PROBE_ERROR_NO_ADDRESS_SPACE] = { "the machine has given it no room for its memory",
					   "Turn on \"Above 4G decoding\" in the firmware's setup, or boot with pci=realloc:",
					   "sudo systemctl reboot --firmware-setup" },
	[PROBE_ERROR_DRIVER_TOO_OLD] = { "this release of the driver does not support the chip",
					 "Install one that does; Debian's backports have newer kernels and drivers.",
					 NULL },
	[PROBE_ERROR_DRIVER_TOO_NEW] = { "this release of the driver has dropped the chip",
					 "Install the legacy branch that the kernel names, and reboot:",
					 NULL },
	[PROBE_ERROR_NEEDS_CLOSED_MODULE] = { "NVIDIA's open kernel module does not support the chip",
					      "Install the closed one, of release 580 or older, and reboot:",
					      NULL },
	[PROBE_ERROR_NEEDS_OPEN_MODULE] = { "only NVIDIA's open kernel module supports the chip",
					    "Install that, and reboot:", INSTALL "nvidia-open-kernel-dkms" },
	[PROBE_ERROR_VERSION_MISMATCH] = { "there is a mismatch between the versions of NVIDIA's library and its kernel module, as after an update",
					   "A reboot loads the new module. If they still differ then, reinstall the driver.",
					   "sudo systemctl reboot" },
};

struct phrase kernel_log_command(const struct gpu_facts *gpu)
{
	return phrase("sudo journalctl -k -b --grep %s",
		      shell_word(PHRASE("%s|%s|NVRM", gpu->gpu.name, driver_of(gpu))).text);
}

static struct phrase command_for(const struct diagnosis *diagnosis, enum gpu_probe_error_kind kind)
{
	const char *branch = diagnosis->generation->support == GPU_SUPPORT_LEGACY
				     ? diagnosis->generation->driver_package
				     : NULL;
	const char *firmware = gpu_firmware_package(chip_of(diagnosis->gpu)->vendor);

	if (obstacles[kind].command)
		return phrase("%s", obstacles[kind].command);
	if (branch && kind >= PROBE_ERROR_DRIVER_TOO_OLD)
		return phrase(INSTALL "%s", branch);
	if (kind == PROBE_ERROR_NEEDS_CLOSED_MODULE)
		return phrase(INSTALL "nvidia-kernel-dkms");
	if (kind == PROBE_ERROR_NO_FIRMWARE && firmware)
		return phrase(INSTALL "%s", firmware);
	return kernel_log_command(diagnosis->gpu);
}

bool judge_obstacle(const struct diagnosis *diagnosis, json_object *findings)
{
	const struct gpu_facts *gpu = diagnosis->gpu;
	const char *library = diagnosis->vendors && diagnosis->compute->needs_same_version
				      ? diagnosis->vendors->listing.version
				      : "";
	struct phrase evidence = phrase("The kernel's log has \"%s\".", gpu->obstacle.line);
	enum gpu_probe_error_kind kind = gpu->obstacle.kind;

	if (library[0] && gpu->module_version[0] && strcmp(library, gpu->module_version) != 0) {
		evidence = kind == PROBE_ERROR_VERSION_MISMATCH
				   ? evidence
				   : phrase("The library is %s, and the module %s.", library,
					    gpu->module_version);
		kind = PROBE_ERROR_VERSION_MISMATCH;
	} else if (kind == PROBE_ERROR_VERSION_MISMATCH &&
		   ((library[0] && gpu->module_version[0]) || diagnosis->sibling_is_seen)) {
		return false; /* that was another program's library, as in a container */
	}
	if (!obstacles[kind].cause)
		return false;
	FOUND(findings, gpu->gpu.driver[0] ? "gpu-unseen" : "gpu-no-driver", SEVERITY_BROKEN, gpu->gpu.name,
	      PHRASE("%s: %s. %s", diagnosis->unseen.text, obstacles[kind].cause, evidence.text),
	      obstacles[kind].fix, command_for(diagnosis, kind).text);
	return true;
}

void judge_no_driver(const struct diagnosis *diagnosis, json_object *findings)
{
	const struct gpu_facts *gpu = diagnosis->gpu;
	const char *package = diagnosis->generation->driver_package;
	const char *fix =
		"Install the driver and its firmware, and take it off any blacklist in /etc/modprobe.d. Then:";
	struct phrase command = phrase("sudo modprobe %s; %s", driver_of(gpu), kernel_log_command(gpu).text);

	if (judge_obstacle(diagnosis, findings))
		return;
	if (gpu->module_is_loaded) {
		fix = "The driver is loaded, and has passed it over. It may be too old or too new for the chip:";
		command = kernel_log_command(gpu);
	} else if (package) {
		fix = "Only one branch of the driver supports this generation. Install it, and reboot:";
		command = phrase(INSTALL "%s", package);
	}
	FOUND(findings, "gpu-no-driver", SEVERITY_BROKEN, gpu->gpu.name,
	      PHRASE("%s: no kernel driver has taken it.", diagnosis->unseen.text), fix, command.text);
}
