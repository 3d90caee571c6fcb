/* Slurm's own commands, and what they print. */
#pragma once

#include <stdint.h>

/*
 * Returns what the shell command printed, without the last newline and to be freed, or NULL if it failed.
 * Commands are fixed texts; whatever varies reaches them as a variable.
 */
char *slurm_run(const char *command);

/*
 * From lines such as "gpu:a100:2(S:0-1),shard:a100:8", one for each kind of node. The fewest of any line, and
 * 0 if none has shards.
 */
double slurm_shards_per_gpu(const char *gres);
