/* The GPUs, from sysfs and the kernel's log. No device node is opened. */
#include "drm/timeouts.h"
#include "service/doctor/gather.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>
#include <syslog.h>
#include <systemd/sd-hwdb.h>
#include <systemd/sd-journal.h>

/* Drivers load early in a boot, and the log of a sick machine can be very long. */
#define BOOT_LINES 20000

static void look_at_node(struct node_facts *node)
{
	struct stat status;

	node->error = access(node->path, R_OK | W_OK) < 0 ? errno : 0;
	if (stat(node->path, &status) < 0)
		return;
	const struct group *group = getgrgid(status.st_gid);
	snprintf(node->group, sizeof(node->group), "%s", group ? group->gr_name : "");
	node->group_may_use = group && status.st_gid != 0 && status.st_mode & S_IWGRP;
}

static void read_compute(struct gpu_facts *gpu, const struct gpu_compute *compute)
{
	if (gpu->gpu.render_minor != GPU_NO_NODE && !compute->ignores_render_node) {
		snprintf(gpu->render_node.path, sizeof(gpu->render_node.path), "/dev/dri/renderD%d",
			 gpu->gpu.render_minor);
		look_at_node(&gpu->render_node);
	}
	if (compute->own_node) {
		snprintf(gpu->own_node.path, sizeof(gpu->own_node.path), "%s", compute->own_node);
		look_at_node(&gpu->own_node);
	}
	for (const char *const *hider = compute->hiders; *hider; hider++)
		if (getenv(*hider))
			gpu->hider = *hider;
}

static struct timeout_range read_timeouts(const struct gpu *gpu, enum gpu_timeout kind)
{
	struct timeout_range range = { 0 };
	struct gpu_timeouts timeouts;

	range.is_known = gpu_timeouts_read(gpu, kind, &timeouts) == 0;
	for (size_t i = 0; i < timeouts.count; i++) {
		const int64_t value_ns = MIN(timeouts.values[i].value_us, INT64_MAX / NS_PER_US) * NS_PER_US;

		range.least_ns = i == 0 ? value_ns : MIN(range.least_ns, value_ns);
		range.most_ns = MAX(range.most_ns, value_ns);
	}
	return range;
}

static void read_model(struct gpu_facts *gpu)
{
	__attribute__((cleanup(sd_hwdb_unrefp))) sd_hwdb *database = NULL;
	const struct pci_device *chip = chip_of(gpu);
	const char *model = NULL;
	char alias[32];

	snprintf(alias, sizeof(alias), "pci:v%08Xd%08X", chip->vendor, chip->device);
	if (chip->vendor == 0)
		return;
	if (sd_hwdb_new(&database) >= 0 &&
	    sd_hwdb_get(database, alias, "ID_MODEL_FROM_DATABASE", &model) >= 0)
		snprintf(gpu->model, sizeof(gpu->model), "%s", model);
	else
		snprintf(gpu->model, sizeof(gpu->model), "GPU %04x:%04x", chip->vendor, chip->device);
}

static void read_gpu(struct gpu_facts *gpu, bool may_wake)
{
	const struct gpu_compute *compute = gpu_compute_of(&gpu->gpu);

	gpu->is_asleep = !may_wake && !gpu_is_awake(&gpu->gpu);
	gpu->drives_display = gpu_drives_display(&gpu->gpu);
	pci_read_path(&gpu_system_roots, &gpu->gpu, may_wake, &gpu->path);
	read_model(gpu);
	gpu->kfd = kfd_read_state(&gpu_system_roots, &gpu->gpu, chip_of(gpu));
	gpu->hang_parameters = gpu_read_hang_parameters(&gpu_system_roots, &gpu->gpu);
	for (enum gpu_timeout kind = 0; kind < GPU_TIMEOUT_COUNT; kind++)
		gpu->timeouts[kind] = read_timeouts(&gpu->gpu, kind);
	if (compute)
		read_compute(gpu, compute);
}

static void note_kernel_line(struct facts *facts, const char *line)
{
	facts->kernel_log_is_readable = true;
	for (struct gpu_facts *gpu = facts->gpus; gpu < facts->gpus + facts->gpu_count; gpu++)
		if (gpu->kfd.is_left_out && kfd_log_refuses(line, chip_of(gpu)))
			snprintf(gpu->refusal, sizeof(gpu->refusal), "%s", line);
}

static void read_journal(struct facts *facts)
{
	__attribute__((cleanup(sd_journal_closep))) sd_journal *journal = NULL;
	char text[512];
	sd_id128_t boot;
	const void *field;
	size_t size;

	if (sd_id128_get_boot(&boot) < 0 || sd_journal_open(&journal, SD_JOURNAL_LOCAL_ONLY) < 0)
		return;
	snprintf(text, sizeof(text), "_BOOT_ID=" SD_ID128_FORMAT_STR, SD_ID128_FORMAT_VAL(boot));
	if (sd_journal_add_match(journal, text, 0) < 0 ||
	    sd_journal_add_match(journal, "_TRANSPORT=kernel", 0) < 0 ||
	    sd_journal_add_match(journal, "SYSLOG_FACILITY=0", 0) < 0)
		return;
	for (unsigned i = 0; i < BOOT_LINES && sd_journal_next(journal) > 0; i++) {
		if (sd_journal_get_data(journal, "MESSAGE", &field, &size) < 0)
			continue;
		snprintf(text, sizeof(text), "%.*s", (int)size, (const char *)field);
		note_kernel_line(facts, text + strlen("MESSAGE="));
	}
}

static void read_ring_buffer(struct facts *facts)
{
	/* A read that has no room for a whole record fails. */
	char buffer[8192];
	AUTO_FCLOSE FILE *log = fopen("/dev/kmsg", "re");
	AUTO_FREE char *line = NULL;
	size_t size = 0;

	if (!log || fcntl(fileno(log), F_SETFL, O_NONBLOCK) < 0 ||
	    setvbuf(log, buffer, _IOFBF, sizeof(buffer)))
		return;
	for (unsigned i = 0; i < BOOT_LINES && getline(&line, &size, log) > 0; i++) {
		char *message = strchr(line, ';');

		if (message && *line != ' ' && LOG_FAC(strtoul(line, NULL, 10)) == LOG_KERN) {
			message[strcspn(message, "\n")] = '\0';
			note_kernel_line(facts, message + 1);
		}
	}
}

int gather_gpus(const struct gather_options *options, struct facts *facts)
{
	AUTO_FREE struct gpu *gpus = NULL;
	const int count = pci_discover_gpus(&gpu_system_roots, &gpus);
	bool any_left_out = false;

	if (count < 0)
		return count;
	facts->gpus = calloc(count + 1, sizeof(*facts->gpus));
	if (!facts->gpus)
		return -ENOMEM;
	facts->gpu_count = count;
	for (int i = 0; i < count; i++) {
		facts->gpus[i].gpu = gpus[i];
		read_gpu(&facts->gpus[i], options->may_wake);
		any_left_out |= facts->gpus[i].kfd.is_left_out;
	}
	/* Distributions differ in which of the two a user may read, and either can have lost the boot. */
	if (any_left_out) {
		read_journal(facts);
		read_ring_buffer(facts);
	}
	return 0;
}
