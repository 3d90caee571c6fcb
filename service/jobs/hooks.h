/*
 * How a feature plugs into the service: it fills in what it needs of this table, and service/main.c lists the
 * tables. The manager, each device, each job and each job on a GPU keep a pointer for each feature.
 */
#pragma once

#include "base/base.h"

struct client;
struct device;
struct job;
struct job_gpu;
struct manager;
struct sd_device;
struct throttle_reading;

/* Hooks run in this order. */
enum feature {
	FEATURE_WATCHDOG,
	FEATURE_YIELD,
	FEATURE_USAGE,
	FEATURE_QUEUE,
	FEATURE_COUNT,
};

enum part {
	PART_OF_MANAGER,
	PART_OF_DEVICE,
	PART_OF_JOB,
	PART_OF_JOB_GPU,
	PART_COUNT,
};

struct hooks {
	/* So many zero bytes come and go with each object. With 0, the pointer is the feature's to set. */
	size_t sizes[PART_COUNT];

	void (*policy_changed)(struct manager *manager);
	bool (*refuses_device)(struct device *device); /* asked once, before it is added */
	void (*devices_changed)(struct manager *manager);
	void (*take_uevent)(struct manager *manager, struct sd_device *node);

	void (*job_added)(struct job *job);
	void (*job_removed)(struct job *job);
	void (*client_leaving)(const struct client *client);
	void (*job_gpu_added)(struct job_gpu *job_gpu);
	void (*job_gpu_removed)(struct job_gpu *job_gpu);

	void (*decide)(struct job *job); /* once its settings are known, and before they are enforced */
	bool (*holds)(const struct job *job);
	void (*beat)(struct job *job, int64_t now_ns); /* for a job that has a page and any setting */
	bool (*wants_usage)(const struct job_gpu *job_gpu);
	void (*take_usage)(struct job_gpu *job_gpu, const struct throttle_reading *reading);
};

#define RUN_HOOKS(manager, hook, ...)                                                                        \
	do {                                                                                                 \
		for (enum feature feature = 0; feature < FEATURE_COUNT; feature++)                           \
			if ((manager)->hooks[feature].hook)                                                  \
				(manager)->hooks[feature].hook(__VA_ARGS__);                                 \
	} while (0)

#define ANY_HOOK(manager, hook, ...)                                                                         \
	({                                                                                                   \
		bool any = false;                                                                            \
		for (enum feature feature = 0; !any && feature < FEATURE_COUNT; feature++)                   \
			any = (manager)->hooks[feature].hook && (manager)->hooks[feature].hook(__VA_ARGS__); \
		any;                                                                                         \
	})

/* A zeroed object with the features' parts behind it, to be freed as one. NULL if memory is short. */
#define OBJECT_NEW(hooks, part, type) object_new(hooks, part, sizeof(type), offsetof(type, parts))
void *object_new(const struct hooks hooks[FEATURE_COUNT], enum part part, size_t size, size_t parts_offset);
