/* The journal. gpuniced(8) lists the events and fields. Control characters are shown, not obeyed. */
#pragma once

#include "lib/process/process.h"

#include <syslog.h>

struct log_subject {
	const struct process *process; /* any of these may be NULL */
	const char *gpu;
	const char *message_id;
	const char *const *fields; /* "GPUNICE_NAME=value", up to a NULL */
	const char *rule;	   /* lines for an INI file, which follow the message as they are */
};

#define NO_SUBJECT ((struct log_subject){ 0 })
#define ABOUT_PROCESS(about) ((struct log_subject){ .process = (about) })
#define ABOUT_GPU(name) ((struct log_subject){ .gpu = (name) })

/* A message about a process starts with its name and pid. */
__attribute__((format(printf, 4, 5))) void log_event(int level, const char *event, struct log_subject subject,
						     const char *format, ...);
