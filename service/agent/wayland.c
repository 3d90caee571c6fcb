/*
 * KDE, sway and most other compositors: by ext-idle-notify-v1, or by the protocol of KDE's that it grew from.
 */
#include "base/base.h"
#include "service/agent/activity.h"

#include <errno.h>
#include <string.h>
#include <wayland-client.h>

/* The two differ only in their names and in the order of two arguments, which is too little to generate. */
static const struct wl_interface *no_types[3];
static const struct wl_message alarm_requests[] = { { "destroy", "", no_types } };
static const struct wl_message alarm_events[] = { { "idled", "", no_types }, { "resumed", "", no_types } };
static const struct wl_interface standard_alarm = {
	"ext_idle_notification_v1", 1, 1, alarm_requests, 2, alarm_events
};
static const struct wl_interface older_alarm = {
	"org_kde_kwin_idle_timeout", 1, 1, alarm_requests, 2, alarm_events
};

static const struct wl_message standard_requests[] = { { "destroy", "", no_types },
						       { "get_idle_notification", "nuo", no_types } };
static const struct wl_message older_requests[] = { { "get_idle_timeout", "nou", no_types } };
static const struct wl_interface standard = { "ext_idle_notifier_v1", 1, 2, standard_requests, 0, NULL };
static const struct wl_interface older = { "org_kde_kwin_idle", 1, 1, older_requests, 0, NULL };

static struct {
	struct wl_display *display;
	struct wl_registry *registry;
	struct wl_proxy *seat, *standard, *older, *alarm, *probe;
	bool probe_has_fired;
} wayland;

static void on_idled(void *activity, struct wl_proxy *alarm)
{
	if (alarm == wayland.probe)
		wayland.probe_has_fired = true;
	else
		activity_set(activity, true);
}

static void drop_probe(void)
{
	if (wayland.probe)
		wl_proxy_marshal_flags(wayland.probe, 0, NULL, 1, WL_MARSHAL_FLAG_DESTROY);
	wayland.probe = NULL;
}

static void on_resumed(void *activity, struct wl_proxy *alarm)
{
	if (alarm == wayland.probe)
		return;
	drop_probe();
	activity_set(activity, false);
}

static struct wl_proxy *new_alarm(struct activity *activity, uint32_t timeout_ms)
{
	static void (*handlers[])(void) = { (void (*)(void))on_idled, (void (*)(void))on_resumed };
	struct wl_proxy *alarm = wayland.standard
					 ? wl_proxy_marshal_flags(wayland.standard, 1, &standard_alarm, 1, 0,
								  NULL, timeout_ms, wayland.seat)
					 : wl_proxy_marshal_flags(wayland.older, 0, &older_alarm, 1, 0, NULL,
								  wayland.seat, timeout_ms);

	if (alarm)
		wl_proxy_add_listener(alarm, handlers, activity);
	wl_display_flush(wayland.display);
	return alarm;
}

/*
 * An inhibitor keeps an alarm from firing, but KWin and sway 1.7 do not take back one that has fired. So a
 * video that starts by itself shows only in that a new alarm, set at the last call, has stayed silent.
 */
static bool is_inhibited(struct activity *activity)
{
	const bool stayed_silent = wayland.probe && !wayland.probe_has_fired;

	drop_probe();
	wayland.probe_has_fired = false;
	wayland.probe = new_alarm(activity, 1);
	return stayed_silent;
}

static void on_global(void *data, struct wl_registry *registry, uint32_t name, const char *interface,
		      uint32_t version)
{
	(void)data, (void)version;
	if (!wayland.seat && strcmp(interface, wl_seat_interface.name) == 0)
		wayland.seat = wl_registry_bind(registry, name, &wl_seat_interface, 1);
	else if (!wayland.standard && strcmp(interface, standard.name) == 0)
		wayland.standard = wl_registry_bind(registry, name, &standard, 1);
	else if (!wayland.older && strcmp(interface, older.name) == 0)
		wayland.older = wl_registry_bind(registry, name, &older, 1);
}

static void on_global_removed(void *data, struct wl_registry *registry, uint32_t name)
{
	(void)data, (void)registry, (void)name;
}

static int on_readable(sd_event_source *source, int fd, uint32_t events, void *data)
{
	(void)fd, (void)events, (void)data;
	if (wl_display_dispatch(wayland.display) < 0)
		return sd_event_exit(sd_event_source_get_event(source), -ECONNRESET);
	return 0;
}

int activity_from_wayland(struct activity *activity)
{
	static const struct wl_registry_listener listener = { on_global, on_global_removed };

	if (!(wayland.display = wl_display_connect(NULL)) ||
	    !(wayland.registry = wl_display_get_registry(wayland.display)))
		return -errno;
	wl_registry_add_listener(wayland.registry, &listener, NULL);
	if (wl_display_roundtrip(wayland.display) < 0)
		return -errno;
	if (wayland.seat && (wayland.standard || wayland.older) &&
	    (wayland.alarm = new_alarm(activity, activity->quiet_ms))) {
		activity->is_inhibited = is_inhibited;
		activity_set(activity, false);
	}
	return sd_event_add_io(activity->event, NULL, wl_display_get_fd(wayland.display), EPOLLIN,
			       on_readable, NULL);
}
