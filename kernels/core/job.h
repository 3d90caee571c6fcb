/* This process as a part of a job: its control page, and the settings on it. */
#pragma once

#include "kernels/control/page.h"
#include "kernels/core/exports.h"

#include <pthread.h>

/*
 * Guards the table of objects, the costs, and the fields that say so. A driver may run the program's
 * callbacks inside any call, and those may call us, so nothing calls a driver while it holds this.
 */
extern pthread_mutex_t core_lock;

extern struct page *job_page;
extern struct page_process *job_process;

/* Above 1, every launch that can be cut is cut into about this many slices, however short it is. */
extern unsigned job_forced_slices;

/*
 * Whether programs are built so that their kernels can be cut. Where they are not, a front end changes
 * nothing that the program can see, and only follows its queues and kernels, so that it can be paced later.
 */
extern bool job_sliceable;

/* False if the process belongs to no job, and the front end should stay out of its way. */
bool job_join(enum api api);

/* Likewise, but also false if nothing limits the job yet. For an API that games and compositors use. */
bool job_join_if_limited(enum api api);

/* Whether that API's front end is at work in this process. */
bool job_has_joined(enum api api);

/* Gives a forked child a slot of its own. It is put off until the child does something, as most only exec. */
void job_rejoin_after_fork(void);

/* False once the supervisor is gone. Nothing waits for the share clock then. */
bool job_is_supervised(int64_t now_ns);
int job_share(int64_t now_ns);
bool job_is_paused(int64_t now_ns);

/* False while no setting concerns the job's launches. */
bool job_is_managed(void);

/* A program that draws or presents is what gpunice protect is there to protect. A rule for it still holds. */
static inline void job_note_drawing(void)
{
	if (job_page->protection == PROTECTION_ON)
		job_page->protection = PROTECTION_EXEMPT;
}

/* One line on the program's stderr. */
__attribute__((format(printf, 1, 2))) void job_warn(const char *format, ...);

/* Tells the user of a launch that the driver failed, once for each kernel of the job. */
void job_report_failure(struct page_kernel *kernel, const char *error_name, int error);

/* Tells the user of a long one, once for each kernel of the job. Unless is_sure, the time may include
 * compiling. */
void job_note_whole_launch(struct page_kernel *kernel, enum verdict verdict, int64_t took_ns, bool is_sure);
