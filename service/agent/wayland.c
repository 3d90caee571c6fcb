/*
 * KDE, sway and most other compositors: by ext-idle-notify-v1, or by the protocol of KDE's that it grew from.
 */
#include "generated/ext-idle-notify-v1.h"
#include "generated/kde-idle.h"
#include "service/agent/activity.h"

static struct {
	struct wl_display *display;
	struct wl_registry *registry;
	struct wl_seat *seat;
	struct ext_idle_notifier_v1 *standard;
	struct org_kde_kwin_idle *older;
	void *alarm, *probe; /* of either protocol, as their alarms have the same request and events */
	bool probe_has_fired;
} wayland;

static void on_idled(void *activity, struct ext_idle_notification_v1 *alarm)
{
	if (alarm == wayland.probe)
		wayland.probe_has_fired = true;
	else
		activity_set(activity, true);
}

static void drop_probe(void)
{
	if (wayland.probe)
		ext_idle_notification_v1_destroy(wayland.probe);
	wayland.probe = NULL;
}

static void on_resumed(void *activity, struct ext_idle_notification_v1 *alarm)
{
	if (alarm == wayland.probe)
		return;
	drop_probe();
	activity_set(activity, false);
}

static void *new_alarm(struct activity *activity, uint32_t timeout_ms)
{
	static const struct ext_idle_notification_v1_listener listener = { on_idled, on_resumed };
	void *alarm;

	if (wayland.standard)
		alarm = ext_idle_notifier_v1_get_idle_notification(wayland.standard, timeout_ms,
								   wayland.seat);
	else
		alarm = org_kde_kwin_idle_get_idle_timeout(wayland.older, wayland.seat, timeout_ms);
	if (alarm)
		ext_idle_notification_v1_add_listener(alarm, &listener, activity);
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
	else if (!wayland.standard && strcmp(interface, ext_idle_notifier_v1_interface.name) == 0)
		wayland.standard = wl_registry_bind(registry, name, &ext_idle_notifier_v1_interface, 1);
	else if (!wayland.older && strcmp(interface, org_kde_kwin_idle_interface.name) == 0)
		wayland.older = wl_registry_bind(registry, name, &org_kde_kwin_idle_interface, 1);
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
