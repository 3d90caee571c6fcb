/*
 * The search for the number of concurrent jobs with the most throughput. It is pure, and allocates nothing.
 *
 * Call search_step() about every SEARCH_STEP_NS with all jobs of the program on the GPU, and have `wanted` of
 * them run: start more, hold some, or let some end. Time counts only while just that many run, so it does no
 * harm to be slow about it. Jobs may start and end at any time. Once the state is SEARCH_FOUND, `wanted` is
 * the answer: the smallest count that is about as fast as the fastest.
 *
 *	search_init(&search, 8, SEARCH_WINDOW_NS);
 *	while (search_step(&search, jobs, job_count, now_ns()) == SEARCH_GOING)
 *		run_this_many(search.wanted);
 *
 * It climbs from 1 until more jobs stop helping, and then measures the counts around the best in turn, more
 * often and for longer where their windows disagree. That takes from 10 windows, for a steady load
 * that one job fills the GPU with, to over 100.
 */
#pragma once

#include "base/base.h"

#define SEARCH_COUNT_MAX 16
#define SEARCH_JOBS_MAX 64 /* held ones too; any further ones are not looked at */
#define SEARCH_WINDOWS_MAX 9
#define SEARCH_WINDOW_NS (5 * NS_PER_S)
#define SEARCH_STEP_NS (100 * NS_PER_MS)

enum search_state {
	SEARCH_GOING,
	SEARCH_FOUND,
	SEARCH_NO_WORK, /* the jobs finish nothing that the layer counts, as under CUDA */
};

struct search_job {
	uint64_t id;   /* any number that tells it from the others, such as its pid */
	uint64_t work; /* page_finished_items() */
	bool held;
	unsigned task_limit; /* frames_task_limit() */
};

struct search_window {
	double work;
	int64_t ns;
};

struct search {
	enum search_state state;
	unsigned wanted;
	bool counted;	     /* the time since the step before was part of a measurement */
	unsigned task_limit; /* not 0: larger counts were left out, as they would cost frames */

	/* The rest is private. */
	unsigned limit;
	int64_t window_ns;
	struct search_count {
		struct search_window windows[SEARCH_WINDOWS_MAX];
		unsigned window_count;
	} counts[SEARCH_COUNT_MAX + 1];

	struct search_window window;
	bool arranged; /* `wanted` jobs have been running since it was chosen */
	int64_t arranged_ns, settled_ns, last_step_ns;
	struct search_seen {
		struct search_job job;
		bool warming_up;
	} seen[SEARCH_JOBS_MAX];
	size_t seen_count;
};

/* Counts go up to the limit, or to SEARCH_COUNT_MAX. The window is the shortest time that one is measured. */
void search_init(struct search *search, unsigned limit, int64_t window_ns);

enum search_state search_step(struct search *search, const struct search_job *jobs, size_t job_count,
			      int64_t now_ns);

/* For when no more than this many can run after all: they do not fit, or there are no more. */
void search_lower_limit(struct search *search, unsigned limit);

/*
 * Call it instead of search_step() while something else slows the jobs, such as a share or another program.
 */
void search_interrupt(struct search *search);

/*
 * For a caller that has more jobs than are wanted: whether to hold the one at this place in its list. That
 * gives each an equal part of every window, which matters where the jobs' work-items differ in cost.
 */
bool search_holds(const struct search *search, size_t index, size_t job_count);

/* Work-items a second, of all jobs together. Negative if the count has not been measured. */
double search_rate(const struct search *search, unsigned count);

/* The answer so far, or 0 while there is none. */
unsigned search_best(const struct search *search);
