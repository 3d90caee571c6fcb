#include "lib/policy/edit.h"

#include "lib/policy/ini_file.h"
#include "lib/policy/private.h"

#include <ctype.h>
#include <errno.h>

struct edit {
	char name[RULE_NAME_MAX + 1]; /* in its normal form */
	char pattern[RULE_NAME_MAX * sizeof("[[:blank:]]")];
	bool is_inside;
	bool has_pattern, has_other_case;
	unsigned last_line; /* 0: there is no such rule */
	unsigned setting_lines[SETTING_COUNT];
	bool is_of_rule[OWN_RULES_MAX + 3]; /* by line: one of its headers or keys */
};

const char *rule_check_name(const char *name)
{
	if (!name[strspn(name, " ")])
		return "is empty";
	if (strchr(name, '/'))
		return "is a path; give only the program's file name";
	if (strlen(name) > RULE_NAME_MAX)
		return "is too long to name a rule";
	for (const char *at = name; *at; at++)
		if (iscntrl((unsigned char)*at) || *at == ']' || *at == '"' || *name == '\'')
			return "cannot name a rule; write one by hand, with ? for the odd character";
	return NULL;
}

/* The name stands for itself, though it may hold wildcards, blanks or what starts a comment. */
static void make_pattern(const char *name, const char *before, const char *after, char *out)
{
	const char *quote = strpbrk(name, "',;#") ? "\"" : "";

	out = stpcpy(stpcpy(out, quote), before);
	if (*name == '-' || *name == '!')
		*out++ = '\\';
	for (; *name; name++)
		if (*name == ' ')
			out = stpcpy(out, "[[:blank:]]");
		else if (strchr("*?[\\", *name))
			out += sprintf(out, "[\\%c]", *name);
		else
			*out++ = *name;
	stpcpy(stpcpy(out, after), quote);
}

static void note_line(struct edit *edit, unsigned line)
{
	edit->is_of_rule[line] = edit->is_inside;
	if (edit->is_inside)
		edit->last_line = line;
}

static int note_section(struct ini_file *file, char *header)
{
	struct edit *edit = file->context;
	char *name = header + strlen("Rule");

	edit->is_inside = strcmp(rule_normalize_name(name + strspn(name, " \t")), edit->name) == 0;
	note_line(edit, file->line);
	return 0;
}

static int note_entry(struct ini_file *file, const struct ini_entry *entry)
{
	struct edit *edit = file->context;
	const int setting = setting_find(entry->key);

	note_line(edit, file->line);
	if (edit->is_inside && setting >= 0)
		edit->setting_lines[setting] = file->line;
	if (edit->is_inside && strcasecmp(entry->key, "Executable") == 0) {
		edit->has_pattern |= strcmp(entry->value, edit->pattern) == 0;
		edit->has_other_case |= strcasecmp(entry->value, edit->pattern) == 0;
	}
	return 0;
}

/* To be freed. NULL if memory is short. */
static struct edit *find_rule(const struct own_rules_file *file, const char *name)
{
	AUTO_FCLOSE FILE *stream = fmemopen((void *)file->text, file->size, "r");
	struct edit *edit = stream ? calloc(1, sizeof(*edit)) : NULL;
	struct policy_error error;
	char copy[RULE_NAME_MAX + 1];

	if (!edit)
		return NULL;
	snprintf(copy, sizeof(copy), "%s", name);
	make_pattern(copy, "", "", edit->pattern);
	snprintf(edit->name, sizeof(edit->name), "%s", rule_normalize_name(copy));
	if (ini_file_read(&(struct ini_file){ file->path, 0, &error, note_section, note_entry, edit },
			  stream) == 0)
		return edit;
	free(edit);
	return NULL;
}

struct line {
	const char *text;
	unsigned number;
	int length, full_length; /* without its end, and with it */
};

static bool next_line(const struct own_rules_file *file, struct line *line)
{
	const char *text = line->text ? line->text + line->full_length : file->text;
	const char *end = file->text + file->size, *at = text;

	while (at < end && *at != '\r' && *at != '\n')
		at++;
	const int length = (int)(at - text);
	at += at < end && *at == '\r';
	at += at < end && *at == '\n';
	*line = (struct line){ text, line->number + 1, length, (int)(at - text) };
	return text < end;
}

/* Keeps the key as it was typed, and a comment after the value. */
static void replace_value(const struct line *line, const char *value, FILE *out)
{
	const char *text = line->text, *end = text + line->length;
	const char *start = text + strcspn(text, "=:") + 1, *rest = start;

	while (rest < end && *rest != '#' && *rest != ';')
		rest++;
	const bool touches_comment = rest < end && !isblank((unsigned char)rest[-1]);
	while (rest > start && isblank((unsigned char)rest[-1]))
		rest--;
	while (start < rest && isblank((unsigned char)*start))
		start++;
	fprintf(out, "%.*s%s%s%.*s", (int)(start - text), text, value, touches_comment ? " " : "",
		(int)(text + line->full_length - rest), rest);
}

static void write_new_keys(const struct edit *edit, const struct settings *settings, const char *newline,
			   FILE *out)
{
	/* Rules' names have no letter case, and those of programs do. */
	if (edit->has_other_case && !edit->has_pattern)
		fprintf(out, "Executable=%s%s", edit->pattern, newline);
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (settings_has(settings, i) && !edit->setting_lines[i])
			fprintf(out, "%s=%s%s", setting_table[i].key,
				setting_format(i, settings->values[i]).text, newline);
}

static void write_line(const struct edit *edit, const struct line *line, const struct settings *settings,
		       FILE *out)
{
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		if (settings_has(settings, i) && edit->setting_lines[i] == line->number) {
			replace_value(line, setting_format(i, settings->values[i]).text, out);
			return;
		}
	fwrite(line->text, 1, line->full_length, out);
}

int rule_add(const struct own_rules_file *file, const char *name, const struct settings *settings, FILE *out)
{
	AUTO_FREE struct edit *edit = find_rule(file, name);
	const char *newline = memmem(file->text, file->size, "\r\n", 2) ? "\r\n" : "\n";

	if (!edit)
		return -ENOMEM;
	for (struct line line = { 0 }; next_line(file, &line);) {
		write_line(edit, &line, settings, out);
		if (line.length == line.full_length)
			fputs(newline, out);
		if (line.number == edit->last_line)
			write_new_keys(edit, settings, newline, out);
	}
	if (edit->last_line)
		return 0;
	/* A script runs as its interpreter. */
	if (looks_like_script(name))
		make_pattern(name, "[[:blank:]/]", "[[:blank:]]", edit->pattern);
	fprintf(out, "%s[Rule %s]%s%s=%s%s", file->size ? newline : "", name, newline,
		looks_like_script(name) ? "CommandLine" : "Executable", edit->pattern, newline);
	write_new_keys(edit, settings, newline, out);
	return 0;
}

int rule_remove(const struct own_rules_file *file, const char *name, FILE *out)
{
	AUTO_FREE struct edit *edit = find_rule(file, name);

	if (!edit)
		return -ENOMEM;
	for (struct line line = { 0 }; next_line(file, &line);)
		if (!edit->is_of_rule[line.number + (line.length == 0)])
			fwrite(line.text, 1, line.full_length, out);
	return edit->last_line ? 0 : -ESRCH;
}
