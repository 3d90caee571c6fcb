/* Looks at the machine. It changes nothing, and loads no OpenCL runtime into this process. */
#pragma once

#include "cli/doctor/facts.h"

/* The facts hold only the options so far. Returns negative errno; facts_clear() is needed either way. */
int facts_gather(struct facts *facts);
void facts_clear(struct facts *facts);

/* Its parts, in order. */
int gather_gpus(struct facts *facts);
int gather_runtimes(struct facts *facts);
int try_runtimes(struct facts *facts);
void gather_kernel_log(struct facts *facts);
