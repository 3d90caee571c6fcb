/* What the pacer releases at one time: a middle slice, or whatever waits behind a launch's gate. */
#pragma once

#include "kernels/opencl/launch.h"
#include "kernels/opencl/meter.h"

struct piece {
	struct launch *launch;
	bool is_last;
	struct box box; /* of a slice */
	uint64_t items;
	int64_t estimate_ns; /* 0: unknown */
	int64_t booked_ns;
	int64_t sent_ns;
	int64_t running_ns; /* since when it counts as on the device; 0 while it may be being compiled */
	bool may_compile;
	bool overlaps; /* it was sent while another was on the device */
	cl_event event;
};

/* False while the launch has to wait for a piece that is on the device. */
bool piece_may_follow(const struct launch *launch);

struct piece piece_plan(struct launch *launch);

/* The flag, if any, is set when the piece completes. */
cl_int piece_send(struct piece *piece, _Atomic bool *completed);

/* Learns from a piece that completed. */
void piece_record(const struct piece *piece, const struct measurement *measurement);

/* Tells of a piece that the driver refused or failed. The launch then skips to its last slice. */
void piece_fail(const struct piece *piece, cl_int error);

/* Fails the gate of a launch whose dependencies have failed. */
void piece_cancel(struct launch *launch, cl_int error);
