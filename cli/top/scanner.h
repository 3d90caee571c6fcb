/*
 * A snapshot without the service. Looking at every descriptor of a thousand processes each second would cost
 * several percent of a core, so after the first round only those of new processes and of a part of
 * the others are looked at.
 */
#pragma once

#include "cli/top/snapshot.h"
#include "lib/process/scan.h"

/* A process counts as new for this many rounds, which is the time that a runtime takes to open its GPU. */
#define SCANNER_NEW_ROUNDS 4

struct scanner_client {
	struct finding finding;
	pid_t own_pid; /* in its own pid namespace */
	char user[64];
};

/* Starts as all zeroes. */
struct scanner {
	unsigned rounds;
	pid_t newest[SCANNER_NEW_ROUNDS]; /* the last pid that had been given out, in each recent round */
	pid_t cursor;			  /* the others have had their turn up to here */
	size_t client_count;
	struct scanner_client clients[SNAPSHOT_JOBS]; /* by pid */
};

void scanner_read(struct scanner *scanner, const struct snapshot_gpus *gpus, struct snapshot *ret);
