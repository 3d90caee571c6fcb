#include "tests/unit/fake_sysfs.h"

#include "drm/private.h"

#include <ftw.h>
#include <sys/stat.h>

struct gpu_roots fake_roots;
static char top[256], sysfs_root[300], proc_root[300];

int fake_sysfs_setup(void **state)
{
	(void)state;
	if (!FORMAT_INTO(top, "%s/gpunice-sysfs-XXXXXX", getenv("TMPDIR") ?: "/tmp") || !mkdtemp(top))
		return -1;
	snprintf(sysfs_root, sizeof(sysfs_root), "%s/sys", top);
	snprintf(proc_root, sizeof(proc_root), "%s/proc", top);
	fake_roots = (struct gpu_roots){ .sysfs = sysfs_root, .proc = proc_root };
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

int fake_sysfs_teardown(void **state)
{
	(void)state;
	return nftw(top, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

__attribute__((format(printf, 2, 0))) static void prepare_path(char path[PATH_MAX], const char *format,
							       va_list arguments)
{
	const int start = snprintf(path, PATH_MAX, "%s/", top);

	vsnprintf(path + start, PATH_MAX - start, format, arguments);
	for (char *slash = path + start; (slash = strchr(slash, '/')); *slash++ = '/') {
		*slash = '\0';
		assert_true(mkdir(path, 0700) == 0 || errno == EEXIST);
	}
}

void fake_file(const char *text, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, path_format);
	prepare_path(path, path_format, arguments);
	va_end(arguments);

	FILE *file = fopen(path, "we");
	assert_non_null(file);
	fprintf(file, "%s\n", text);
	assert_int_equal(fclose(file), 0);
}

void fake_link(const char *target, const char *path_format, ...)
{
	char path[PATH_MAX], full_target[PATH_MAX];
	va_list arguments;

	va_start(arguments, path_format);
	prepare_path(path, path_format, arguments);
	va_end(arguments);
	assert_true(FORMAT_INTO(full_target, "%s/%s", top, target));
	assert_int_equal(symlink(target[0] == '/' ? target : full_target, path), 0);
}

static void add_node(const char *device, const char *kind, int minor)
{
	char node[PATH_MAX];

	if (minor == GPU_NO_NODE)
		return;
	assert_true(FORMAT_INTO(node, "%s/drm/%s%d", device, kind, minor));
	fake_link(device, "%s/device", node);
	fake_link(node, "sys/class/drm/%s%d", kind, minor);
}

struct gpu fake_gpu(const char *bus, const char *name, const char *driver, int card_minor, int render_minor)
{
	AUTO_FREE struct gpu *gpus = NULL;
	char device[256], target[256];

	assert_true(FORMAT_INTO(device, "sys/devices/%s", name));
	assert_true(FORMAT_INTO(target, "sys/bus/%s", bus));
	fake_link(target, "%s/subsystem", device);
	if (driver) {
		assert_true(FORMAT_INTO(target, "sys/bus/%s/drivers/%s", bus, driver));
		fake_link(target, "%s/driver", device);
		fake_link(device, "%s/%s", target, name);
	}
	fake_file("active", "%s/power/runtime_status", device);
	add_node(device, "card", card_minor);
	add_node(device, "renderD", render_minor);

	for (int i = gpu_discover(&fake_roots, &gpus) - 1; i >= 0; i--)
		if (strcmp(gpus[i].name, name) == 0)
			return gpus[i];
	fail_msg("%s was not discovered", name);
	return (struct gpu){ 0 };
}

void fake_power_state(const struct gpu *gpu, const char *status)
{
	fake_file(status, "sys/devices/%s/power/runtime_status", gpu->name);
}
