/* What /proc says of a process. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

struct process {
	pid_t pid, parent;
	uint64_t start_ticks; /* with the pid, names one process for good */
	bool stopped;
	char name[64];
};

/* False if there is no such process, or it has exited. */
bool process_read(pid_t pid, struct process *ret);

/* Returns a pidfd, or -ESRCH if the process has ended, whether or not another has its pid now. */
int process_hold(const struct process *process);

/* By pidfd, so that it never reaches a later process of the same pid. */
void process_signal(const struct process *process, int signal);

/* The time is one of now_ns(), and is taken to be later by as long as the machine has slept since. */
bool process_started_before(const struct process *process, int64_t time_ns);

/* As a time of now_ns(), which is too early by as long as the machine has slept since. */
int64_t process_start_ns(const struct process *process);

bool process_has_thread(pid_t pid, pid_t thread);
bool process_descends_from(pid_t pid, pid_t ancestor);

/* Returns the count, and an array to free. */
size_t process_descendants(pid_t ancestor, struct process **ret);

FILE *process_open(pid_t pid, const char *file);

/* The value that a variable had when the process started, to be freed; NULL if it had none. */
char *process_variable(pid_t pid, const char *name);
