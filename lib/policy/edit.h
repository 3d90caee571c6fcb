/* Changes one rule in the text of a valid file, and leaves every other byte as it is. */
#pragma once

#include "lib/policy/own_rules.h"

/* NULL, or why no rule can be named after that program, as a phrase that can follow the name. */
const char *rule_check_name(const char *name);

/* These write the new text, and return negative errno. A new rule matches the program of that name. */
int rule_add(const struct own_rules_file *file, const char *name, const struct settings *settings, FILE *out);

/* -ESRCH if there is no such rule. */
int rule_remove(const struct own_rules_file *file, const char *name, FILE *out);
