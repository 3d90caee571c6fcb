/* A copy of one batch of a submit call, which can be sent to the driver whole or in portions. */
#pragma once

#include "kernels/core/pacer.h"
#include "kernels/vulkan/entries.h"
#include "kernels/vulkan/replay.h"
#include "kernels/vulkan/semaphore.h"
#include "kernels/vulkan/timer.h"

/* In the form of vkQueueSubmit, or else of vkQueueSubmit2. */
struct batch {
	const VkSubmitInfo *one;
	const VkSubmitInfo2 *two;
	VkFence fence;
	bool is_stand_in; /* for the waits of a call that is no submit, so it is never sent */
};

struct submission {
	struct object object;
	struct device *device;
	struct queue *queue;
	struct arena arena;
	struct batch batch;
	bool is_borrowed;    /* it could not be copied, so the program's call has to wait until it is sent */
	bool signals_shared; /* and so it has to for this */
	enum verdict kept_whole; /* why it cannot go in pieces, or VERDICT_SLICED */

	struct point *waits, *signals;
	struct log **logs;
	struct entry *entries; /* the steps of all its buffers */
	unsigned wait_count, signal_count, buffer_count, entry_count;
	void *scratch;

	/* While it is held. */
	STAILQ_ENTRY(submission) link;
	bool is_gated;
	struct work work;
	unsigned next_entry;
	struct cut *cut; /* of that entry */
	struct replay replay;
	bool awaits_measurement;
};

enum stamps {
	STAMPS_NONE,   /* so it is all of the submission */
	STAMPS_AROUND, /* in buffers of their own */
	STAMPS_INSIDE, /* of the replayed buffer, which is its only one */
};

/* A run of its buffers, of which one may be replaced by the timer's. */
struct portion {
	unsigned first_buffer, end_buffer;
	const struct log *replayed;
	unsigned replayed_buffer;
	bool is_first, is_last;
	enum stamps stamps;
};

/* NULL if memory ran out. */
struct submission *submission_new(struct device *device, struct queue *queue, struct batch batch);

/* With `even_early`, a wait for a timeline need not follow its signal. */
bool submission_may_go(const struct submission *submission, bool even_early);

/* With the timer's fence, if there is one. */
VkResult submission_send(struct submission *submission, VkQueue queue, struct portion portion,
			 const struct timer *timer);
