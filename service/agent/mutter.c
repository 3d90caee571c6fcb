/* GNOME, on Wayland and X11. It has no Wayland protocol for this. */
#include "service/agent/activity.h"

#define MONITOR "org.gnome.Mutter.IdleMonitor"
#define MONITOR_PATH "/org/gnome/Mutter/IdleMonitor/Core"

static struct {
	struct peer peer;
	uint32_t idle_watch; /* any other that fires is the one for the user's return */
} mutter;

static int on_added(sd_bus_message *reply, void *activity, sd_bus_error *error)
{
	(void)error;
	if (!sd_bus_message_is_method_error(reply, NULL) && peer_has_sent(&mutter.peer, reply) &&
	    sd_bus_message_read(reply, "u", &mutter.idle_watch) > 0)
		activity_set(activity, false);
	return 0;
}

static int on_fired(sd_bus_message *signal, void *data, sd_bus_error *error)
{
	struct activity *activity = data;
	uint32_t watch;

	(void)error;
	if (!peer_has_sent(&mutter.peer, signal) || sd_bus_message_read(signal, "u", &watch) <= 0)
		return 0;
	/* That kind fires once, so there is one waiting for as long as the session is idle. */
	if (watch == mutter.idle_watch && activity->idle_since_ns == 0)
		sd_bus_call_method_async(mutter.peer.bus, NULL, mutter.peer.owner, MONITOR_PATH, MONITOR,
					 "AddUserActiveWatch", NULL, NULL, "");
	activity_set(activity, watch == mutter.idle_watch);
	return 0;
}

static void watch_new_owner(void *data)
{
	struct activity *activity = data;

	activity->is_known = false;
	activity->changed(activity->data);
	if (*mutter.peer.owner)
		sd_bus_call_method_async(mutter.peer.bus, NULL, mutter.peer.owner, MONITOR_PATH, MONITOR,
					 "AddIdleWatch", on_added, activity, "t",
					 (uint64_t)activity->quiet_ms);
}

int activity_from_mutter(struct activity *activity, sd_bus *session)
{
	int error;

	mutter.peer = (struct peer){
		.bus = session, .name = MONITOR, .changed = watch_new_owner, .data = activity
	};
	if ((error = sd_bus_match_signal(session, NULL, MONITOR, MONITOR_PATH, MONITOR, "WatchFired",
					 on_fired, activity)) < 0 ||
	    (error = peer_follow(&mutter.peer)) < 0)
		return error;
	watch_new_owner(activity);
	return 0;
}
