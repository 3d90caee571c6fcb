#include "drm/gpu.h"

#include "drm/private.h"

#define PARTITION_PREFIX "amdgpu_xcp"
#define MOST_EXTRA_PARTITIONS 7

const struct gpu_roots gpu_system_roots = { .sysfs = "/sys", .proc = "/proc" };

struct gpu_list {
	struct gpu *items;
	size_t count;
};

/* Gives the last component of where the first link that matches points. */
static bool read_link_name(const char *directory, const char *pattern, char ret[GPU_NAME_SIZE])
{
	AUTO_GLOBFREE glob_t links = { 0 };
	char target[PATH_MAX] = "";

	if (attribute_glob(&links, "%s/%s", directory, pattern) < 0 || links.gl_pathc == 0 ||
	    readlink(links.gl_pathv[0], target, sizeof(target) - 1) < 0)
		return false;
	return snprintf(ret, GPU_NAME_SIZE, "%s", basename(target)) < GPU_NAME_SIZE;
}

bool gpu_describe(const char *path, struct gpu *ret)
{
	char text[GPU_NAME_SIZE];

	*ret = (struct gpu){ .card_minor = GPU_NO_NODE, .render_minor = GPU_NO_NODE };
	if (!FORMAT_INTO(ret->sysfs_path, "%s", path) || !FORMAT_INTO(ret->name, "%s", basename(path)))
		return false;

	/* virtio-gpu's nodes hang on the transport's device. */
	read_link_name(path, "{virtio*/,}driver", ret->driver);
	ret->is_pci = read_link_name(path, "subsystem", text) && strcmp(text, "pci") == 0;
	ret->is_boot_display = attribute_read(text, sizeof(text), "%s/boot_vga", path) == 0 && text[0] == '1';
	return true;
}

/* Of the device that a link names; NULL if that has just gone. The list has room. */
static struct gpu *find_or_add(struct gpu_list *list, const char *link)
{
	AUTO_FREE char *path = realpath(link, NULL);
	struct gpu *gpu = list->items;

	if (!path)
		return NULL;
	for (; gpu < list->items + list->count; gpu++)
		if (strcmp(gpu->sysfs_path, path) == 0)
			return gpu;
	if (!gpu_describe(path, gpu))
		return NULL;
	if (!*gpu->driver) /* as vgem has none */
		memcpy(gpu->driver, gpu->name, sizeof(gpu->driver));
	list->count++;
	return gpu;
}

static void add_node(struct gpu_list *list, const char *path)
{
	const char *card = after_prefix(basename(path), "card");
	const char *rest = card ?: after_prefix(basename(path), "renderD");
	char link[PATH_MAX];
	struct gpu *gpu;
	int64_t minor;

	/* Connectors, such as card0-DP-1, are in the same directory. */
	if (rest && (rest = attribute_parse_number(rest, &minor)) && !*rest && minor <= INT_MAX &&
	    FORMAT_INTO(link, "%s/device", path) && (gpu = find_or_add(list, link)))
		*(card ? &gpu->card_minor : &gpu->render_minor) = (int)minor;
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(((const struct gpu *)a)->name, ((const struct gpu *)b)->name);
}

/*
 * Each MI300 comes with seven platform devices, which hold the nodes of its further partitions whether or not
 * it is partitioned. They are made straight after it (amdgpu_xcp_dev_alloc), so their minors follow its own.
 */
static void fold_partitions(struct gpu_list *list)
{
	for (size_t i = list->count; i-- > 0;) {
		const struct gpu partition = list->items[i];
		struct gpu *owner = NULL;

		if (!after_prefix(partition.name, PARTITION_PREFIX))
			continue;
		list->items[i] = list->items[--list->count];
		for (struct gpu *gpu = list->items; gpu < list->items + list->count; gpu++)
			if (strcmp(gpu->driver, "amdgpu") == 0 &&
			    gpu->render_minor < partition.render_minor &&
			    partition.render_minor <= gpu->render_minor + MOST_EXTRA_PARTITIONS &&
			    (!owner || gpu->render_minor > owner->render_minor))
				owner = gpu;
		if (owner)
			owner->extra_render_nodes++;
	}
}

int gpu_discover(const struct gpu_roots *roots, struct gpu **ret)
{
	AUTO_GLOBFREE glob_t nodes = { 0 }, nvidia = { 0 };
	/* NVIDIA's driver makes DRM nodes only with nvidia-drm, which compute machines often leave out. */
	const int error = attribute_glob(&nodes, "%s/class/drm/*", roots->sysfs)
				  ?: attribute_glob(&nvidia, "%s/bus/pci/drivers/nvidia/*:*", roots->sysfs);
	struct gpu_list list = { error ? NULL
				       : calloc(nodes.gl_pathc + nvidia.gl_pathc + 1, sizeof(struct gpu)),
				 0 };

	if (!list.items)
		return error ?: -ENOMEM;
	for (size_t i = 0; i < nodes.gl_pathc; i++)
		add_node(&list, nodes.gl_pathv[i]);
	for (size_t i = 0; i < nvidia.gl_pathc; i++)
		find_or_add(&list, nvidia.gl_pathv[i]);
	fold_partitions(&list);
	qsort(list.items, list.count, sizeof(*list.items), compare_names);
	*ret = list.items;
	return (int)list.count;
}

bool gpu_has_minor(const struct gpu *gpu, int minor)
{
	return minor != GPU_NO_NODE &&
	       (minor == gpu->card_minor ||
		(minor >= gpu->render_minor && minor <= gpu->render_minor + gpu->extra_render_nodes));
}

bool gpu_is_awake(const struct gpu *gpu)
{
	char status[32];
	const int error = attribute_read(status, sizeof(status), "%s/power/runtime_status", gpu->sysfs_path);

	/* A kernel without power management has no such file. */
	if (error)
		return error == -ENOENT;
	return strcmp(status, "active") == 0 || strcmp(status, "unsupported") == 0;
}
