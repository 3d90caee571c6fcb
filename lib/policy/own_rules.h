/* A user's own rules: one INI file of [Rule] sections, which can loosen nothing in /etc. */
#pragma once

#include "kernels/control/user_config.h"
#include "lib/policy/policy.h"

#define OWN_RULES_MAX (64 << 10)
/* The command of gpunice with which the service has the file read, as its user. */
#define OWN_RULES_READER_COMMAND "read-own-rules"

/* What that command is sent. It answers with the first of these files that exists. */
struct own_rules_places {
	char paths[3][PATH_MAX]; /* any may be empty */
};

struct own_rules_file {
	char path[PATH_MAX];
	int error; /* of reading it, as negative errno */
	size_t size;
	char text[OWN_RULES_MAX + 1];
};

/* As user_config_path() for this process's user, who may have no $HOME. */
bool own_config_path(const char *name, char ret[PATH_MAX]);

/* Fills in all but the path. */
void own_rules_read(struct own_rules_file *file);

/* A file that does not exist has no rules. Otherwise as policy_load_file(). */
int own_rules_parse(const struct own_rules_file *file, struct policy **ret, struct policy_error *error);
