#include "lib/tune/search.h"

/* A smaller count wins unless a larger one is faster by this much. */
#define TIE 0.02
/* Windows come in rounds. Another round, twice as long, follows while the standard error is above this. */
#define WINDOWS_PER_ROUND 3
#define PRECISION 0.01
/* A job that is let go has its next work ready, and so is faster than usual for this part of a window. */
#define SETTLING_DIVISOR 8
/* A new job may read its input and build its kernels for this many windows. */
#define WARM_UP_WINDOWS 24

void search_init(struct search *search, unsigned limit, int64_t window_ns)
{
	*search = (struct search){ .wanted = 1, .limit = SEARCH_COUNT_MAX, .window_ns = window_ns };
	search_lower_limit(search, limit);
}

static double rate_of(struct search_window window)
{
	return window.work * NS_PER_S / (double)window.ns;
}

static int compare_rates(const void *a, const void *b)
{
	const double first = rate_of(*(const struct search_window *)a);
	const double second = rate_of(*(const struct search_window *)b);

	return (first > second) - (first < second);
}

/* Windows are kept in order of rate. The slowest and the fastest are left out, as a job may have stumbled. */
double search_rate(const struct search *search, unsigned count)
{
	if (count > SEARCH_COUNT_MAX || search->counts[count].window_count == 0)
		return -1;

	const struct search_count *measured = &search->counts[count];
	const unsigned trimmed = measured->window_count >= WINDOWS_PER_ROUND;
	struct search_window sum = { 0 };

	for (unsigned i = trimmed; i < measured->window_count - trimmed; i++) {
		sum.work += measured->windows[i].work;
		sum.ns += measured->windows[i].ns;
	}
	return rate_of(sum);
}

static unsigned fastest_count(const struct search *search)
{
	unsigned fastest = 1;

	for (unsigned count = 2; count <= search->limit; count++)
		if (search_rate(search, count) > search_rate(search, fastest))
			fastest = count;
	return fastest;
}

unsigned search_best(const struct search *search)
{
	const double top = search_rate(search, fastest_count(search));
	unsigned count = 1;

	if (top <= 0)
		return 0;
	while (search_rate(search, count) < top * (1 - TIE))
		count++;
	return count;
}

static bool is_known_well(const struct search *search, unsigned count)
{
	const struct search_count *measured = &search->counts[count];
	const unsigned windows = measured->window_count;
	const double rate = search_rate(search, count);
	double squares = 0;

	if (windows == SEARCH_WINDOWS_MAX)
		return true;
	if (windows % WINDOWS_PER_ROUND != 0 || rate <= 0)
		return false;
	for (unsigned i = 0; i < windows; i++) {
		const double deviation = rate_of(measured->windows[i]) / rate - 1;

		squares += deviation * deviation;
	}
	return squares <= PRECISION * PRECISION * windows * (windows - 1);
}

/* Returns 0 if nothing is left to measure. */
static unsigned choose_count(const struct search *search)
{
	const unsigned best = search_best(search), fastest = fastest_count(search);
	/* Two further, as jobs that fall into step can leave a dent; more where each adds little. */
	const unsigned farthest = best == 0 ? 1 : MIN(MAX(best + 2, best + best / 3), search->limit);
	unsigned chosen = 0;

	for (unsigned count = 1; count <= MAX(farthest, fastest); count++) {
		const unsigned windows = search->counts[count].window_count;
		const bool contends = (count + 1 >= best && count <= farthest) || count == fastest;

		if ((windows == 0 || (contends && !is_known_well(search, count))) &&
		    (chosen == 0 || windows < search->counts[chosen].window_count))
			chosen = count;
	}
	return chosen;
}

static void begin_window(struct search *search)
{
	const unsigned next = choose_count(search), best = search_best(search);

	search->window = (struct search_window){ 0 };
	search->arranged &= next == search->wanted;
	search->wanted = next ?: MAX(best, 1);
	if (next == 0)
		search->state = best > 0 ? SEARCH_FOUND : SEARCH_NO_WORK;
}

void search_lower_limit(struct search *search, unsigned limit)
{
	search->limit = MIN(search->limit, MAX(limit, 1));
	if (search->wanted > search->limit)
		begin_window(search);
}

void search_interrupt(struct search *search)
{
	search->arranged = search->counted = false;
}

static int64_t window_length_ns(const struct search *search)
{
	return search->window_ns << search->counts[search->wanted].window_count / WINDOWS_PER_ROUND;
}

bool search_holds(const struct search *search, size_t index, size_t job_count)
{
	const size_t turn = search->window.ns * job_count / window_length_ns(search);

	return (index + turn) % job_count >= search->wanted;
}

static const struct search_seen *find_seen(const struct search *search, uint64_t id)
{
	for (size_t i = 0; i < search->seen_count; i++)
		if (search->seen[i].job.id == id)
			return &search->seen[i];
	return NULL;
}

/* What happened between two steps. */
struct interval {
	double work;
	unsigned running;
	bool same_jobs, same_holds, warming_up;
};

static struct interval compare_jobs(struct search *search, const struct search_job *jobs, size_t job_count)
{
	struct interval interval = { .same_jobs = job_count == search->seen_count, .same_holds = true };
	struct search_seen now[SEARCH_JOBS_MAX];

	for (size_t i = 0; i < job_count; i++) {
		const struct search_seen *before = find_seen(search, jobs[i].id);
		/*
		 * Only the first jobs are waited for. Where jobs are short, their starts are part of the
		 * load.
		 */
		const bool awaited = !search->arranged || (before && before->warming_up);

		now[i] = (struct search_seen){ jobs[i], awaited && jobs[i].work == 0 && !jobs[i].held };
		interval.running += !jobs[i].held;
		interval.warming_up |= now[i].warming_up;
		if (!before || jobs[i].work < before->job.work) {
			interval.same_jobs = false;
			continue;
		}
		interval.same_holds &= jobs[i].held == before->job.held;
		interval.work += (double)(jobs[i].work - before->job.work);
	}
	memcpy(search->seen, now, job_count * sizeof(*now));
	search->seen_count = job_count;
	return interval;
}

/* Only after a whole window, as a task's first launches are not its usual ones. */
static void spare_frames(struct search *search)
{
	for (const struct search_seen *seen = search->seen; seen < search->seen + search->seen_count; seen++)
		if (seen->job.task_limit > 0 && seen->job.task_limit < search->limit && !seen->job.held)
			search->limit = search->task_limit = seen->job.task_limit;
}

static void end_window(struct search *search)
{
	struct search_count *measured = &search->counts[search->wanted];

	measured->windows[measured->window_count++] = search->window;
	qsort(measured->windows, measured->window_count, sizeof(search->window), compare_rates);
	spare_frames(search);
	begin_window(search);
}

enum search_state search_step(struct search *search, const struct search_job *jobs, size_t job_count,
			      int64_t now_ns)
{
	const struct interval interval = compare_jobs(search, jobs, MIN(job_count, SEARCH_JOBS_MAX));
	const int64_t began_ns = search->last_step_ns;

	search->last_step_ns = now_ns;
	search->counted = false;
	if (search->state != SEARCH_GOING || (!search->arranged && interval.running != search->wanted))
		return search->state;

	if (!search->arranged)
		search->arranged_ns = now_ns;
	if (!search->arranged || !interval.same_holds ||
	    (interval.warming_up && now_ns - search->arranged_ns < WARM_UP_WINDOWS * search->window_ns))
		search->settled_ns = now_ns + search->window_ns / SETTLING_DIVISOR;
	search->arranged = true;

	/* The last work of a job that has ended is not known, so that interval is left out. */
	search->counted =
		interval.same_jobs && interval.running == search->wanted && began_ns >= search->settled_ns;
	if (search->counted) {
		search->window.work += interval.work;
		search->window.ns += now_ns - began_ns;
		if (search->window.ns >= window_length_ns(search))
			end_window(search);
	}
	return search->state;
}
