/* The watchdog, as the rest of the service sees it. */
#pragma once

#include "drm/gpu.h"
#include "lib/bus/timer.h"
#include "lib/incident/log_time.h"
#include "lib/text/json.h"

#include <sys/queue.h>
#include <systemd/sd-device.h>
#include <systemd/sd-journal.h>

struct device;
struct manager;

struct watchdog {
	LIST_HEAD(, watch) watches;
	sd_journal *journal;
	struct timer journal_timer;
	struct log_clock log_clock;
	int64_t rung_ns; /* the kernel has logged nothing since */
	char cursor[256];
	bool machine_sleeps;
};

/* Returns negative errno. Call it before the first GPU is added. */
int watchdog_start(struct manager *manager);

/* The watch outlasts the device. NULL if memory is short. */
struct watch *watchdog_add_gpu(struct manager *manager, const struct gpu *gpu);

/*
 * Call it once the manager's devices are up to date, as a GPU that only changed its nodes has not vanished.
 */
void watchdog_notice_devices(struct manager *manager);
void watchdog_take_uevent(struct manager *manager, sd_device *node);

/* After a change of policy. */
void watchdog_reconsider(struct manager *manager);

/* False while its work is held, and after the watchdog has given up on it. */
bool device_takes_low_priority_work(const struct device *device);

void watchdog_resume(const struct device *device);
json_object *watchdog_describe(const struct device *device);
