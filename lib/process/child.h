/* Runs a function in a child process. OpenCL runtimes start threads, crash and hang, so they stay there. */
#pragma once

#include "base/base.h"

/* The function changes `data` as if it ran here. True if it returned 0. */
bool child_compute(int (*function)(void *data), void *data, size_t size);

enum child_end {
	CHILD_NOT_STARTED,
	CHILD_RETURNED, /* only then has `data` changed */
	CHILD_DIED,
	CHILD_TIMED_OUT,
	CHILD_STUCK, /* timed out and outlived SIGKILL, as in a driver's uninterruptible sleep */
};

struct child_result {
	enum child_end end;
	int returned;	  /* by the function */
	int signal;	  /* that it died of; 0 if it called exit() */
	bool was_busy;	  /* at its deadline: it computed, or waited for a processor or a disk */
	char output[200]; /* the first line that it printed */
};

struct child {
	pid_t pid;
	int output_fd;
	int64_t deadline_ns;
	void *data;
	size_t size;
	struct child_shared *shared;
};

/*
 * As child_compute(), but with a deadline, and several can run at once. The child gets none of our standard
 * streams, so it neither prints into them nor holds a pipe open if it is stuck. child_finish() must follow.
 */
void child_start(struct child *child, int (*function)(void *data), void *data, size_t size,
		 int64_t timeout_ns);
struct child_result child_finish(struct child *child);

/* For a child that did not return, completes the sentence "the runtime ...". */
const char *child_end_text(const struct child_result *result);
