/* What a DRM file's fdinfo says, and the GPU time between two readings. All functions are pure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Any number here can be this. A driver that does not count is not an idle one. */
#define FDINFO_UNKNOWN INT64_C(-1)
#define FDINFO_ENGINES 16
#define FDINFO_NAME_SIZE 32

struct fdinfo_engine {
	char name[FDINFO_NAME_SIZE];
	int64_t busy_ns;
	int64_t cycles, total_cycles; /* the client's, and all that have passed */
	int64_t capacity;	      /* how many such engines there are; at least 1 */
};

struct fdinfo {
	char driver[FDINFO_NAME_SIZE];
	int64_t client_id;
	int64_t memory_bytes;	     /* resident, in all regions */
	int64_t device_memory_bytes; /* the part of that in the card's own memory */
	bool has_active_memory;	     /* some that unfinished work is using */
	size_t engine_count;
	struct fdinfo_engine engines[FDINFO_ENGINES];
};

/* Skips lines that it cannot understand. Returns -ENODATA, with all unknown, if no driver is named. */
int fdinfo_parse(const char *text, struct fdinfo *ret);

/*
 * How long the client kept its busiest kind of engine busy, or FDINFO_UNKNOWN. It can exceed elapsed_ns
 * where a driver books a job at its end. Counters in *after that stepped back are raised to their earlier
 * values, so pass it as the next call's *before.
 */
int64_t fdinfo_advance(const struct fdinfo *before, struct fdinfo *after, int64_t elapsed_ns);
