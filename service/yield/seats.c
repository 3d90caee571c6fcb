#include "service/yield/seats.h"

#include "base/base.h"
#include "lib/bus/names.h"
#include "lib/policy/value.h"
#include "lib/text/message.h"

#define REPORTS_PER_USER 8
#define FASTEST_HZ 1000
#define LONGEST_IDLE_US (UINT64_C(1000000) * 86400 * 365)

struct report {
	LIST_ENTRY(report) link;
	struct seats *seats;
	sd_bus_track *caller;
	uid_t uid;
	struct presence presence;
	unsigned refresh_hz;
};

static enum seat_use use_of(const char *session)
{
	AUTO_FREE char *class = NULL, *type = NULL;

	if (sd_session_get_class(session, &class) < 0 || sd_session_get_type(session, &type) < 0)
		return SEAT_DESKTOP;
	if (strcmp(class, "greeter") == 0)
		return SEAT_GREETER;
	return strcmp(type, "tty") == 0 || strcmp(type, "unspecified") == 0 ? SEAT_TEXT : SEAT_DESKTOP;
}

static void read_seats(struct seats *seats)
{
	AUTO_FREE char **names = NULL;
	const int count = sd_get_seats(&names);
	uint64_t hash = HASH_START;

	seats->count = 0;
	for (int i = 0; i < count; free(names[i++])) {
		AUTO_FREE char *session = NULL;
		uid_t uid;

		if (seats->count == SEATS_MAX || sd_seat_get_active(names[i], &session, &uid) < 0)
			continue;
		seats->active[seats->count++] = (struct seat){ use_of(session), uid };
		hash = hash_bytes(hash, session, strlen(session) + 1);
	}
	if (seats->sessions_hash != 0 && hash != seats->sessions_hash)
		seats->switched_ns = now_ns();
	seats->sessions_hash = hash;
}

static int on_logind(sd_event_source *source, int fd, uint32_t events, void *data)
{
	struct seats *seats = data;

	(void)source, (void)fd, (void)events;
	sd_login_monitor_flush(seats->monitor);
	read_seats(seats);
	seats->changed(seats->owner);
	return 0;
}

void seats_start(struct seats *seats, sd_event *event)
{
	if (sd_login_monitor_new(NULL, &seats->monitor) >= 0)
		sd_event_add_io(event, NULL, sd_login_monitor_get_fd(seats->monitor), EPOLLIN, on_logind,
				seats);
	read_seats(seats);
}

static int on_caller_gone(sd_bus_track *caller, void *data)
{
	struct report *report = data;
	struct seats *seats = report->seats;

	LIST_REMOVE(report, link);
	sd_bus_track_unref(caller);
	free(report);
	seats->changed(seats->owner);
	return 1;
}

/* Or makes it. */
static int find_report(struct seats *seats, sd_bus_message *call, uid_t uid, struct report **ret)
{
	struct report *report;
	unsigned count = 0;
	int error;

	LIST_FOREACH (report, &seats->reports, link) {
		if (sd_bus_track_count_sender(report->caller, call) > 0) {
			*ret = report;
			return 0;
		}
		count += report->uid == uid;
	}
	if (count >= REPORTS_PER_USER)
		return -ENOBUFS; /* LimitsExceeded */
	if (!(report = calloc(1, sizeof(*report))))
		return -ENOMEM;
	if ((error = sd_bus_track_new(sd_bus_message_get_bus(call), &report->caller, on_caller_gone,
				      report)) < 0 ||
	    (error = sd_bus_track_add_sender(report->caller, call)) < 0) {
		sd_bus_track_unref(report->caller);
		free(report);
		return error;
	}
	report->seats = seats;
	report->uid = uid;
	report->presence.state = PRESENCE_UNKNOWN;
	LIST_INSERT_HEAD(&seats->reports, report, link);
	*ret = report;
	return 0;
}

int seats_take_report(struct seats *seats, sd_bus_message *call, uid_t uid, sd_bus_error *error)
{
	struct report *report = NULL;
	const char *name = "";
	uint64_t idle_us = 0;
	int64_t state;

	sd_bus_message_read(call, "st", &name, &idle_us);
	if (!parse_name(name, presence_names, PRESENCE_NOBODY, &state))
		return sd_bus_error_set_const(error, SD_BUS_ERROR_INVALID_ARGS,
					      "the state is none of active, inhibited, idle and unknown");

	const int result = find_report(seats, call, uid, &report);
	if (!report)
		return result;
	report->presence =
		(struct presence){ state, now_ns() - (int64_t)MIN(idle_us, LONGEST_IDLE_US) * NS_PER_US };
	seats->changed(seats->owner);
	return sd_bus_reply_method_return(call, "");
}

int seats_take_refresh_rate(struct seats *seats, sd_bus_message *call, uid_t uid)
{
	struct report *report = NULL;
	const int result = find_report(seats, call, uid, &report);
	uint32_t hz = 0;

	if (!report)
		return result;
	sd_bus_message_read(call, "u", &hz);
	report->refresh_hz = MIN(hz, FASTEST_HZ);
	seats->changed(seats->owner);
	return sd_bus_reply_method_return(call, "");
}

unsigned seats_refresh_hz(const struct seats *seats)
{
	unsigned fastest_hz = 0;

	for (const struct seat *seat = seats->active; seat < seats->active + seats->count; seat++) {
		const struct report *report;
		unsigned hz = 0;

		LIST_FOREACH (report, &seats->reports, link)
			if (report->uid == seat->uid)
				hz = MAX(hz, report->refresh_hz);
		if (hz == 0)
			return 0;
		fastest_hz = MAX(fastest_hz, hz);
	}
	return fastest_hz;
}

void seats_notify(const struct seats *seats, uid_t uid, const char *id, const char *summary, const char *body)
{
	AUTO_FREE char *text = printable(body);
	const struct report *report;

	LIST_FOREACH (report, &seats->reports, link) {
		AUTO_UNREF_MESSAGE sd_bus_message *signal = NULL;
		const char *agent = sd_bus_track_first(report->caller);

		if (report->uid == uid && agent && text &&
		    sd_bus_message_new_signal(sd_bus_track_get_bus(report->caller), &signal, BUS_PATH,
					      BUS_INTERFACE, "Notice") >= 0 &&
		    sd_bus_message_set_destination(signal, agent) >= 0 &&
		    sd_bus_message_append(signal, "sss", id, summary, text) >= 0)
			sd_bus_send(NULL, signal, NULL);
	}
}

struct presence seats_presence(const struct seats *seats, bool has_compositor)
{
	static const struct presence nobody = { PRESENCE_NOBODY, 0 };
	struct presence all =
		seats->count > 0 ? nobody : presence_at_seat(SEAT_VACANT, nobody, has_compositor, 0);

	for (const struct seat *seat = seats->active; seat < seats->active + seats->count; seat++) {
		struct presence reported = nobody;
		const struct report *report;

		LIST_FOREACH (report, &seats->reports, link)
			if (report->uid == seat->uid)
				reported = presence_combine(reported, report->presence);
		all = presence_combine(
			all, presence_at_seat(seat->use, reported, has_compositor, seats->switched_ns));
	}
	return all;
}
