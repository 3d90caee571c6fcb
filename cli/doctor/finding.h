/* One thing that gpunice doctor has to say. Findings are kept as the JSON array that --json prints. */
#pragma once

#include "base/base.h"
#include "lib/text/json.h"

enum severity {
	SEVERITY_OK,
	SEVERITY_NOTE,
	SEVERITY_WARNING,
	SEVERITY_BROKEN,
	SEVERITY_COUNT,
};

/* The subject, the fix and the command may be NULL. */
struct finding {
	const char *id; /* listed in docs/doctor.md; scripts rely on it */
	enum severity severity;
	const char *subject; /* a GPU's name, or a runtime's file */
	const char *cause;
	const char *fix;     /* in words */
	const char *command; /* for a shell */
};

void finding_add(json_object *findings, const struct finding *finding);

/* Takes the members in order, and those at the end may be left out. */
#define FOUND(findings, ...) finding_add(findings, &(struct finding){ .id = __VA_ARGS__ })

struct phrase {
	char text[2048];
};

/* The text of what these return lasts to the end of the statement. */
__attribute__((format(printf, 1, 2))) struct phrase phrase(const char *format, ...);
struct phrase shell_word(const char *text);

#define PHRASE(...) (phrase(__VA_ARGS__).text)

size_t findings_count(const json_object *findings, enum severity severity);

/* The gravest come last, next to the prompt. A width of 0 leaves lines unbroken. */
void findings_print(const json_object *findings, size_t width, FILE *out);
