/*
 * What is kept from run to run in $XDG_CACHE_HOME/gpunice: which runtimes passed their checks, and the twins
 * of binaries. Losing it costs time or slicing, never a result.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Returns the bytes, to be freed, or NULL if they are missing or damaged. */
void *cache_get(const char *topic, uint64_t key, size_t *ret_size);
void cache_put(const char *topic, uint64_t key, const void *bytes, size_t size);
