/*
 * What gpunice run leaves on its page for the service: its flags, and the program that it is about to start.
 * A service that starts later finds it there too. The job can write the page, so it gets only what its user
 * could have asked for.
 */
#pragma once

#include "lib/policy/settings.h"

#define REQUEST_TEXT_SIZE 3072

struct request {
	pid_t supervisor; /* in its own pid namespace */
	char executable[REQUEST_TEXT_SIZE], command_line[REQUEST_TEXT_SIZE];
	struct settings flags;
	bool has_own_rules; /* so it waits for the service to read them */
};

void request_write(const struct request *request, struct page *page);

/* Leaves out what is not valid. The supervisor is 0 if the page has no request. */
void request_read(const struct page *page, struct request *ret);

/*
 * Turns what the rules give into the settings of a job under gpunice run, which has a low priority unless
 * something says otherwise. On failure, as settings_tighten().
 */
bool request_apply(struct settings *settings, const struct settings *flags, uid_t uid,
		   char cause[SETTING_CAUSE_SIZE]);

/* Nothing is set, but the values are those of a run without rules, for --help to show. */
struct settings request_no_flags(void);
