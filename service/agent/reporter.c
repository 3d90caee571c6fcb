#include "service/agent/reporter.h"

#include "lib/text/message.h"

/* Long enough that typing causes no reports. Also the time between looks at the inhibitors. */
#define QUIET_MS 5000

static int on_answer(sd_bus_message *reply, void *data, sd_bus_error *error)
{
	struct reporter *reporter = data;

	(void)error;
	/* A lost "active" would leave jobs at full speed in front of the user. */
	if (sd_bus_error_has_names(sd_bus_message_get_error(reply), SD_BUS_ERROR_LIMITS_EXCEEDED,
				   SD_BUS_ERROR_NO_REPLY, SD_BUS_ERROR_NO_MEMORY)) {
		reporter->has_told = false;
		timer_set_by(&reporter->timer, now_ns() + reporter->display.quiet_ms * NS_PER_MS / 5);
	}
	return 0;
}

static void tell(struct reporter *reporter, struct presence presence)
{
	const uint64_t idle_us =
		presence.state == PRESENCE_IDLE ? (now_ns() - presence.since_ns) / NS_PER_US : 0;

	if (!*reporter->service->owner || (reporter->has_told && presence.state == reporter->told.state &&
					   presence.since_ns == reporter->told.since_ns))
		return;
	reporter->told = presence;
	reporter->call = sd_bus_slot_unref(reporter->call);
	reporter->has_told =
		sd_bus_call_method_async(reporter->service->bus, &reporter->call, BUS_NAME, BUS_PATH,
					 BUS_INTERFACE, "ReportPresence", on_answer, reporter, "st",
					 presence_names[presence.state], idle_us) >= 0;
}

static void look_at_inhibitors(struct reporter *reporter)
{
	struct activity *display = &reporter->display;

	reporter->is_inhibited = (display->is_inhibited && display->is_inhibited(display)) ||
				 inhibitors_are_held(reporter->service->bus, reporter->session);
	reporter->looked_ns = now_ns();
	if (reporter->is_inhibited)
		reporter->inhibited_ns = reporter->looked_ns;
}

static void update(void *data)
{
	struct reporter *reporter = data;
	const struct activity *activity = reporter->mutter.is_known ? &reporter->mutter : &reporter->display;
	const int64_t interval_ns = activity->quiet_ms * NS_PER_MS;

	if (!activity->is_known || activity->idle_since_ns == 0) {
		reporter->looked_ns = 0;
		tell(reporter,
		     (struct presence){ activity->is_known ? PRESENCE_ACTIVE : PRESENCE_UNKNOWN, 0 });
		return;
	}
	if (now_ns() - reporter->looked_ns >= interval_ns)
		look_at_inhibitors(reporter);
	timer_set(&reporter->timer, reporter->looked_ns + interval_ns);
	/* The end of a film is not the end of two hours away. */
	tell(reporter, reporter->is_inhibited
			       ? (struct presence){ PRESENCE_INHIBITED, 0 }
			       : (struct presence){ PRESENCE_IDLE,
						    MAX(activity->idle_since_ns, reporter->inhibited_ns) });
}

void reporter_tell_again(void *data)
{
	struct reporter *reporter = data;

	reporter->has_told = false;
	update(reporter);
}

static int watch_display(struct activity *display)
{
	if (*(getenv("WAYLAND_DISPLAY") ?: "") || strcmp(getenv("XDG_SESSION_TYPE") ?: "", "wayland") == 0)
		return activity_from_wayland(display);
	return *(getenv("DISPLAY") ?: "") ? activity_from_x11(display) : 0;
}

int reporter_start(struct reporter *reporter, const struct peer *service, sd_bus *session)
{
	const uint32_t quiet_ms = strtoul(getenv("GPUNICE_QUIET_MS") ?: "", NULL, 10) ?: QUIET_MS;
	sd_event *event = sd_bus_get_event(session);

	reporter->service = service;
	reporter->session = session;
	reporter->timer = timer_make(event, update, reporter);
	reporter->mutter = reporter->display = (struct activity){
		.event = event, .quiet_ms = quiet_ms, .changed = update, .data = reporter
	};

	const int display_error = watch_display(&reporter->display);
	if (display_error < 0)
		say("cannot connect to the display: %s", strerror(-display_error));
	return activity_from_mutter(&reporter->mutter, session);
}
