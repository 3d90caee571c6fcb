#include "lib/policy/condition.h"

#include <ctype.h>
#include <fnmatch.h>

#define WILDCARDS "*?["
#define DIGITS "0123456789"
#define DELETED_MARK " (deleted)"

static bool glob_matches(const char *pattern, const char *text)
{
	return text && fnmatch(pattern, text, 0) == 0;
}

static bool is_number(const char *text)
{
	return *text && text[strspn(text, DIGITS)] == '\0';
}

static const char *normalize_executable(struct pattern *pattern)
{
	const char *text =
		pattern->text + (pattern->text[1] && is_exclusion(CONDITION_EXECUTABLE, pattern->text));

	if (*text == '-')
		return "looks like an argument; match those with CommandLine=";
	if (strchr(text, '/') && *text != '/' && *text != '*')
		return "is neither a name nor a path from /; put a path with spaces in quotes";
	if (text[strlen(text) - 1] == '/')
		return "is a directory; add * for the programs in it";
	return NULL;
}

static bool executable_is_identity(const char *pattern)
{
	return *pattern == '/' && !strpbrk(pattern, WILDCARDS);
}

static bool begins_with_word(const char *text, const char *word)
{
	return strncmp(text, word, strlen(word)) == 0 && strchr(" ", text[strlen(word)]);
}

/* The part of a path below the first `length` bytes of a directory, or NULL. */
static const char *below(const char *path, const char *directory, size_t length)
{
	while (length > 0 && directory[length - 1] == '/')
		length--;
	return strncmp(path, directory, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

/* A link that cannot be followed, as a Python environment's in a home, still shows in the first argument. */
static bool was_started_as(const char *pattern, const struct process_facts *facts)
{
	const char *line = facts->command_line, *search = facts->search_path ?: "";
	char word[PATH_MAX];

	if (!line || !FORMAT_INTO(word, "%.*s", (int)strcspn(line, " "), line))
		return false;
	if (!strchr(pattern, '/'))
		return glob_matches(pattern, basename(word));
	if (*line == '/')
		return begins_with_word(line, pattern) || glob_matches(pattern, word);

	/* Activating an environment puts it first in $PATH. */
	const char *directory = strchr(word, '/') ? facts->directory ?: "" : search;
	const char *rest = below(pattern, directory, strcspn(directory, directory == search ? ":" : ""));
	return *directory && rest && begins_with_word(line + (strncmp(line, "./", 2) == 0 ? 2 : 0), rest);
}

static enum evidence match_executable(const char *pattern, const struct process_facts *facts)
{
	char path[PATH_MAX + sizeof(DELETED_MARK)];

	if (!facts->executable || !FORMAT_INTO(path, "%s", facts->executable))
		return EVIDENCE_NONE;
	/* The kernel adds this once an upgrade has replaced the file of a running program. */
	char *mark = path + MAX(strlen(path), strlen(DELETED_MARK)) - strlen(DELETED_MARK);
	if (strcmp(mark, DELETED_MARK) == 0)
		*mark = '\0';

	if (!glob_matches(pattern, strchr(pattern, '/') ? path : basename(path)))
		return was_started_as(pattern, facts) ? EVIDENCE_WEAK : EVIDENCE_NONE;
	return facts->executable_is_trusted && executable_is_identity(pattern) ? EVIDENCE_STRONG
									       : EVIDENCE_WEAK;
}

static enum evidence match_command_line(const char *pattern, const struct process_facts *facts)
{
	char anywhere[sizeof(struct pattern) + 2];
	AUTO_FREE char *words = NULL;

	/* With a blank at each end, a pattern can ask for a whole argument. */
	if (!facts->command_line || asprintf(&words, " %s ", facts->command_line) < 0)
		return EVIDENCE_NONE;
	snprintf(anywhere, sizeof(anywhere), "*%s*", pattern);
	return glob_matches(anywhere, words) ? EVIDENCE_WEAK : EVIDENCE_NONE;
}

static const char *normalize_user(struct pattern *pattern)
{
	if (strpbrk(pattern->text, WILDCARDS "/:"))
		return "is not a user's name or number";
	if (is_number(pattern->text) && strtoull(pattern->text, NULL, 10) >= (uid_t)-1)
		return "is too large for a user's number";
	return NULL;
}

static bool user_is_identity(const char *pattern)
{
	(void)pattern;
	return true;
}

static enum evidence match_user(const char *pattern, const struct process_facts *facts)
{
	const bool matches = is_number(pattern) ? strtoull(pattern, NULL, 10) == facts->uid
						: facts->user && strcmp(pattern, facts->user) == 0;

	if (!matches)
		return EVIDENCE_NONE;
	return facts->runs_set_user_id ? EVIDENCE_WEAK : EVIDENCE_STRONG;
}

static const char *normalize_unit(struct pattern *pattern)
{
	const char *dot = strrchr(pattern->text, '.') ?: "";
	char *end = pattern->text + strlen(pattern->text);

	if (strchr(pattern->text, '/'))
		return "is not a unit's name; write it like boinc-client.service";
	if (strcmp(dot, ".slice") == 0 || strcmp(dot, ".target") == 0 || strcmp(dot, ".timer") == 0)
		return "has no processes of its own; name a service or a scope";
	/* As systemctl does. */
	if (strcmp(dot, ".service") != 0 && strcmp(dot, ".scope") != 0 && end[-1] != '*')
		memcpy(end, ".service", sizeof(".service"));
	return NULL;
}

static bool unit_is_identity(const char *pattern)
{
	return strcspn(pattern, WILDCARDS) > 0;
}

/* Unit names hold escapes like \x2d, so a backslash stands for itself. */
static enum evidence match_unit(const char *pattern, const struct process_facts *facts)
{
	if (facts->unit && fnmatch(pattern, facts->unit, FNM_NOESCAPE) == 0)
		return unit_is_identity(pattern) ? EVIDENCE_STRONG : EVIDENCE_WEAK;
	return facts->user_unit && fnmatch(pattern, facts->user_unit, FNM_NOESCAPE) == 0 ? EVIDENCE_WEAK
											 : EVIDENCE_NONE;
}

static const char *normalize_device(struct pattern *pattern)
{
	char *text = pattern->text;

	for (char *at = text; *at; at++)
		*at = (char)tolower((unsigned char)*at);
	if (is_number(text) || strchr(text, '/') || glob_matches("card[0-9]*", text) ||
	    glob_matches("renderd[0-9]*", text))
		return "may be another GPU after a reboot; use a PCI address like 0000:03:00.0, or a driver";
	/* lspci leaves out a domain of 0, and nvidia-smi gives it eight digits. */
	if (glob_matches("??:??.?", text)) {
		memmove(text + strlen("0000:"), text, strlen(text) + 1);
		memcpy(text, "0000:", strlen("0000:")); /* NOLINT(bugprone-not-null-terminated-result) */
	} else if (glob_matches("0000????:??:??.?", text)) {
		memmove(text, text + strlen("0000"), strlen(text + strlen("0000")) + 1);
	}
	if (strchr(text, ':') && !strpbrk(text, WILDCARDS) && !glob_matches("????*:??:??.[0-7]", text))
		return "is not a PCI address; write it like 0000:03:00.0";
	return NULL;
}

static enum evidence match_device(const char *pattern, const struct process_facts *facts)
{
	for (size_t i = 0; i < facts->gpu_count; i++)
		if (fnmatch(pattern, facts->gpus[i].name, FNM_CASEFOLD) == 0 ||
		    fnmatch(pattern, facts->gpus[i].driver, FNM_CASEFOLD) == 0)
			return EVIDENCE_WEAK;
	return EVIDENCE_NONE;
}

const struct condition_info condition_table[CONDITION_COUNT] = {
	[CONDITION_EXECUTABLE] = { "Executable", true, normalize_executable, match_executable,
				   executable_is_identity },
	[CONDITION_COMMAND_LINE] = { "CommandLine", false, NULL, match_command_line, NULL },
	[CONDITION_USER] = { "User", true, normalize_user, match_user, user_is_identity },
	[CONDITION_UNIT] = { "Unit", true, normalize_unit, match_unit, unit_is_identity },
	[CONDITION_DEVICE] = { "Device", true, normalize_device, match_device, NULL },
};
