/* What a policy is made of, for the files of this directory. */
#pragma once

#include "lib/policy/condition.h"

#define RULES_MAX 1000
#define RULE_NAME_MAX 100

/* Each pattern counts with room for its key, so that the normal form of any policy fits in one file. */
#define PATTERN_BYTES_MAX (512 << 10)
#define PATTERN_OVERHEAD 16

/* Sorted, and each only once. Any one of them is enough for a match. */
struct pattern_list {
	char **patterns;
	size_t count;
};

/* All sections of one name. */
struct rule {
	char name[RULE_NAME_MAX + 1];
	struct pattern_list conditions[CONDITION_COUNT];
	struct pattern_list link_targets; /* count as patterns of Executable= */
	struct settings settings;
	uint64_t ranks[SETTING_COUNT]; /* the value that was read later has the higher rank; 0: not set */
};

struct policy {
	struct rule *rules;
	size_t rule_count;
	size_t pattern_bytes, pattern_bytes_max;
	uint64_t last_rank;
	bool is_flawed;
	struct global_value globals[GLOBAL_COUNT];
};

struct global_info {
	const char *section;	     /* the keys of a section are adjacent */
	struct setting_info setting; /* without a type, the value is a text */
};

extern const struct global_info global_table[GLOBAL_COUNT];

/* Finds or adds the rule, and returns its index. -E2BIG past RULES_MAX. */
int policy_open_rule(struct policy *policy, const char *name);

/* -E2BIG past pattern_bytes_max. */
int policy_add_pattern(struct policy *policy, struct pattern_list *list, const char *pattern);
void policy_clear_patterns(struct policy *policy, struct pattern_list *list);

/* In place, to lower case with single spaces and without quotes. */
char *rule_normalize_name(char *name);
bool looks_like_script(const char *name);

/* Adds one file to the policy, which is only fit to be freed after a failure. */
int policy_parse(struct policy *policy, FILE *stream, const char *path, enum origin_kind kind,
		 struct policy_error *error);
