#include "lib/policy/private.h"

struct printer {
	const struct policy *policy;
	FILE *out;
	bool has_section;
	uint64_t due_ranks[SETTING_COUNT]; /* for each key, the value that comes next; 0: none is left */
};

static void print_header(struct printer *printer, const char *section, const char *name)
{
	fprintf(printer->out, "%s[%s%s%s]\n", printer->has_section ? "\n" : "", section, *name ? " " : "",
		name);
	printer->has_section = true;
}

static void print_globals(struct printer *printer)
{
	const char *section = "";

	for (size_t i = 0; i < GLOBAL_COUNT; i++) {
		const struct global_info *info = &global_table[i];
		const struct global_value *global = &printer->policy->globals[i];

		if (global->origin.kind == ORIGIN_NONE)
			continue;
		if (strcmp(section, info->section) != 0)
			print_header(printer, info->section, "");
		section = info->section;
		fprintf(printer->out, "%s=%s\n", global->key,
			global->text ?: setting_info_format(&info->setting, global->value).text);
	}
}

/* The parser lets no pattern hold both kinds of quote. */
static const char *quote_for(const char *pattern, bool is_list)
{
	const bool has_outer_blank = strchr(" \t", pattern[0]) || strchr(" \t", pattern[strlen(pattern) - 1]);

	if (strchr(pattern, '"'))
		return "'";
	return has_outer_blank || strpbrk(pattern, is_list ? "'#;, \t" : "'#;") ? "\"" : "";
}

static void print_conditions(struct printer *printer, const struct rule *rule)
{
	for (enum condition i = 0; i < CONDITION_COUNT; i++)
		for (size_t j = 0; j < rule->conditions[i].count; j++) {
			const char *pattern = rule->conditions[i].patterns[j];
			const char *quote = quote_for(pattern, condition_table[i].is_list);

			fprintf(printer->out, "%s=%s%s%s\n", condition_table[i].key, quote, pattern, quote);
		}
}

static void advance(struct printer *printer, enum setting setting)
{
	const uint64_t printed = printer->due_ranks[setting];
	uint64_t next = 0;

	for (size_t i = 0; i < printer->policy->rule_count; i++) {
		const uint64_t rank = printer->policy->rules[i].ranks[setting];

		if (rank > printed && (next == 0 || rank < next))
			next = rank;
	}
	printer->due_ranks[setting] = next;
}

/* Returns whether any was due. */
static bool print_due_settings(struct printer *printer, const struct rule *rule, bool needs_header)
{
	bool printed = false;

	for (enum setting i = 0; i < SETTING_COUNT; i++) {
		if (rule->ranks[i] == 0 || rule->ranks[i] != printer->due_ranks[i])
			continue;
		if (needs_header && !printed)
			print_header(printer, "Rule", rule->name);
		fprintf(printer->out, "%s=%s\n", setting_table[i].key,
			setting_format(i, rule->settings.values[i]).text);
		advance(printer, i);
		printed = true;
	}
	return printed;
}

void policy_print(const struct policy *policy, FILE *out)
{
	struct printer printer = { .policy = policy, .out = out };

	print_globals(&printer);
	for (enum setting i = 0; i < SETTING_COUNT; i++)
		advance(&printer, i);
	for (size_t i = 0; i < policy->rule_count; i++) {
		print_header(&printer, "Rule", policy->rules[i].name);
		print_conditions(&printer, &policy->rules[i]);
		print_due_settings(&printer, &policy->rules[i], false);
	}
	/* A value that amends an early rule wins over the rules in between, so it has to stay after them. */
	for (bool printed = true; printed;) {
		printed = false;
		for (size_t i = 0; i < policy->rule_count; i++)
			printed |= print_due_settings(&printer, &policy->rules[i], true);
	}
}
