/* What top shows: a monitor's readings with their past, the jobs in order, and where the user is. No I/O. */
#pragma once

#include "cli/top/monitor.h"

/* In readings, which is as wide as a graph gets. */
#define HISTORY_LENGTH 128
#define FOOTER_LINE_SIZE 512

struct history {
	size_t count;
	struct gpu_sensors readings[HISTORY_LENGTH]; /* the newest last */
	/* The driver has no such sensor, and the figure is the sum over the clients that may be read. */
	bool is_summed[GPU_SENSOR_COUNT];
};

/* Figures may be SNAPSHOT_UNKNOWN. */
struct row {
	struct snapshot_job job;
	int64_t time_ns;
	int64_t reached, memory_bytes;
};

struct view {
	struct history histories[SNAPSHOT_GPUS];
	size_t row_count;
	struct row rows[SNAPSHOT_JOBS];

	size_t first_gpu, first_row; /* on the screen */
	/*
	 * 0 until there is a job. One that has ended stays chosen, so that no key hits another by surprise.
	 */
	pid_t chosen;
	char queue[FOOTER_LINE_SIZE], incident[FOOTER_LINE_SIZE];
	char message[512]; /* in place of the list of keys */
	bool message_is_prompt;
};

/* Call it once for each round of readings. */
void view_advance(struct view *view, const struct monitor *monitor);

/* NULL if the chosen job is not there. */
struct row *view_chosen_row(struct view *view);

/* Moves the choice by that many rows, as far as there are any. */
void view_choose(struct view *view, int step);
