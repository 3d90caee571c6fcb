#include "cli/commands.h"
#include "cli/options.h"
#include "cli/run/cuda.h"
#include "cli/run/environment.h"
#include "cli/run/inventory.h"
#include "cli/run/rules.h"
#include "cli/run/sandbox.h"
#include "kernels/control/handover.h"
#include "lib/text/message.h"

int command_run(int argc, char **argv)
{
	const char *device = NULL, *report = NULL, *report_file = NULL;
	const struct own_option own_options[] = {
		{ "device", "GPU", "show the job one device, by index or PCI address", &device },
		{ "report", NULL, "afterwards, print what was sliced and what was not", &report },
		{ "report-json", "FILE", "write that report to FILE, as JSON", &report_file },
		{ 0 },
	};
	const struct command_line line = {
		.usage = "Usage: gpunice run [OPTION]... [--] COMMAND [ARGUMENT]...\n"
			 "Run COMMAND with its long OpenCL or Vulkan kernels cut into short slices.\n"
			 "CUDA and HIP kernels are paced whole.\n"
			 "It starts from the rules that match COMMAND. The cgroup limits need the service.\n"
			 "The exit status is COMMAND's, or 124 after a hang, 125 if gpunice failed,\n"
			 "126 if COMMAND cannot be run and 127 if it is not found.",
		.example = "gpunice run --share 30 --report -- hashcat -m 0 hashes words",
		.settings_taken = ALL_SETTINGS,
		.own_options = own_options,
		.takes_command = true,
		.usage_status = EXIT_OWN_FAILURE,
	};
	struct run_job job = { .request.flags = request_no_flags(), .device = ALL_DEVICES };
	struct inventory inventory;

	options_read(&line, argc, argv, &job.request.flags);
	if (optind == argc) {
		say("the command to run is missing; write it last, as in: gpunice run -- ./program");
		return EXIT_OWN_FAILURE;
	}
	if (device &&
	    (!inventory_read_all(&inventory) || (job.device = inventory_choose(&inventory, device)) < 0))
		return EXIT_OWN_FAILURE;
	/* An index means something to OpenCL alone. */
	if (device && inventory.devices[job.device].pci_address[0])
		setenv(GPU_VARIABLE, inventory.devices[job.device].pci_address, 1);
	/* An index also chooses among one GPU's OpenCL runtimes, and would be lost if others were hidden. */
	if (device && strchr(device, ':') && cuda_keep_to_gpus(inventory.devices[job.device].pci_address))
		job.device = ALL_DEVICES;
	job.command = argv + optind;
	if (!sandbox_is_engine(job.command) && !cuda_enter_environment())
		environment_warn_of_no_runtime();
	return rules_resolve(&job) && report_open(&job.report, report, report_file) ? supervise(&job)
										    : EXIT_OWN_FAILURE;
}
