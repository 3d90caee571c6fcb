/* The sections and keys of a file. */
#include "lib/policy/ini_file.h"
#include "lib/policy/nearest.h"
#include "lib/policy/private.h"

#include <ctype.h>
#include <fnmatch.h>

#define BLANKS " \t"
#define RULE_SECTION "Rule"
#define COMMAND_MAX 4096
#define KEYS_MAX (CONDITION_COUNT + SETTING_COUNT + GLOBAL_COUNT)

/* Where this file speaks of a rule, for the checks at its end. 0: nowhere. */
struct rule_lines {
	unsigned header, priority;
	unsigned idle_resets[CONDITION_COUNT]; /* an empty value that had no pattern to remove */
};

struct parser {
	struct ini_file file;
	struct policy *policy;
	enum origin_kind kind;
	const char *section; /* as the tables spell it; NULL before the first */
	int rule;	     /* an index, in RULE_SECTION */
	struct rule_lines lines[RULES_MAX];
};

/* The end of a long path says more than its start. */
static struct origin current_origin(const struct parser *parser)
{
	const size_t room = ORIGIN_TEXT_SIZE - sizeof("...:4294967295");
	const char *path = parser->file.path;
	const size_t excess = MAX(strlen(path), room) - room;
	struct origin origin = { .kind = parser->kind };

	snprintf(origin.text, sizeof(origin.text), "%s%.*s:%u", excess ? "..." : "", (int)room, path + excess,
		 parser->file.line);
	return origin;
}

char *rule_normalize_name(char *name)
{
	char *out = name = ini_unquote(name);

	for (const char *in = name + strspn(name, BLANKS); *in; in++)
		if (!isblank((unsigned char)*in))
			*out++ = (char)tolower((unsigned char)*in);
		else if (in[1] && !isblank((unsigned char)in[1]))
			*out++ = ' ';
	*out = '\0';
	return name;
}

static int open_rule(struct parser *parser, char *name)
{
	name = rule_normalize_name(name);
	if (!*name)
		return ini_file_refuse(&parser->file, "the rule has no name; write it like [Rule blender]");
	if (strlen(name) > RULE_NAME_MAX)
		return ini_file_refuse(&parser->file, "the rule's name is longer than %d bytes",
				       RULE_NAME_MAX);
	if (ini_is_quote(*name))
		return ini_file_refuse(&parser->file, "the rule's name has a stray quote; it needs none");

	const int rule = policy_open_rule(parser->policy, name);
	if (rule == -E2BIG)
		return ini_file_refuse(&parser->file, "there are more than %d rules", RULES_MAX);
	if (rule < 0)
		return ini_file_fail(&parser->file, rule);
	parser->section = RULE_SECTION;
	parser->rule = rule;
	parser->lines[rule].header = parser->file.line;
	return 0;
}

static int take_section(struct ini_file *file, char *header)
{
	struct parser *parser = file->context;
	const char *sections[GLOBAL_COUNT + 1] = { RULE_SECTION };
	char *name = header + strcspn(header, BLANKS);

	if (*name)
		*name++ = '\0';
	name += strspn(name, BLANKS);
	if (strcasecmp(header, RULE_SECTION) == 0)
		return open_rule(parser, name);
	if (parser->kind == ORIGIN_USER)
		return ini_file_refuse(file, "your own file takes only [Rule NAME], not [%.60s]", header);
	for (size_t i = 0; i < GLOBAL_COUNT; i++) {
		sections[i + 1] = global_table[i].section;
		if (strcasecmp(header, global_table[i].section) == 0) {
			parser->section = global_table[i].section;
			return *name ? ini_file_refuse(file, "[%s] takes no name", parser->section) : 0;
		}
	}
	const char *nearest = nearest_word(header, sections, ARRAY_SIZE(sections));
	if (!nearest)
		return ini_file_refuse(file, "[%.60s] is not a section; see man gpunice.conf", header);
	return ini_file_refuse(file, "[%.60s] is not a section; the nearest is [%s%s]", header, nearest,
			       nearest == sections[0] ? " NAME" : "");
}

/* Only in a path is a space more likely to be meant as one. */
static bool looks_like_list(const char *text)
{
	return strpbrk(text, BLANKS) && (!strchr(text, '/') || strstr(text, " /") || strstr(text, " */"));
}

static int add_pattern(struct parser *parser, enum condition condition, char *word)
{
	const struct condition_info *info = &condition_table[condition];
	const char *text = ini_unquote(word), *cause = NULL;
	const bool is_quoted = text != word;
	struct pattern pattern;

	snprintf(pattern.text, sizeof(pattern.text), "%.*s", PATTERN_MAX, text);
	if (!*text)
		cause = "is empty";
	else if (!is_quoted && strpbrk(text, "\"'"))
		cause = "has a quote inside; quotes go around the whole pattern";
	else if (!is_quoted && info->is_list && strpbrk(text, ",;#"))
		cause = "has a comma, ; or # inside; put spaces between patterns, or this one in quotes";
	else if (info->is_list && looks_like_list(text))
		cause = "may be one pattern or several; leave out the quotes, and write ? for a real space";
	else if (text[strlen(text) - 1] == '\\')
		cause = "ends in a backslash";
	else if (info->normalize)
		cause = info->normalize(&pattern);
	if (cause)
		return ini_file_refuse(&parser->file, "%s= '%.100s' %s", info->key, text, cause);
	if (MAX(strlen(text), strlen(pattern.text)) > PATTERN_MAX)
		return ini_file_refuse(&parser->file, "a pattern is longer than %d bytes", PATTERN_MAX);

	struct pattern_list *list = &parser->policy->rules[parser->rule].conditions[condition];
	const int result = policy_add_pattern(parser->policy, list, pattern.text);
	if (result == -E2BIG)
		return ini_file_refuse(&parser->file, "all patterns together exceed %zu KiB",
				       parser->policy->pattern_bytes_max >> 10);
	return result < 0 ? ini_file_fail(&parser->file, result) : 0;
}

/* Cuts off the first word of a list, with its quotes. */
static char *take_word(char **list)
{
	char *word = *list;
	char *end = (ini_is_quote(*word) ? strchr(word + 1, *word) : NULL) ?: word;

	end += strcspn(end, BLANKS);
	*list = end + strspn(end, BLANKS);
	*end = '\0';
	return word;
}

bool looks_like_script(const char *name)
{
	return fnmatch("*.@(py|sh|pl|rb|jl|js|jar)", name, FNM_EXTMATCH) == 0;
}

static int take_condition(struct parser *parser, enum condition condition, const struct ini_entry *entry)
{
	const struct condition_info *info = &condition_table[condition];
	struct pattern_list *list = &parser->policy->rules[parser->rule].conditions[condition];
	unsigned *idle_reset = &parser->lines[parser->rule].idle_resets[condition];
	char *rest = entry->value;

	*idle_reset = !*rest && list->count == 0 ? parser->file.line : 0;
	if (!*rest) {
		policy_clear_patterns(parser->policy, list);
		return 0;
	}
	if (!info->is_list && entry->had_comment && !ini_is_quote(*rest))
		return ini_file_refuse(
			&parser->file,
			"the # or ; may be a comment or part of %s=; put the pattern in quotes", info->key);
	if (!info->is_list)
		return add_pattern(parser, condition, rest);

	while (*rest) {
		char *word = take_word(&rest);

		/* As a list, "python3 train.py" would quietly match every Python program. */
		if (condition == CONDITION_EXECUTABLE && word != entry->value && looks_like_script(word))
			return ini_file_refuse(
				&parser->file,
				"%s= '%.100s' is a script; match it with CommandLine=", info->key, word);
		const int result = add_pattern(parser, condition, word);
		if (result < 0)
			return result;
	}
	return 0;
}

/* An empty value takes back an earlier one, as in systemd. */
static int take_value(struct parser *parser, const struct setting_info *info, char *text, int64_t *value,
		      struct origin *origin)
{
	char cause[SETTING_CAUSE_SIZE];

	if (!*text) {
		*value = info->default_value;
		*origin = (struct origin){ 0 };
		return 0;
	}
	text = ini_unquote(text);
	if (!setting_info_parse(info, text, value, cause))
		return ini_file_refuse(&parser->file, "%s= '%.100s' %s", info->key, text, cause);
	*origin = current_origin(parser);
	return 0;
}

/* A shell reads it, so its quotes stay. */
static int take_command(struct parser *parser, const struct ini_entry *entry, struct global_value *global)
{
	if (entry->had_comment)
		return ini_file_refuse(&parser->file,
				       "the # or ; may be a comment or part of %s=; put it in quotes, or the "
				       "comment on a line of its own",
				       global->key);
	if (strlen(entry->value) > COMMAND_MAX)
		return ini_file_refuse(&parser->file, "%s= is longer than %d bytes; put it in a script",
				       global->key, COMMAND_MAX);
	free(global->text);
	global->text = *entry->value ? strdup(entry->value) : NULL;
	global->origin = global->text ? current_origin(parser) : (struct origin){ 0 };
	return *entry->value && !global->text ? ini_file_fail(&parser->file, -ENOMEM) : 0;
}

static int take_setting(struct parser *parser, enum setting setting, char *text)
{
	struct rule *rule = &parser->policy->rules[parser->rule];

	if (setting == SETTING_PRIORITY)
		parser->lines[parser->rule].priority = parser->file.line;
	rule->ranks[setting] = *text ? ++parser->policy->last_rank : 0;
	return take_value(parser, &setting_table[setting], text, &rule->settings.values[setting],
			  &rule->settings.origins[setting]);
}

static int refuse_key(struct parser *parser, const char *key)
{
	const char *keys[KEYS_MAX], *sections[KEYS_MAX];
	size_t count = 0, own_count = 0;

	for (enum condition i = 0; i < CONDITION_COUNT; i++, count++)
		keys[count] = condition_table[i].key, sections[count] = RULE_SECTION;
	for (enum setting i = 0; i < SETTING_COUNT; i++, count++)
		keys[count] = setting_table[i].key, sections[count] = RULE_SECTION;
	for (size_t i = 0; i < GLOBAL_COUNT; i++, count++)
		keys[count] = global_table[i].setting.key, sections[count] = global_table[i].section;

	for (size_t i = 0; i < count; i++) {
		if (strcasecmp(key, keys[i]) == 0)
			return ini_file_refuse(&parser->file, "%s= belongs in a [%s] section", keys[i],
					       sections[i]);
		if (parser->section && strcmp(sections[i], parser->section) == 0)
			keys[own_count++] = keys[i];
	}
	if (own_count == 0)
		return ini_file_refuse(&parser->file, "'%.60s' stands before the first section", key);

	const char *nearest = nearest_word(key, keys, own_count);
	if (!nearest)
		return ini_file_refuse(&parser->file, "'%.60s' is not a key of [%s]; see man gpunice.conf",
				       key, parser->section);
	return ini_file_refuse(&parser->file, "'%.60s' is not a key of [%s]; the nearest is %s=", key,
			       parser->section, nearest);
}

static int take_entry(struct ini_file *file, const struct ini_entry *entry)
{
	struct parser *parser = file->context;

	if (!parser->section)
		return refuse_key(parser, entry->key);
	if (strcmp(parser->section, RULE_SECTION) == 0) {
		const int setting = setting_find(entry->key);

		if (setting >= 0)
			return take_setting(parser, setting, entry->value);
		for (enum condition i = 0; i < CONDITION_COUNT; i++)
			if (strcasecmp(entry->key, condition_table[i].key) == 0)
				return take_condition(parser, i, entry);
	}
	for (size_t i = 0; i < GLOBAL_COUNT; i++) {
		const struct global_info *info = &global_table[i];
		struct global_value *global = &parser->policy->globals[i];

		if (strcmp(parser->section, info->section) != 0 ||
		    strcasecmp(entry->key, info->setting.key) != 0)
			continue;
		if (!info->setting.type)
			return take_command(parser, entry, global);
		return take_value(parser, &info->setting, entry->value, &global->value, &global->origin);
	}
	return refuse_key(parser, entry->key);
}

static bool is_identity(enum condition condition, const struct pattern_list *list)
{
	const struct condition_info *info = &condition_table[condition];

	for (size_t i = 0; i < list->count; i++)
		if (!info->is_identity || !info->is_identity(list->patterns[i]))
			return false;
	return list->count > 0;
}

static int check_rule(struct parser *parser, size_t index)
{
	const struct rule *rule = &parser->policy->rules[index];
	const struct rule_lines *lines = &parser->lines[index];
	struct ini_file *file = &parser->file;
	bool has_condition = false, has_identity = false;

	for (enum condition i = 0; i < CONDITION_COUNT; i++) {
		/* A forgotten value would quietly widen the rule. */
		file->line = lines->idle_resets[i];
		if (file->line)
			return ini_file_refuse(file, "%s= has no value; give it one, or remove the line",
					       condition_table[i].key);
		has_condition |= rule->conditions[i].count > 0;
		has_identity |= is_identity(i, &rule->conditions[i]);
	}
	file->line = lines->header;
	/* Its conditions may be in the file that was refused, which should not take this one with it. */
	if (!has_condition && parser->policy->is_flawed)
		return 0;
	if (!has_condition)
		return ini_file_refuse(file,
				       "[Rule %s] matches nothing; it needs Executable=, CommandLine=, "
				       "User=, Unit= or Device=, here or in a file that is read earlier",
				       rule->name);
	file->line = lines->priority ?: lines->header;
	if (rule->settings.values[SETTING_PRIORITY] == PRIORITY_HIGH && parser->kind == ORIGIN_USER)
		return ini_file_refuse(file, "Priority=high is for the administrator to give");
	if (rule->settings.values[SETTING_PRIORITY] == PRIORITY_HIGH && !has_identity)
		return ini_file_refuse(file,
				       "any user could match [Rule %s] and get Priority=high; match by "
				       "User=, a system Unit= or a full path without wildcards",
				       rule->name);
	return 0;
}

int policy_parse(struct policy *policy, FILE *stream, const char *path, enum origin_kind kind,
		 struct policy_error *error)
{
	struct parser parser = {
		.file = { path, 0, error, take_section, take_entry, &parser },
		.policy = policy,
		.kind = kind,
	};
	int result = ini_file_read(&parser.file, stream);

	for (size_t i = 0; result == 0 && i < policy->rule_count; i++)
		if (parser.lines[i].header)
			result = check_rule(&parser, i);
	return result;
}
