/*
 * What every part of the layer shares.
 *
 * Locks, outermost first: a queue's enqueue_lock, the worker's turn (worker.c), layer_lock. A driver may
 * run the program's callbacks inside any call, and those may call us. So nothing calls the driver while it
 * holds layer_lock, and the worker needs no lock that is held across a call of the program's.
 */
#pragma once

#include "base/base.h"
#include "kernels/icd/opencl.h"

#include <pthread.h>

/* The next layer, or the loader's way to the driver. */
extern cl_icd_dispatch driver;

/* Guards the table of objects and the fields that say so. */
extern pthread_mutex_t layer_lock;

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
