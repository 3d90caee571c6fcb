#include "cli/doctor/finding.h"

#include "lib/text/shell.h"

#include <stdarg.h>

#define INDENT 9

static const char *const severity_names[SEVERITY_COUNT] = { "ok", "note", "warning", "broken" };

void finding_add(json_object *findings, const struct finding *finding)
{
	json_object *object = json_object_new_object();

	json_put_text(object, "id", finding->id);
	json_put_text(object, "severity", severity_names[finding->severity]);
	json_put_text(object, "subject", finding->subject);
	json_put_text(object, "cause", finding->cause);
	json_put_text(object, "fix", finding->fix);
	json_put_text(object, "command", finding->command);
	json_append(findings, object);
}

struct phrase phrase(const char *format, ...)
{
	struct phrase result;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(result.text, sizeof(result.text), format, arguments);
	va_end(arguments);
	return result;
}

struct phrase shell_word(const char *text)
{
	AUTO_FREE char *word = shell_quote(text);

	return phrase("%s", word ?: "");
}

static bool has_severity(const json_object *finding, enum severity severity)
{
	return strcmp(json_get_text(finding, "severity") ?: "", severity_names[severity]) == 0;
}

size_t findings_count(const json_object *findings, enum severity severity)
{
	size_t count = 0;

	for (size_t i = 0; i < json_length(findings); i++)
		count += has_severity(json_object_array_get_idx(findings, i), severity);
	return count;
}

static void print_paragraph(const char *label, const char *text, size_t width, FILE *out)
{
	const size_t room = width > INDENT ? width - INDENT : SIZE_MAX;

	for (; text && *text; label = "") {
		const char *end = strchr(text, '\0');

		if (strlen(text) > room)
			end = memrchr(text, ' ', room + 1) ?: strchrnul(text, ' ');
		fprintf(out, "%-*s%.*s\n", INDENT, label, (int)(end - text), text);
		text = end + (*end == ' ');
	}
}

static bool say_the_same(const json_object *a, const json_object *b)
{
	static const char *const keys[] = { "id", "severity", "cause", "fix", "command" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (!json_object_equal(json_object_object_get(a, keys[i]),
				       json_object_object_get(b, keys[i])))
			return false;
	return true;
}

/* What holds for several subjects alike is printed once, in the place of the first. */
static void print_finding(const json_object *findings, size_t index, size_t width, FILE *out)
{
	const json_object *finding = json_object_array_get_idx(findings, index);
	struct phrase subjects = { "" };

	for (size_t i = 0; i < json_length(findings); i++) {
		const json_object *other = json_object_array_get_idx(findings, i);
		const char *subject = json_get_text(other, "subject");

		if (!subject || !say_the_same(finding, other))
			continue;
		if (i < index)
			return;
		subjects = phrase("%s%s%s", subjects.text, i > index ? ", " : "", subject);
	}
	print_paragraph(json_get_text(finding, "severity"),
			PHRASE("%s%s%s", subjects.text, subjects.text[0] ? ": " : "",
			       json_get_text(finding, "cause") ?: ""),
			width, out);
	print_paragraph("", json_get_text(finding, "fix"), width, out);
	if (json_get_text(finding, "command"))
		fprintf(out, "%*s$ %s\n", INDENT, "", json_get_text(finding, "command"));
}

static bool has_passed_deadline(const json_object *findings)
{
	for (size_t i = 0; i < json_length(findings); i++)
		if (strcmp(json_get_text(json_object_array_get_idx(findings, i), "id") ?: "",
			   "deadline-passed") == 0)
			return true;
	return false;
}

void findings_print(const json_object *findings, size_t width, FILE *out)
{
	const size_t broken = findings_count(findings, SEVERITY_BROKEN);
	const size_t warnings = findings_count(findings, SEVERITY_WARNING);

	for (enum severity severity = 0; severity < SEVERITY_COUNT; severity++) {
		for (size_t i = 0; i < json_length(findings); i++)
			if (has_severity(json_object_array_get_idx(findings, i), severity))
				print_finding(findings, i, width, out);
		if (findings_count(findings, severity) > 0)
			fputc('\n', out);
	}
	if (broken == 0)
		fputs(has_passed_deadline(findings) ? "Not all could be checked in time"
						    : "Nothing is broken",
		      out);
	else
		fprintf(out, "%zu %s broken", broken, broken == 1 ? "thing is" : "things are");
	if (warnings > 0)
		fprintf(out, "; %zu warning%s", warnings, warnings == 1 ? "" : "s");
	fputs(".\n", out);
}
