/*
 * What a GPU runtime does for the test driver's clients. Under xe_ring that includes the thread with which
 * Intel's runtime stops its ring: it looks every 5 ms, and acts if nothing is new
 * (DirectSubmissionController).
 */
#pragma once

#include "base/base.h"
#include "tests/vm/simgpu/simgpu.h"

#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>

static _Atomic unsigned runtime_submissions;

static inline void *runtime_stop_idle_ring(void *fd)
{
	for (unsigned seen = 0, stopped_at = 0;; sleep_ns(5 * NS_PER_MS)) {
		const unsigned count = runtime_submissions;

		if (count == seen && count != stopped_at &&
		    ioctl(*(int *)fd, DRM_IOCTL_SIMGPU_STOP_RING) == 0)
			stopped_at = count;
		seen = count;
	}
	return NULL;
}

static inline void runtime_start(int fd)
{
	static int ring_fd;
	pthread_t thread;

	ring_fd = fd;
	if (ioctl(fd, DRM_IOCTL_SIMGPU_STOP_RING) == 0 &&
	    pthread_create(&thread, NULL, runtime_stop_idle_ring, &ring_fd) != 0)
		errx(EXIT_FAILURE, "cannot start a thread");
}

static inline bool runtime_submit(int fd, const struct simgpu_submit *job)
{
	runtime_submissions++;
	return ioctl(fd, DRM_IOCTL_SIMGPU_SUBMIT, job) == 0;
}
