#include "drm/probe_error.h"

#include "drm/log.h"
#include "drm/private.h"

#define HEX "[[:xdigit:]]"

enum condition {
	ALWAYS,
	IF_UNBOUND, /* a driver that works says the same of what it can do without */
};

/* A line with a PCI address is about that GPU, and one with none about all GPUs of its row's vendor. */
static const struct {
	unsigned vendor; /* 0: any, and the line must have an address */
	const char *pattern;
	enum gpu_probe_error_kind kind;
	enum condition condition;
} lines[] = {
	{ PCI_VENDOR_NVIDIA, "NVRM: API mismatch*", PROBE_ERROR_VERSION_MISMATCH, ALWAYS },
	{ PCI_VENDOR_NVIDIA, "NVRM: *requires use of the NVIDIA open*", PROBE_ERROR_NEEDS_OPEN_MODULE,
	  ALWAYS },
	{ PCI_VENDOR_NVIDIA, "NVRM: *is not supported by open*", PROBE_ERROR_NEEDS_CLOSED_MODULE, ALWAYS },
	{ PCI_VENDOR_NVIDIA, "NVRM: *supported through the NVIDIA * Legacy*", PROBE_ERROR_DRIVER_TOO_NEW,
	  IF_UNBOUND },
	{ PCI_VENDOR_NVIDIA, "NVRM: ignoring the legacy GPU*", PROBE_ERROR_DRIVER_TOO_NEW, IF_UNBOUND },
	{ PCI_VENDOR_NVIDIA, "NVRM: *in this system is not supported by the*", PROBE_ERROR_DRIVER_TOO_OLD,
	  ALWAYS },
	{ PCI_VENDOR_NVIDIA, "NVRM: *I/O region assigned to your NVIDIA device is invalid*",
	  PROBE_ERROR_NO_ADDRESS_SPACE, IF_UNBOUND },
	{ PCI_VENDOR_NVIDIA, "NVRM: *necessary power cables*", PROBE_ERROR_NO_POWER, ALWAYS },
	{ PCI_VENDOR_NVIDIA, "NVRM: *RmInitAdapter failed*", PROBE_ERROR_START_FAILED, ALWAYS },
	{ PCI_VENDOR_NVIDIA, "nvidia *: *firmware*load*/gsp*", PROBE_ERROR_NO_FIRMWARE, ALWAYS },
	{ PCI_VENDOR_NVIDIA, "Loading of *module* is rejected*", PROBE_ERROR_UNSIGNED_MODULE, IF_UNBOUND },
	{ PCI_VENDOR_NVIDIA, "Lockdown: *unsigned module loading is restricted*", PROBE_ERROR_UNSIGNED_MODULE,
	  IF_UNBOUND },
	{ PCI_VENDOR_AMD, "*amdgpu: * not supported in kfd*", PROBE_ERROR_NO_ROCM, ALWAYS },
	{ PCI_VENDOR_AMD, "kfd *not supported in kfd*", PROBE_ERROR_NO_ROCM, ALWAYS },
	{ PCI_VENDOR_AMD, "\\[drm*requires firmware*", PROBE_ERROR_NO_FIRMWARE, IF_UNBOUND },
	{ 0, "*Your graphics device * is not * supported*", PROBE_ERROR_DRIVER_TOO_OLD, IF_UNBOUND },
	{ 0, "*GuC firmware *: fetch failed*", PROBE_ERROR_NO_FIRMWARE, ALWAYS },
	/* Intel's display and video firmware is optional. */
	{ 0, "*[_/][dh][mu]c*.bin*", PROBE_ERROR_NONE, ALWAYS },
	{ 0, "*: Direct firmware load for * failed*", PROBE_ERROR_NO_FIRMWARE, IF_UNBOUND },
	{ 0, "*: firmware: failed to load *", PROBE_ERROR_NO_FIRMWARE, IF_UNBOUND },
	{ 0, "*Fatal error during GPU init*", PROBE_ERROR_START_FAILED, IF_UNBOUND },
	{ 0, "*: probe * failed with error*", PROBE_ERROR_START_FAILED, IF_UNBOUND },
};

/* NVIDIA leaves out the function. */
static bool is_about(const char *message, const struct gpu *gpu, bool is_vendors)
{
	const size_t length = gpu->is_pci ? strcspn(gpu->name, ".") : strlen(gpu->name);

	if (memmem(message, strlen(message), gpu->name, length))
		return true;
	return is_vendors && !matches("*" HEX HEX HEX HEX ":" HEX HEX ":" HEX HEX "*", message);
}

static bool is_kept_from_loading(const char *message, unsigned vendor, const char *driver)
{
	char blacklisted[GPU_NAME_SIZE + 64];

	snprintf(blacklisted, sizeof(blacklisted), "@(*blacklist=*([! ])%1$s?([, ]*)|* %1$s.modeset=0*)",
		 driver);
	/* NVIDIA's driver computes without modesetting. */
	return after_prefix(message, "Kernel command line:") &&
	       ((vendor != PCI_VENDOR_NVIDIA && matches("* nomodeset*", message)) ||
		matches(blacklisted, message));
}

static enum gpu_probe_error_kind kind_of(const char *message, const struct gpu *gpu,
					 const struct pci_device *chip, const char *driver)
{
	if (!gpu->driver[0] && is_kept_from_loading(message, chip->vendor, driver))
		return PROBE_ERROR_BOOT_OPTION;
	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		if ((!lines[i].vendor || lines[i].vendor == chip->vendor) &&
		    matches(lines[i].pattern, message))
			return is_about(message, gpu, lines[i].vendor) &&
					       (lines[i].condition == ALWAYS || !gpu->driver[0])
				       ? lines[i].kind
				       : PROBE_ERROR_NONE;
	return PROBE_ERROR_NONE;
}

void gpu_probe_error_note(struct gpu_probe_error *error, const char *message, const struct gpu *gpu,
			  const struct pci_device *chip, const char *driver)
{
	enum gpu_probe_error_kind kind = kind_of(message, gpu, chip, driver);
	struct gpu_event event;

	if (kind == PROBE_ERROR_NONE && gpu_log_parse(message, &event) && !event.is_follow_up &&
	    strcmp(event.device[0] ? gpu->name : driver, event.device[0] ? event.device : event.driver) ==
		    0) {
		if (gpu_event_is_fatal(&event))
			kind = PROBE_ERROR_DIED;
		if (gpu_event_revives(&event) && error->kind == PROBE_ERROR_DIED)
			error->kind = PROBE_ERROR_NONE;
	}
	if (kind > error->kind) {
		error->kind = kind;
		snprintf(error->line, sizeof(error->line), "%s", message);
	}
}
