#include "lib/policy/private.h"

#define ELLIPSIS "..."

static enum evidence match_list(enum condition condition, const struct pattern_list *list,
				const struct process_facts *facts, enum evidence found)
{
	for (size_t i = 0; i < list->count; i++) {
		const enum evidence evidence =
			is_exclusion(condition, list->patterns[i])
				? EVIDENCE_NONE
				: condition_table[condition].match(list->patterns[i], facts);

		found = MAX(found, evidence);
	}
	return found;
}

/* By the file that runs, since a program can start itself under any first argument. */
static bool excludes(const struct pattern_list *list, const struct process_facts *facts)
{
	const struct process_facts file = { .executable = facts->executable };

	for (size_t i = 0; i < list->count; i++)
		if (is_exclusion(CONDITION_EXECUTABLE, list->patterns[i]) &&
		    condition_table[CONDITION_EXECUTABLE].match(list->patterns[i] + 1, &file) !=
			    EVIDENCE_NONE)
			return true;
	return false;
}

/* Every key that the rule has must match, and the strongest of them speaks for the rule. */
static enum evidence match_rule(const struct rule *rule, const struct process_facts *facts)
{
	enum evidence strongest = EVIDENCE_NONE;

	if (excludes(&rule->conditions[CONDITION_EXECUTABLE], facts) || excludes(&rule->link_targets, facts))
		return EVIDENCE_NONE;
	for (enum condition i = 0; i < CONDITION_COUNT; i++) {
		const struct pattern_list *list = &rule->conditions[i];
		enum evidence found = EVIDENCE_NONE;

		if (i == CONDITION_EXECUTABLE)
			found = match_list(i, &rule->link_targets, facts, found);
		found = match_list(i, list, facts, found);
		if (list->count > 0 && found == EVIDENCE_NONE)
			return EVIDENCE_NONE;
		strongest = MAX(strongest, found);
	}
	return strongest;
}

static void append_name(char names[RULE_NAMES_SIZE], const char *name)
{
	const size_t length = strlen(names);
	const char *separator = length > 0 ? ", " : "";
	const bool fits =
		length + strlen(separator) + strlen(name) + sizeof(", " ELLIPSIS) <= RULE_NAMES_SIZE;
	const bool is_cut = length >= strlen(", " ELLIPSIS) &&
			    strcmp(names + length - strlen(", " ELLIPSIS), ", " ELLIPSIS) == 0;

	if (!is_cut)
		snprintf(names + length, RULE_NAMES_SIZE - length, "%s%s", separator, fits ? name : ELLIPSIS);
}

static void apply_rules(const struct policy *policy, const struct process_facts *facts,
			struct settings *settings, char names[RULE_NAMES_SIZE])
{
	uint64_t ranks[SETTING_COUNT] = { 0 };

	for (size_t i = 0; i < policy->rule_count; i++) {
		const struct rule *rule = &policy->rules[i];
		const enum evidence evidence = match_rule(rule, facts);
		bool gives_something = false;

		for (enum setting j = 0; evidence != EVIDENCE_NONE && j < SETTING_COUNT; j++) {
			const bool raises =
				j == SETTING_PRIORITY && rule->settings.values[j] == PRIORITY_HIGH;

			if (!settings_has(&rule->settings, j) || (raises && evidence != EVIDENCE_STRONG) ||
			    (j == SETTING_HANG_TIMEOUT && policy->is_flawed))
				continue;
			gives_something = true;
			if (rule->ranks[j] > ranks[j]) {
				ranks[j] = rule->ranks[j];
				settings->values[j] = rule->settings.values[j];
				settings->origins[j] = rule->settings.origins[j];
			}
		}
		if (gives_something)
			append_name(names, rule->name);
	}
}

bool policy_match(const struct policy *policy, const struct process_facts *facts, struct policy_match *ret)
{
	*ret = (struct policy_match){ .settings = settings_default() };
	apply_rules(policy, facts, &ret->settings, ret->rules);
	ret->machine_rules_length = strlen(ret->rules);
	return ret->machine_rules_length > 0;
}

bool policy_match_own(const struct policy *own, const struct process_facts *facts, struct policy_match *match)
{
	if (own)
		apply_rules(own, facts, &match->own, match->rules);
	return settings_has_any(&match->own);
}
