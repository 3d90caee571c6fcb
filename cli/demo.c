#include "cli/commands.h"
#include "cli/demo/chart.h"
#include "cli/demo/trial.h"
#include "cli/options.h"
#include "cli/run/inventory.h"
#include "lib/text/message.h"

/* The least patient drivers reset a GPU after 500 ms. */
#define GPU_KERNEL_NS (120 * NS_PER_MS)
#define CPU_KERNEL_NS NS_PER_S
#define DEMO_NS (4 * NS_PER_S)
/* At 60 Hz, each takes 2 ms. */
#define PASSES 3
#define PASS_PERCENT 12

/* How the engine model of the tests marks a device's name. */
#define MODEL_PREFIX "engine model"

static int first_gpu(const struct inventory *inventory)
{
	for (unsigned i = 0; i < inventory->count; i++)
		if (inventory->devices[i].is_gpu)
			return (int)i;
	return 0;
}

static void introduce(const struct inventory_entry *device, const struct trial *trial)
{
	AUTO_FREE char *name = printable(device->name);

	printf("A job with kernels of about %s runs beside a %.0f Hz desktop, whose frames are %u passes of %s.\n",
	       format_duration(trial->kernel_ns).text, (double)NS_PER_S / (double)trial->frames.period_ns,
	       trial->frames.passes, format_rough_duration(trial->pass_ns).text);
	printf("Device: %s\n", name ? name : "");
	if (strncmp(device->name, MODEL_PREFIX, strlen(MODEL_PREFIX)) == 0)
		puts("This is no real GPU, but a model of one engine that cannot be interrupted.");
	else if (!device->is_gpu)
		puts("This is no GPU: the system shares out a CPU by itself, so expect little difference.");
}

static bool run_and_draw(struct trial *trial, const struct trial *baseline)
{
	if (trial->settings)
		printf("\nWith gpunice (time slice %s, share %s): the wait for each frame\n",
		       setting_format(SETTING_TIME_SLICE, trial->settings->values[SETTING_TIME_SLICE]).text,
		       format_percent(trial->settings->values[SETTING_SHARE]).text);
	else
		printf("\nWithout gpunice: the wait for each frame\n");
	if (!trial_run(trial))
		return false;

	const struct frame_summary summary = frames_summarise(&trial->frames);
	chart_print(stdout, &trial->frames);
	printf("  frames on time %.1f%%, p99 wait %s, job speed %.0f%% (%.2f kernels/s)\n",
	       summary.on_time_percent, format_rough_duration(summary.p99_wait_ns).text,
	       100 * trial->launches_per_s / baseline->launches_per_s, trial->launches_per_s);
	return true;
}

static int show(const struct inventory_entry *device, unsigned index, const struct settings *settings)
{
	const int64_t stated_ns = settings->values[SETTING_REFRESH_RATE];
	const int64_t period_ns = stated_ns && stated_ns != REFRESH_OFF ? stated_ns : NS_PER_S / 60;
	struct trial without = {
		.device = index,
		.kernel_ns = device->is_gpu ? GPU_KERNEL_NS : CPU_KERNEL_NS,
		.pass_ns = period_ns * PASS_PERCENT / 100,
		.frames = { period_ns, PASSES, .wanted = howmany(DEMO_NS, period_ns) },
	};

	introduce(device, &without);
	if (!trial_calibrate(&without))
		return EXIT_FAILURE;
	struct trial with = without;
	/* The modelled desktop is there, whatever the real displays are. */
	struct settings stated = *settings;
	stated.values[SETTING_REFRESH_RATE] = stated_ns ?: period_ns;
	with.settings = &stated;
	if (!run_and_draw(&without, &without) || !run_and_draw(&with, &without))
		return EXIT_FAILURE;
	if (with.checksum != without.checksum) {
		say("the job's results differ between the two runs; please report this");
		return EXIT_FAILURE;
	}
	puts("\nThe job's results are the same in both runs.");
	return EXIT_SUCCESS;
}

int command_demo(int argc, char **argv)
{
	const char *device = NULL;
	const struct own_option own_options[] = {
		{ "device", "GPU", "the device, by index or PCI address (the first GPU)", &device },
		{ 0 },
	};
	const struct command_line line = {
		.usage = "Usage: gpunice demo [OPTION]...\n"
			 "Run a heavy job beside a modelled desktop, without and then with gpunice.",
		.example = "gpunice demo --refresh-rate 144",
		.settings_taken = 1u << SETTING_SHARE | 1u << SETTING_TIME_SLICE | 1u << SETTING_REFRESH_RATE,
		.own_options = own_options,
	};
	struct settings settings = settings_default();
	struct inventory inventory;

	options_read(&line, argc, argv, &settings);
	if (!inventory_read(&inventory))
		return EXIT_FAILURE;
	const int index = device ? inventory_choose(&inventory, device) : first_gpu(&inventory);
	return index < 0 ? EXIT_USAGE : show(&inventory.devices[index], index, &settings);
}
