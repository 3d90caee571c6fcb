/* Which files make up the policy, and in what order. */
#include "lib/policy/ini_file.h"
#include "lib/policy/private.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>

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

static int is_drop_in(const struct dirent *entry)
{
	return fnmatch("*.conf", entry->d_name, FNM_PERIOD) == 0;
}

/* alphasort() would depend on the locale. */
static int compare_names(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

/* The shipped file, gpunice.conf, and then the drop-ins. */
#define FIXED_FILES 2

struct files {
	const struct policy_paths *paths;
	struct dirent **drop_ins;
	size_t count;
	bool *is_refused;
};

static int add_numbered_file(struct policy *policy, const struct files *files, size_t number,
			     struct policy_error *error)
{
	const char *directory = files->paths->directory;
	char path[PATH_MAX];

	if (number == 0)
		return add_optional_file(policy, files->paths->shipped_file, ORIGIN_SHIPPED, error);
	if (number == 1 ? !FORMAT_INTO(path, "%s/gpunice.conf", directory)
			: !FORMAT_INTO(path, "%s/conf.d/%s", directory,
				       files->drop_ins[number - FIXED_FILES]->d_name))
		return fail(directory, -ENAMETOOLONG, error);
	return add_optional_file(policy, path, ORIGIN_ADMINISTRATOR, error);
}

static int list_drop_ins(struct files *files, struct policy_error *error)
{
	char directory[PATH_MAX];

	if (!FORMAT_INTO(directory, "%s/conf.d", files->paths->directory))
		return fail(files->paths->directory, -ENAMETOOLONG, error);
	const int count = scandir(directory, &files->drop_ins, is_drop_in, compare_names);
	if (count < 0)
		return errno == ENOENT ? 0 : fail(directory, -errno, error);
	files->count += count;
	return 0;
}

/* Stops at the first file that fails, and marks it. */
static int add_files(struct policy *policy, const struct files *files, struct policy_error *error)
{
	for (size_t i = 0; i < files->count; i++) {
		const int result = files->is_refused[i] ? 0 : add_numbered_file(policy, files, i, error);

		if (result < 0) {
			files->is_refused[i] = true;
			return result;
		}
	}
	return 0;
}

int policy_load(const struct policy_paths *paths, struct policy **ret, struct policy_error *error)
{
	struct files files = { .paths = paths, .count = FIXED_FILES };
	int first_failure = list_drop_ins(&files, error);
	struct policy_error later_error;
	struct policy *policy = NULL;

	/* Half a file could widen a rule, so a failure starts all over without that file. */
	files.is_refused = calloc(files.count, sizeof(*files.is_refused));
	while (files.is_refused && (policy = policy_new())) {
		policy->is_flawed = first_failure < 0;

		const int result = add_files(policy, &files, first_failure ? &later_error : error);
		if (result == 0)
			break;
		first_failure = first_failure ?: result;
		policy_free(policy);
	}
	for (size_t i = FIXED_FILES; i < files.count; i++)
		free(files.drop_ins[i - FIXED_FILES]);
	free(files.drop_ins);
	free(files.is_refused);
	if (!policy)
		return fail(paths->directory, -ENOMEM, error);
	if (first_failure)
		policy_mark_flawed(policy);
	policy_follow_links(policy);
	*ret = policy;
	return first_failure;
}

int policy_load_file(const char *path, struct policy **ret, struct policy_error *error)
{
	struct policy *policy = policy_new();
	const int result =
		policy ? add_file(policy, path, 0, ORIGIN_ADMINISTRATOR, error) : fail(path, -ENOMEM, error);

	if (result < 0) {
		policy_free(policy);
		return result;
	}
	policy_follow_links(policy);
	*ret = policy;
	return 0;
}
