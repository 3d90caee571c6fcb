/*
 * What every part of the OpenCL layer shares. entry.c is where it starts, and enqueue.c where a launch does.
 *
 * Locks, outermost first: a queue's enqueue_lock, the worker's pass, core_lock. The worker needs no lock that
 * is held across a call of the program's.
 */
#pragma once

#include "kernels/core/job.h"
#include "kernels/core/object.h"
#include "kernels/icd/devices.h"

enum object_kind {
	OBJECT_QUEUE = FIRST_OBJECT_KIND(API_OPENCL),
	OBJECT_PROGRAM,
	OBJECT_KERNEL,
	OBJECT_MEMORY,
	OBJECT_SAMPLER,
	OBJECT_SVM,
	OBJECT_SLICED_EVENT,
	OBJECT_USER_EVENT,
};

/* The next layer, or the loader's way to the driver. */
extern cl_icd_dispatch driver;

static inline void report_failure(struct page_kernel *kernel, cl_int error)
{
	job_report_failure(kernel, opencl_error_name(error), error);
}

/* Each part puts its entry points into the layer's dispatch table. */
void command_install(cl_icd_dispatch *table);
void device_install(cl_icd_dispatch *table);
void device_filter_install(cl_icd_dispatch *table);
void enqueue_install(cl_icd_dispatch *table);
void event_install(cl_icd_dispatch *table);
void kernel_install(cl_icd_dispatch *table);
void memory_install(cl_icd_dispatch *table);
void program_install(cl_icd_dispatch *table);
void queue_install(cl_icd_dispatch *table);
void transfer_install(cl_icd_dispatch *table);
void wait_install(cl_icd_dispatch *table);
