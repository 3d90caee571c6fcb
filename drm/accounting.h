#pragma once

/* What a driver's figure for a client's GPU time really measures. */
enum gpu_accounting {
	GPU_COUNTS_WORK,
	/* Work, but perhaps only once the client leaves the engine. fdinfo tells that it has some in flight.
	 */
	GPU_COUNTS_LATE,
	/* Each job from when it reaches a ring that holds two, so also its wait behind the other, whoever's.
	 */
	GPU_COUNTS_QUEUED,
	/*
	 * Time on the engine, perhaps late. Intel's runtime stays there between kernels, until a thread of
	 * the program sees that it is idle, which a frozen one never does.
	 */
	GPU_COUNTS_RESIDENCE,
	/* The load in fixed periods, each of which goes to one process. */
	GPU_COUNTS_SAMPLES,
};
