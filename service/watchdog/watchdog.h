/* The watchdog, as the rest of the service sees it. */
#pragma once

#include "lib/bus/timer.h"
#include "lib/incident/kernel_log.h"
#include "lib/text/json.h"
#include "service/jobs/device.h"
#include "service/watchdog/users.h"

struct watchdog {
	LIST_HEAD(, watch) watches;
	sd_journal *journal;
	struct timer journal_timer;
	struct log_clock log_clock;
	int64_t rung_ns; /* the kernel has logged nothing since */
	char cursor[256];
	bool machine_sleeps;

	struct helper journal_helper;
	struct departure departures[DEPARTURES];
	size_t departure_count;
};

extern const struct hooks watchdog_hooks;

static inline struct watchdog *watchdog_of(const struct manager *manager)
{
	return manager->parts[FEATURE_WATCHDOG];
}

/* The watch outlasts the device. */
static inline struct watch *device_watch(const struct device *device)
{
	return device->parts[FEATURE_WATCHDOG];
}

/* Returns negative errno. Call it before the first GPU is added. */
int watchdog_start(struct manager *manager);

void watchdog_take_uevent(struct manager *manager, sd_device *node);

/* False while its work is held, and after the watchdog has given up on it. */
bool device_takes_low_priority_work(const struct device *device);

void watchdog_resume(const struct device *device);
json_object *watchdog_describe(const struct device *device);
