/* The kernel names a running program by its real path, and people name it by a symbolic link. */
#include "lib/policy/private.h"

#include <sys/stat.h>

#define GLOB_CHARACTERS "*?[\\"
#define LINKS_MAX 40 /* as in the kernel */

static bool is_of(const struct stat *status, uid_t trusted)
{
	return status->st_uid == 0 || status->st_uid == trusted;
}

static bool others_may_replace(const char *directory, const char *path, uid_t trusted)
{
	struct stat parent, entry;

	if (stat(*directory ? directory : "/", &parent) < 0 || !is_of(&parent, trusted))
		return true;
	if (!(parent.st_mode & (S_IWGRP | S_IWOTH)))
		return false;
	return !(parent.st_mode & S_ISVTX) || lstat(path, &entry) < 0 || !is_of(&entry, trusted);
}

/*
 * As realpath(), up to the first name that a user other than root and the trusted one could replace. A link
 * there could lead a rule to anyone's program.
 */
static bool follow(const char *path, uid_t trusted, char ret[PATH_MAX])
{
	char rest[PATH_MAX], entry[PATH_MAX], target[PATH_MAX];
	bool may_follow = true;
	unsigned links = 0;

	*ret = '\0';
	if (!FORMAT_INTO(rest, "%s", path))
		return false;
	for (char *next = rest, *name; (name = strsep(&next, "/"));) {
		if (may_follow && strcmp(name, "..") == 0) {
			*(strrchr(ret, '/') ?: ret) = '\0';
			continue;
		}
		if (!*name || strcmp(name, ".") == 0)
			continue;
		if (!FORMAT_INTO(entry, "%s/%s", ret, name))
			return false;
		may_follow = may_follow && !others_may_replace(ret, entry, trusted);

		const ssize_t length = may_follow ? readlink(entry, target, sizeof(target)) : -1;
		if (length < 0) {
			memcpy(ret, entry, strlen(entry) + 1);
			continue;
		}
		if (++links > LINKS_MAX || !FORMAT_INTO(entry, "%.*s/%s", (int)length, target, next ?: ""))
			return false;
		next = memcpy(rest, entry, strlen(entry) + 1);
		if (*rest == '/')
			*ret = '\0';
	}
	return true;
}

static void add_target(struct policy *policy, struct rule *rule, const char *typed)
{
	const bool excludes = is_exclusion(CONDITION_EXECUTABLE, typed);
	const char *pattern = typed + excludes;
	const char *wildcard = strpbrk(pattern, GLOB_CHARACTERS);
	const char *tail = wildcard ? memrchr(pattern, '/', wildcard - pattern) : strchr(pattern, '\0');
	char path[PATH_MAX], real[PATH_MAX], target[2 * PATH_MAX + PATTERN_MAX + 2] = "!";
	char *end = target + excludes;

	if (*pattern != '/' || !FORMAT_INTO(path, "%.*s", (int)(tail - pattern), pattern) ||
	    !follow(path, geteuid(), real) || strcmp(path, real) == 0)
		return;
	for (const char *character = real; *character; *end++ = *character++)
		if (strchr(GLOB_CHARACTERS, *character))
			*end++ = '\\';
	memcpy(end, tail, strlen(tail) + 1);
	policy_add_pattern(policy, &rule->link_targets, target);
}

void policy_follow_links(struct policy *policy)
{
	for (struct rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++) {
		const struct pattern_list *list = &rule->conditions[CONDITION_EXECUTABLE];

		policy_clear_patterns(policy, &rule->link_targets);
		for (size_t i = 0; i < list->count; i++)
			add_target(policy, rule, list->patterns[i]);
	}
}

static bool is_script(const char *path)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");

	return file && getc(file) == '#' && getc(file) == '!';
}

/* A file that is not there may yet be installed, or be in a container. */
static const char *find_obstacle(const char *path)
{
	AUTO_FREE char *real = realpath(path, NULL);
	char followed[PATH_MAX];
	struct stat status;

	if (!real || stat(real, &status) < 0)
		return lstat(path, &status) == 0 ? "can never match: it is a symbolic link that leads nowhere"
						 : NULL;
	if (S_ISDIR(status.st_mode))
		return "can never match: it is a directory; add /* for the programs in it";
	if (!S_ISREG(status.st_mode) || !(status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
		return "can never match: it is not an executable file";
	if (is_script(real))
		return "can never match, except under gpunice run: it is a script; use CommandLine=, or name the "
		       "program that it starts";
	if (strcmp(real, "/usr/bin/snap") == 0 && strcmp(path, real) != 0)
		return "can never match: it only starts a snap; use /snap/NAME/*";
	if (!follow(path, 0, followed) || strcmp(followed, real) != 0)
		return "leads through a symbolic link that a user can change, so it matches only programs that "
		       "are started by this path, and never earns Priority=high";
	return NULL;
}

void policy_find_obstacles(const struct policy *policy, policy_obstacle_callback callback)
{
	for (const struct rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++) {
		const struct pattern_list *list = &rule->conditions[CONDITION_EXECUTABLE];
		size_t exclusions = 0;

		for (size_t i = 0; i < list->count; i++) {
			const char *pattern = list->patterns[i];
			const char *obstacle = *pattern == '/' ? find_obstacle(pattern) : NULL;

			if (is_exclusion(CONDITION_EXECUTABLE, pattern) && ++exclusions == list->count)
				obstacle =
					"can never match: it only leaves a program out; add * for all others";
			if (obstacle)
				callback(rule->name, pattern, obstacle);
		}
	}
}
