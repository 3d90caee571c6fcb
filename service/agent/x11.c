/* Any desktop on X11, by alarms on the server's IDLETIME counter. */
#include "service/agent/activity.h"

#include <xcb/res.h>
#include <xcb/sync.h>
#include <xcb/xcbext.h>

#define IDLE_COUNTER "IDLETIME"
/* XScreenSaverSuspend(), which video players call, shows only as a resource of this type. */
#define SUSPENSION_TYPE "SaverSuspend"
#define XWAYLAND_EXTENSION "XWAYLAND"

static struct {
	xcb_connection_t *connection;
	xcb_sync_counter_t counter;
	xcb_sync_alarm_t alarm;
	xcb_atom_t suspension;
} x11;

static bool has_extension(xcb_extension_t *extension)
{
	const xcb_query_extension_reply_t *reply = xcb_get_extension_data(x11.connection, extension);

	return reply && reply->present;
}

/* libxcb's accessors look for each name after the padding of their struct, which the wire does not have. */
static xcb_sync_counter_t find_counter(void)
{
	const size_t name_offset = offsetof(xcb_sync_systemcounter_t, name_len) + sizeof(uint16_t);

	free(xcb_sync_initialize_reply(x11.connection, xcb_sync_initialize(x11.connection, 3, 1), NULL));
	AUTO_FREE xcb_sync_list_system_counters_reply_t *reply = xcb_sync_list_system_counters_reply(
		x11.connection, xcb_sync_list_system_counters(x11.connection), NULL);
	const size_t size = reply ? 4 * (size_t)reply->length : 0;

	for (size_t at = 0; at + name_offset + strlen(IDLE_COUNTER) <= size;) {
		const char *entry = (const char *)(reply + 1) + at;
		const xcb_sync_systemcounter_t *counter = (const void *)entry;

		if (counter->name_len == strlen(IDLE_COUNTER) &&
		    memcmp(entry + name_offset, IDLE_COUNTER, counter->name_len) == 0)
			return counter->counter;
		at += roundup(name_offset + counter->name_len, 4);
	}
	return XCB_NONE;
}

/* A comparison, unlike a transition, also fires for what happened before it was set. */
static void await_change(struct activity *activity, bool is_idle)
{
	const xcb_sync_create_alarm_value_list_t values = {
		.counter = x11.counter,
		.value.lo = activity->quiet_ms - is_idle,
		.testType = is_idle ? XCB_SYNC_TESTTYPE_NEGATIVE_COMPARISON
				    : XCB_SYNC_TESTTYPE_POSITIVE_COMPARISON,
	};

	if (x11.alarm)
		xcb_sync_destroy_alarm(x11.connection, x11.alarm);
	x11.alarm = x11.alarm ?: xcb_generate_id(x11.connection);
	xcb_sync_create_alarm_aux(
		x11.connection, x11.alarm,
		XCB_SYNC_CA_COUNTER | XCB_SYNC_CA_VALUE | XCB_SYNC_CA_TEST_TYPE | XCB_SYNC_CA_DELTA, &values);
	xcb_flush(x11.connection);
	activity_set(activity, is_idle);
}

/* Also after any other event, since waiting for a reply reads events and leaves them in libxcb's queue. */
static int take_events(sd_event_source *source, void *data)
{
	struct activity *activity = data;

	for (xcb_generic_event_t *event; (event = xcb_poll_for_event(x11.connection)); free(event)) {
		const xcb_sync_alarm_notify_event_t *alarm = (const void *)event;

		if (x11.alarm &&
		    event->response_type ==
			    xcb_get_extension_data(x11.connection, &xcb_sync_id)->first_event +
				    XCB_SYNC_ALARM_NOTIFY &&
		    alarm->state != XCB_SYNC_ALARMSTATE_DESTROYED)
			await_change(activity, activity->idle_since_ns == 0);
	}
	if (xcb_connection_has_error(x11.connection))
		return sd_event_exit(sd_event_source_get_event(source), -ECONNRESET);
	return 0;
}

static int on_readable(sd_event_source *source, int fd, uint32_t events, void *activity)
{
	(void)fd, (void)events;
	return take_events(source, activity);
}

static bool suspends_saver(uint32_t client)
{
	AUTO_FREE xcb_res_query_client_resources_reply_t *reply = xcb_res_query_client_resources_reply(
		x11.connection, xcb_res_query_client_resources(x11.connection, client), NULL);

	for (int i = 0; reply && i < xcb_res_query_client_resources_types_length(reply); i++)
		if (xcb_res_query_client_resources_types(reply)[i].resource_type == x11.suspension)
			return true;
	return false;
}

static bool is_inhibited(struct activity *activity)
{
	AUTO_FREE xcb_res_query_clients_reply_t *reply =
		xcb_res_query_clients_reply(x11.connection, xcb_res_query_clients(x11.connection), NULL);

	(void)activity;
	for (int i = 0; reply && i < xcb_res_query_clients_clients_length(reply); i++)
		if (suspends_saver(xcb_res_query_clients_clients(reply)[i].resource_base))
			return true;
	return false;
}

int activity_from_x11(struct activity *activity)
{
	static xcb_extension_t xwayland = { XWAYLAND_EXTENSION, 0 };

	x11.connection = xcb_connect(NULL, NULL);
	if (xcb_connection_has_error(x11.connection))
		return -ECONNREFUSED;
	AUTO_FREE xcb_intern_atom_reply_t *atom = xcb_intern_atom_reply(
		x11.connection,
		xcb_intern_atom(x11.connection, false, strlen(SUSPENSION_TYPE), SUSPENSION_TYPE), NULL);

	/* Xwayland counts only the input that goes to its own windows. */
	if (atom && !has_extension(&xwayland) && has_extension(&xcb_sync_id) && has_extension(&xcb_res_id) &&
	    (x11.counter = find_counter())) {
		x11.suspension = atom->atom;
		activity->is_inhibited = is_inhibited;
		await_change(activity, false);
	}

	int error = sd_event_add_io(activity->event, NULL, xcb_get_file_descriptor(x11.connection), EPOLLIN,
				    on_readable, activity);
	if (error >= 0)
		error = sd_event_add_post(activity->event, NULL, take_events, activity);
	return error;
}
