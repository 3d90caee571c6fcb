/* The log of a command buffer: a copy of each command, and the steps among them that take a device's time. */
#pragma once

#include "kernels/vulkan/pipeline.h"

#define CONSTANT_WORDS 32

struct command {
	struct command *next;
	void (*replay)(const struct command *command, const struct device *device, VkCommandBuffer buffer);
	uint64_t state_key; /* 0, or the state that it sets; a later command with this key replaces it all */
};

/* A dispatch or a transfer, or all of a buffer that cannot be replayed. */
struct step {
	struct step *next;
	const struct command *command;
	struct function *function;
	struct launch_signature signature;
	uint64_t items;
	enum verdict verdict; /* if it is long */
	bool is_transfer;
	struct pipeline *pipeline; /* of a dispatch with a known grid */
	uint32_t base[3], groups[3];
};

/* Each recording has a new one, since a submission may need the old one after the program's wait. */
struct log {
	struct object object;
	struct device *device;
	struct arena arena;
	struct command *commands, *last_command;
	struct step *steps, *last_step;
	unsigned step_count;
	struct hold *holds;

	/* The state while it is recorded. */
	struct pipeline *pipeline;
	uint32_t constants[CONSTANT_WORDS];

	/* Its verdict is VERDICT_SLICED while all can be replayed. Otherwise this ends up as the only step.
	 */
	struct step whole;
	const char *whole_name;
	uint64_t contents;  /* a hash of what the whole consists of */
	bool spans_buffers; /* it suspends or resumes a render pass, so its batch has to stay together */
};

extern const struct hook log_hooks[];

struct log *log_of(VkCommandBuffer buffer);

/* With a reference. Needs core_lock. */
struct log *log_hold_locked(VkCommandBuffer buffer);

void log_append(struct log *log, struct command *command);
void log_add_step(struct log *log, const struct step *step);

/* Keeps the record of an object for as long as the log. Returns it, or NULL with the log given up. */
void *log_keep(struct log *log, unsigned kind, const void *handle);

/* The buffer will run whole. The name has to last as long as the process. */
void log_give_up(struct log *log, enum verdict verdict, const char *name);

/* For work that belongs to no pipeline. The same holds for its name. NULL if memory ran out. */
struct function *function_named(const char *name);
