/*
 * Which work the resets of one GPU have thrown away. A program is ended only on this evidence, by the service
 * and by gpunice run alike, so all doubt counts for the program.
 */
#pragma once

#include "drm/log.h"
#include "kernels/control/page.h"

#define LOST_WORK_NAMES 8

/* Starts as all zeroes. Times are those of now_ns(), and 0 for never. */
struct lost_work {
	int64_t whole_ns; /* all work was interrupted; i915, xe and amdgpu may send the innocent part again */
	int64_t dead_ns;  /* and the GPU has finished none of it */
	int64_t trouble_ns;  /* anything last went wrong */
	bool last_was_reset; /* and not a mere fault, for a name on the next line */

	/* Those whose work was thrown away. */
	struct lost_work_name {
		pid_t pid; /* or one of its threads */
		int64_t time_ns;
		bool was_starved; /* and so is not to blame */
	} names[LOST_WORK_NAMES];
};

enum place {
	PLACE_ELSEWHERE,
	PLACE_MAYBE_HERE,
	PLACE_HERE,
};

enum loss {
	LOSS_NONE,
	LOSS_POSSIBLE, /* it was in flight on what was reset */
	LOSS_CERTAIN,  /* the driver has named its process, or the GPU has died under it */
};

void lost_work_note(struct lost_work *lost, const struct gpu_event *event, int64_t time_ns);
void lost_work_note_starved(struct lost_work *lost, pid_t pid, int64_t time_ns);

/*
 * When the driver last named this process for a hang or reset. It may have meant an earlier one of the same
 * pid.
 */
int64_t lost_work_named_ns(const struct lost_work *lost, pid_t pid);

/* What became of work that has been in flight since that time. */
enum loss lost_work_judge(const struct lost_work *lost, enum place place, int64_t named_ns,
			  int64_t running_since_ns);

/* Where a process works: the layer knows if the runtime tells, or else the GPUs that it has open decide. */
enum place place_of_work(const struct page_process *work, const struct gpu *gpu, bool has_it_open,
			 bool has_others_open);
