/* Which files make up the policy, and in what order. */
#include "service/policy/ini_file.h"
#include "service/policy/private.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>

struct policy_paths policy_default_paths(void)
{
	return (struct policy_paths){
		.shipped_file = secure_getenv("GPUNICE_DEFAULTS") ?: LAYER_DIRECTORY "/defaults.conf",
		.directory = secure_getenv("GPUNICE_CONFIG_DIRECTORY") ?: "/etc/gpunice",
	};
}

static int fail(const char *path, int result, struct policy_error *error)
{
	return ini_file_fail(&(struct ini_file){ .path = path, .error = error }, result);
}

static int add_file(struct policy *policy, const char *path, int flags, enum origin_kind kind,
		    struct policy_error *error)
{
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY | flags);

	if (fd < 0)
		return fail(path, -errno, error);
	AUTO_FCLOSE FILE *stream = fdopen(fd, "r");
	if (!stream) {
		close(fd);
		return fail(path, -ENOMEM, error);
	}
	return policy_parse(policy, stream, path, kind, error);
}

/* Without blocking, so that a stray pipe cannot stop the service. */
static int add_optional_file(struct policy *policy, const char *path, enum origin_kind kind,
			     struct policy_error *error)
{
	const int result = add_file(policy, path, O_NONBLOCK, kind, error);

	return result == -ENOENT ? 0 : result;
}

static int add_file_in(struct policy *policy, const char *directory, const char *name,
		       struct policy_error *error)
{
	char path[PATH_MAX];

	if (!FORMAT_INTO(path, "%s/%s", directory, name))
		return fail(directory, -ENAMETOOLONG, error);
	return add_optional_file(policy, path, ORIGIN_ADMINISTRATOR, error);
}

static int is_drop_in(const struct dirent *entry)
{
	return fnmatch("*.conf", entry->d_name, FNM_PERIOD) == 0;
}

/* alphasort() would depend on the locale. */
static int compare_names(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static int add_drop_ins(struct policy *policy, const char *parent, struct policy_error *error)
{
	AUTO_FREE struct dirent **entries = NULL;
	char directory[PATH_MAX];
	int result = 0;

	if (!FORMAT_INTO(directory, "%s/conf.d", parent))
		return fail(parent, -ENAMETOOLONG, error);
	const int count = scandir(directory, &entries, is_drop_in, compare_names);
	if (count < 0)
		return errno == ENOENT ? 0 : fail(directory, -errno, error);
	for (int i = 0; i < count; i++) {
		if (result == 0)
			result = add_file_in(policy, directory, entries[i]->d_name, error);
		free(entries[i]);
	}
	return result;
}

static int hand_over(struct policy *policy, int result, struct policy **ret)
{
	if (result < 0)
		policy_free(policy);
	else
		*ret = policy;
	return result;
}

int policy_load(const struct policy_paths *paths, struct policy **ret, struct policy_error *error)
{
	struct policy *policy = policy_new();

	if (!policy)
		return fail(paths->directory, -ENOMEM, error);
	int result = add_optional_file(policy, paths->shipped_file, ORIGIN_SHIPPED, error);
	if (result == 0)
		result = add_file_in(policy, paths->directory, "gpunice.conf", error);
	if (result == 0)
		result = add_drop_ins(policy, paths->directory, error);
	return hand_over(policy, result, ret);
}

int policy_load_file(const char *path, struct policy **ret, struct policy_error *error)
{
	struct policy *policy = policy_new();

	if (!policy)
		return fail(path, -ENOMEM, error);
	return hand_over(policy, add_file(policy, path, 0, ORIGIN_ADMINISTRATOR, error), ret);
}
