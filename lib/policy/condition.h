/* The keys that say which processes a rule is for. */
#pragma once

#include "lib/policy/policy.h"

#define PATTERN_MAX 4096

enum condition {
	CONDITION_EXECUTABLE,
	CONDITION_COMMAND_LINE,
	CONDITION_USER,
	CONDITION_UNIT,
	CONDITION_DEVICE,
	CONDITION_COUNT,
};

enum evidence {
	EVIDENCE_NONE,
	EVIDENCE_WEAK,	 /* it matches, but any user could have arranged that */
	EVIDENCE_STRONG, /* it matches by something that a user cannot fake */
};

struct pattern {
	char text[PATTERN_MAX + sizeof(".service")]; /* with room for what normalizing adds */
};

struct condition_info {
	const char *key;
	bool is_list; /* of patterns, with spaces between them */

	/* Brings a pattern into its normal form. Returns NULL, or a cause that can follow the pattern. */
	const char *(*normalize)(struct pattern *pattern);
	enum evidence (*match)(const char *pattern, const struct process_facts *facts);
	bool (*is_identity)(const char *pattern); /* fit for Priority=high; NULL: no pattern is */
};

/* As in "Executable=* !firefox". */
static inline bool is_exclusion(enum condition condition, const char *pattern)
{
	return condition == CONDITION_EXECUTABLE && *pattern == '!';
}

extern const struct condition_info condition_table[CONDITION_COUNT];
