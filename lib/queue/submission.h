/* What gpunice submit asks for. The command line and the service read its options with the same code. */
#pragma once

#include "lib/policy/settings.h"

#include <sys/types.h>

/* A fraction is in hundredths of a percent, as a share is. */
#define FRACTION_AUTO 0
#define SUBMISSION_BYTES_MAX (2 << 20) /* of arguments and environment */
#define AFTER_MAX 256

enum submit_option {
	SUBMIT_NAME,
	SUBMIT_GPU_FRACTION,
	SUBMIT_DEVICE,
	SUBMIT_ARRAY,
	SUBMIT_AFTER,
	SUBMIT_RETRIES,
	SUBMIT_GPUS,
	SUBMIT_TIME,
	SUBMIT_PROGRAM, /* from here on they are not flags */
	SUBMIT_RULE_HOURS,
	SUBMIT_OPTION_COUNT,
};

/* Its texts belong to whoever filled it in. */
struct submission {
	char *const *command;
	const char *directory;
	mode_t umask;
	struct settings settings; /* settings_has() tells which were given */

	const char *options[SUBMIT_OPTION_COUNT]; /* as written; NULL if not given */
	int64_t fraction;			  /* 1 to SHARE_FULL, or FRACTION_AUTO */
	int64_t after[AFTER_MAX];		  /* ids of jobs, each once */
	size_t after_count;
	int64_t retries, gpu_count;
	int64_t time_limit_ns; /* 0: none */
	int64_t rule_hours;    /* the Hours= that rules give it */
};

/* The keys of the options on the bus. */
extern const char *const submit_option_keys[SUBMIT_OPTION_COUNT];

struct submission submission_default(void);

/* These return NULL, or the cause of the refusal as a phrase that can follow the text. */
const char *submission_set(struct submission *submission, enum submit_option option, const char *text);
const char *parse_job_id(const char *text, int64_t *ret);
