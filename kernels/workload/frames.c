#include "kernels/workload/frames.h"

#define PASSES_IN_A_FULL_LAUNCH 512

size_t frames_pass_groups(const struct workload *workload)
{
	return workload->groups / PASSES_IN_A_FULL_LAUNCH;
}

cl_int frames_measure(const struct workload *workload, struct frames *frames)
{
	const int64_t start_ns = now_ns();
	cl_int error = workload_set_rounds(workload, frames->pass_rounds);

	for (frames->count = 0; !error && frames->count < frames->wanted;) {
		int64_t due_ns = start_ns + frames->count * frames->period_ns;

		sleep_ns(due_ns - now_ns());
		const int64_t drawn_ns = now_ns();
		for (unsigned pass = 0; !error && pass < frames->passes; pass++)
			error = workload_run(workload, frames_pass_groups(workload), NULL);

		const int64_t ready_ns = now_ns();
		/* A compositor that fell behind draws once for all the frames that it missed. */
		for (; frames->count < FRAMES_MAX && due_ns <= drawn_ns; due_ns += frames->period_ns)
			frames->wait_ns[frames->count++] = ready_ns - due_ns;
	}
	return error;
}

static int compare_times(const void *a, const void *b)
{
	return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

struct frame_summary frames_summarise(const struct frames *frames)
{
	struct frames sorted = *frames;
	unsigned on_time = 0;

	qsort(sorted.wait_ns, sorted.count, sizeof(*sorted.wait_ns), compare_times);
	while (on_time < sorted.count && sorted.wait_ns[on_time] <= frames->period_ns)
		on_time++;
	return (struct frame_summary){ 100.0 * on_time / sorted.count,
				       sorted.wait_ns[howmany(sorted.count * 99, 100) - 1] };
}
