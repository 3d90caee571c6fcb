/* The GPUs, from sysfs. No device node is opened. */
#include "cli/doctor/gather.h"
#include "drm/timeouts.h"

#include <grp.h>
#include <sys/stat.h>
#include <systemd/sd-hwdb.h>

static void look_at_node(struct node_facts *node, const char *user)
{
	struct stat status;

	node->error = access(node->path, R_OK | W_OK) < 0 ? errno : 0;
	if (stat(node->path, &status) < 0)
		return;
	const struct group *group = getgrgid(status.st_gid);
	snprintf(node->group, sizeof(node->group), "%s", group ? group->gr_name : "");
	node->group_may_use = group && status.st_gid != 0 && status.st_mode & S_IWGRP;
	for (char **member = group ? group->gr_mem : NULL; member && *member; member++)
		node->user_is_listed |= strcmp(*member, user) == 0;
}

static void read_compute(struct gpu_facts *gpu, const struct gpu_compute *compute, const char *user)
{
	if (gpu->gpu.render_minor != GPU_NO_NODE && !compute->ignores_render_node) {
		snprintf(gpu->render_node.path, sizeof(gpu->render_node.path), "/dev/dri/renderD%d",
			 gpu->gpu.render_minor);
		look_at_node(&gpu->render_node, user);
	}
	if (compute->own_node) {
		snprintf(gpu->own_node.path, sizeof(gpu->own_node.path), "%s", compute->own_node);
		look_at_node(&gpu->own_node, user);
	}
	gpu->lacks_second_node = compute->second_node && access(compute->second_node, F_OK) < 0;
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

static void read_module(struct gpu_facts *gpu)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "/sys/module/%s/", driver_of(gpu));
	gpu->module_is_loaded = driver_of(gpu)[0] && access(path, F_OK) == 0;
	snprintf(path, sizeof(path), "/sys/module/%s/version", driver_of(gpu));

	AUTO_FCLOSE FILE *file = fopen(path, "re");
	if (file && fscanf(file, "%31s", gpu->module_version) != 1)
		gpu->module_version[0] = '\0';
}

static void read_gpu(struct gpu_facts *gpu, bool may_wake, const char *user)
{
	const struct gpu_compute *compute = gpu_compute_of(&gpu->gpu);

	gpu->is_asleep = !may_wake && !gpu_is_awake(&gpu->gpu);
	gpu->drives_display = gpu_drives_display(&gpu->gpu);
	gpu->missing_modeset_option = gpu_missing_modeset_option(&gpu->gpu);
	pci_read_path(&gpu_system_roots, &gpu->gpu, may_wake, &gpu->path);
	read_model(gpu);
	read_module(gpu);
	gpu->kfd = kfd_read_state(&gpu_system_roots, &gpu->gpu, chip_of(gpu));
	gpu->hang_parameters = gpu_read_hang_parameters(&gpu_system_roots, &gpu->gpu);
	for (enum gpu_timeout kind = 0; kind < GPU_TIMEOUT_COUNT; kind++)
		gpu->timeouts[kind] = read_timeouts(&gpu->gpu, kind);
	if (compute)
		read_compute(gpu, compute, user);
}

int gather_gpus(struct facts *facts)
{
	AUTO_FREE struct gpu *gpus = NULL;
	const int count = pci_discover_gpus(&gpu_system_roots, &gpus);

	if (count < 0)
		return count;
	facts->gpus = calloc(count + 1, sizeof(*facts->gpus));
	if (!facts->gpus)
		return -ENOMEM;
	facts->gpu_count = count;
	for (int i = 0; i < count; i++) {
		facts->gpus[i].gpu = gpus[i];
		read_gpu(&facts->gpus[i], facts->may_wake, facts->user);
		facts->is_wsl |= gpu_is_wsl(chip_of(&facts->gpus[i]));
	}
	facts->is_wsl |= access("/dev/dxg", F_OK) == 0;
	return 0;
}
