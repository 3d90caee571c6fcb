#include "lib/policy/own_rules.h"

#include "lib/policy/ini_file.h"
#include "lib/policy/private.h"

#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>

/* The service matches each pattern against each of the user's programs, while other users wait. */
#define OWN_PATTERN_BYTES_MAX (8 << 10)

bool own_config_path(const char *name, char ret[PATH_MAX])
{
	if (user_config_path(getenv("XDG_CONFIG_HOME"), getenv("HOME"), name, ret))
		return true;

	const struct passwd *user = getpwuid(getuid());
	return user && user_config_path(NULL, user->pw_dir, name, ret);
}

static int read_text(struct own_rules_file *file)
{
	AUTO_CLOSE const int fd = open(file->path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	struct stat status;
	ssize_t length = 0;

	if (fd < 0 || fstat(fd, &status) < 0)
		return errno == ENOTDIR ? -ENOENT : -errno;
	if (!S_ISREG(status.st_mode))
		return -EBADFD;
	while (file->size <= OWN_RULES_MAX &&
	       (length = read(fd, file->text + file->size, sizeof(file->text) - file->size)) > 0)
		file->size += length;
	if (length < 0)
		return -errno;
	return file->size > OWN_RULES_MAX ? -EFBIG : 0;
}

void own_rules_read(struct own_rules_file *file)
{
	file->size = 0;
	file->error = read_text(file);
	if (file->error)
		file->size = 0;
}

int own_rules_parse(const struct own_rules_file *file, struct policy **ret, struct policy_error *error)
{
	struct ini_file place = { .path = file->path, .line = 1, .error = error };

	if (file->error == -EFBIG)
		return ini_file_refuse(&place, "the file is larger than %d KiB", OWN_RULES_MAX >> 10);
	if (file->error == -EBADFD)
		return ini_file_refuse(&place, "this is not a regular file");
	if (file->error < 0 && file->error != -ENOENT)
		return ini_file_fail(&place, file->error);

	AUTO_FCLOSE FILE *stream = fmemopen((void *)file->text, file->size, "r");
	struct policy *policy = stream ? policy_new() : NULL;
	if (!policy)
		return ini_file_fail(&place, -ENOMEM);
	policy->pattern_bytes_max = OWN_PATTERN_BYTES_MAX;

	const int result = policy_parse(policy, stream, file->path, ORIGIN_USER, error);
	if (result < 0)
		policy_free(policy);
	else
		*ret = policy;
	return result;
}
