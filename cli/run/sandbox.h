/*
 * Brings a job into the container of podman run or docker run, or the sandbox of flatpak run, by adding
 * options to that command. The program inside has files and variables of its own, and may be no descendant.
 */
#pragma once

#include "cli/run/sandbox_files.h"
#include "lib/policy/settings.h"

#define SANDBOX_OPTIONS 24

enum sandbox_kind {
	SANDBOX_NONE,
	SANDBOX_CONTAINER,
	SANDBOX_FLATPAK,
};

struct sandbox {
	enum sandbox_kind kind;
	const char *engine;   /* as in "podman" */
	char *const *command; /* the one to run, with our options */
	size_t run_index;     /* of its word "run" */
	struct sandbox_files files;
	char label[48]; /* by which the engine finds the container */
	char *options[SANDBOX_OPTIONS];
	size_t option_count;
	char **words;
};

/* Whether the command is one of those three, and so has no use for the host's runtimes. */
bool sandbox_is_engine(char *const *command);

/*
 * Takes the limits that are the engine's to enforce out of the settings. False after telling the user.
 * sandbox_close() is needed either way.
 */
bool sandbox_open(struct sandbox *ret, char *const *command, struct settings *settings);
void sandbox_close(struct sandbox *sandbox);

/* Starts a child that lasts as long as a detached container, and returns its pid, or 0. */
pid_t sandbox_follow(const struct sandbox *sandbox);

/* Has the engine end the container, first with its stop signal. Returns whether it did. */
bool sandbox_stop(const struct sandbox *sandbox, int64_t grace_ns);
