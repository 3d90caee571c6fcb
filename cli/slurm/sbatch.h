/* gpunice submit --slurm: the same job, handed to sbatch. */
#pragma once

#include "lib/queue/submission.h"

/* Becomes sbatch, which prints the job's id. Otherwise it says why; -EINVAL means that a flag is at fault. */
int sbatch_submit(const struct submission *submission, bool wait);

struct sbatch_facts {
	const char *gpunice, *script; /* paths */
	double shards_per_gpu;
	bool wait;
};

/* Returns NULL and the arguments in the form of <argz.h>, to be freed; or else the cause, as a sentence. */
const char *sbatch_arguments(const struct submission *submission, const struct sbatch_facts *facts,
			     char **ret, size_t *ret_size);
