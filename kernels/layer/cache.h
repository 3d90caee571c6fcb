/*
 * Small facts kept from run to run in $XDG_CACHE_HOME/gpunice: which runtimes passed the check, and which
 * binaries hold the prelude. Losing them costs time or slicing, never a result.
 */
#pragma once

#include <stdint.h>

/* Returns -1 if nothing is known. */
int cache_get(const char *topic, uint64_t key);
void cache_put(const char *topic, uint64_t key, int value);
