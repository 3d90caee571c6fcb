#include "kernels/workload/frames.h"

cl_int frames_measure(const struct workload *workload, struct frames *frames)
{
	const int64_t start_ns = now_ns();

	for (unsigned frame = 0; frame < frames->count;) {
		sleep_ns(start_ns + frame * FRAME_NS - now_ns());
		const int64_t drawn_ns = now_ns();
		const cl_int error = workload_run(workload, 1, NULL);
		const int64_t ready_ns = now_ns();

		if (error)
			return error;
		/* A compositor that fell behind draws once for all the frames that it missed. */
		for (; frame < frames->count && start_ns + frame * FRAME_NS <= drawn_ns; frame++)
			frames->wait_ns[frame] = ready_ns - (start_ns + frame * FRAME_NS);
	}
	return CL_SUCCESS;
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
	while (on_time < sorted.count && sorted.wait_ns[on_time] <= FRAME_NS)
		on_time++;
	return (struct frame_summary){ 100.0 * on_time / sorted.count,
				       sorted.wait_ns[howmany(sorted.count * 99, 100) - 1] };
}
