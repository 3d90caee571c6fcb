#include "drm/timeouts.h"

#include "drm/private.h"

static const struct gpu_timeout_file *find_file(const struct gpu *gpu, enum gpu_timeout kind)
{
	const struct gpu_timeout_file *files = gpu_backend_of(gpu)->timeouts;

	return (unsigned)kind < GPU_TIMEOUT_COUNT && files[kind].name ? &files[kind] : NULL;
}

static int read_engine(const struct gpu *gpu, const struct gpu_timeout_file *file, const char *path,
		       struct gpu_timeout_value *ret)
{
	const char *engine = path + strlen(gpu->sysfs_path) + 1;
	const int error = attribute_read_number(path, file->unit_us, &ret->value_us);

	if (error || ret->value_us < 0)
		return error ?: -EBADMSG;
	return FORMAT_INTO(ret->engine, "%.*s", (int)(strrchr(path, '/') - engine), engine) ? 0
											    : -ENAMETOOLONG;
}

static int write_engine(const struct gpu *gpu, const struct gpu_timeout_file *file, const char *engine,
			int64_t value_us)
{
	char path[PATH_MAX], text[32];

	/* Rounding down could give 0, which turns the timeout off. */
	snprintf(text, sizeof(text), "%" PRId64 "\n",
		 value_us / file->unit_us + (value_us % file->unit_us > 0));
	snprintf(path, sizeof(path), "%s/%s", engine, file->name);
	return attribute_write(gpu->sysfs_path, path, text);
}

int gpu_timeouts_read(const struct gpu *gpu, enum gpu_timeout kind, struct gpu_timeouts *ret)
{
	const struct gpu_timeout_file *file = find_file(gpu, kind);
	AUTO_GLOBFREE glob_t paths = { 0 };

	*ret = (struct gpu_timeouts){ .kind = kind };
	if (!file)
		return -EOPNOTSUPP;
	/* On xe, reading these wakes the GPU. */
	if (!gpu_is_awake(gpu))
		return -EAGAIN;

	int error = attribute_glob(&paths, "%s/%s/%s", gpu->sysfs_path,
				   gpu_backend_of(gpu)->engine_directories, file->name);
	if (error)
		return error;
	/* i915 leaves out the files for what an engine cannot do. */
	if (paths.gl_pathc == 0)
		return -EOPNOTSUPP;
	if (paths.gl_pathc > GPU_TIMEOUT_ENGINES)
		return -E2BIG;
	for (size_t i = 0; !error && i < paths.gl_pathc; i++)
		error = read_engine(gpu, file, paths.gl_pathv[i], &ret->values[i]);
	if (!error)
		ret->count = paths.gl_pathc;
	return error;
}

int gpu_timeouts_write(const struct gpu *gpu, enum gpu_timeout kind, int64_t value_us,
		       struct gpu_timeouts *ret_old)
{
	int error = gpu_timeouts_read(gpu, kind, ret_old);

	if (!error && value_us < 0)
		error = -EINVAL;
	for (size_t i = 0; !error && i < ret_old->count; i++) {
		error = write_engine(gpu, find_file(gpu, kind), ret_old->values[i].engine, value_us);
		if (error) {
			ret_old->count = i;
			gpu_timeouts_restore(gpu, ret_old);
		}
	}
	if (error)
		ret_old->count = 0;
	return error;
}

int gpu_timeouts_restore(const struct gpu *gpu, const struct gpu_timeouts *old)
{
	const struct gpu_timeout_file *file = find_file(gpu, old->kind);
	int first_error = 0;

	if (!file)
		return -EOPNOTSUPP;
	if (old->count > GPU_TIMEOUT_ENGINES)
		return -EINVAL;
	for (size_t i = 0; i < old->count; i++) {
		const int error = write_engine(gpu, file, old->values[i].engine, old->values[i].value_us);

		first_error = first_error ?: error;
	}
	return first_error;
}
