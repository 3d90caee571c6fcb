/* Looks at the machine. It changes nothing, and loads no OpenCL runtime into this process. */
#pragma once

#include "cli/doctor/facts.h"

struct gather_options {
	bool may_wake;
	int64_t timeout_ns; /* for a runtime to list its devices */
};

/* Returns negative errno. facts_clear() is needed after a failure too. */
int facts_gather(const struct gather_options *options, struct facts *ret);
void facts_clear(struct facts *facts);

/* Its parts, in order. */
int gather_gpus(const struct gather_options *options, struct facts *facts);
int gather_runtimes(struct facts *facts);
int try_runtimes(struct facts *facts);
void gather_kernel_log(struct facts *facts);
