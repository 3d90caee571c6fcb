/* One run of the demo: the heavy job and the frame probe, each in a process of its own. */
#pragma once

#include "cli/run/supervisor.h"
#include "kernels/workload/frames.h"

/* The command that the job's process is started with. It is not for users. */
#define TRIAL_JOB_COMMAND "internal-demo-job"

struct trial {
	unsigned device;
	int64_t kernel_ns, pass_ns;
	cl_uint rounds;
	const struct settings *settings; /* NULL: without gpunice */

	struct frames frames;
	double launches_per_s;
	uint64_t checksum;
};

/* Both return false after telling the user why. trial_calibrate() turns the two lengths into rounds. */
bool trial_calibrate(struct trial *trial);
bool trial_run(struct trial *trial);

int trial_job_main(int argc, char **argv);
