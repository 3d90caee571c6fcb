/* Who is at each seat by logind, and what their agents have reported. */
#pragma once

#include "lib/policy/presence.h"

#include <sys/queue.h>
#include <systemd/sd-bus.h>
#include <systemd/sd-login.h>

#define SEATS_MAX 16

struct seats {
	void (*changed)(void *owner);
	void *owner;

	sd_login_monitor *monitor;
	size_t count;
	struct seat {
		enum seat_use use;
		uid_t uid;
	} active[SEATS_MAX];
	uint64_t sessions_hash;
	int64_t switched_ns;
	LIST_HEAD(, report) reports;
};

/* Without logind there are no seats. */
void seats_start(struct seats *seats, sd_event *event);

/* Answers ReportPresence. A report lasts for as long as its caller is on the bus. */
int seats_take_report(struct seats *seats, sd_bus_message *call, uid_t uid, sd_bus_error *error);

/* Answers ReportRefreshRate, likewise. */
int seats_take_refresh_rate(struct seats *seats, sd_bus_message *call, uid_t uid);

/* Of the fastest mode that is set; 0 unless an agent tells it for each seat in use. */
unsigned seats_refresh_hz(const struct seats *seats);

/* Sends Notice to those of the user's programs that report, and to nobody else. */
void seats_notify(const struct seats *seats, uid_t uid, const char *id, const char *summary,
		  const char *body);

struct presence seats_presence(const struct seats *seats, bool has_compositor);
