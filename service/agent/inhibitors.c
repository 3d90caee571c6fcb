/* These have no signal in common, so they are asked. */
#include "service/agent/activity.h"

#include <stdarg.h>

/* The user's return is not reported while we wait. */
#define PATIENCE_US (500 * UINT64_C(1000))

#define GNOME_INHIBIT_IDLE 8
#define KDE_CHANGE_SCREEN_SETTINGS 4

/*
 * Starts no service. Returns whether the answer failed to come in time, and leaves *ret NULL if there is
 * none.
 */
static bool is_overdue(sd_bus *bus, const char *name, const char *path, const char *interface,
		       const char *method, sd_bus_message **ret, const char *types, ...)
{
	AUTO_UNREF_MESSAGE sd_bus_message *call = NULL;
	va_list arguments;

	if (sd_bus_message_new_method_call(bus, &call, name, path, interface, method) < 0)
		return false;
	va_start(arguments, types);
	sd_bus_message_appendv(call, types, arguments);
	va_end(arguments);
	sd_bus_message_set_auto_start(call, false);
	return sd_bus_call(bus, call, PATIENCE_US, NULL, ret) == -ETIMEDOUT;
}

static bool desktop_holds(sd_bus *session, const char *name, const char *path, const char *interface,
			  const char *method, uint32_t kind)
{
	AUTO_UNREF_MESSAGE sd_bus_message *reply = NULL;
	int holds = is_overdue(session, name, path, interface, method, &reply, "u", kind);

	if (reply)
		sd_bus_message_read(reply, "b", &holds);
	return holds;
}

static bool logind_holds(sd_bus *system)
{
	AUTO_UNREF_MESSAGE sd_bus_message *reply = NULL;
	const char *kinds;

	return is_overdue(system, "org.freedesktop.login1", "/org/freedesktop/login1",
			  "org.freedesktop.DBus.Properties", "Get", &reply, "ss",
			  "org.freedesktop.login1.Manager", "BlockInhibited") ||
	       (reply && sd_bus_message_read(reply, "v", "s", &kinds) > 0 && strstr(kinds, "idle"));
}

bool inhibitors_are_held(sd_bus *system, sd_bus *session)
{
	return logind_holds(system) ||
	       desktop_holds(session, "org.gnome.SessionManager", "/org/gnome/SessionManager",
			     "org.gnome.SessionManager", "IsInhibited", GNOME_INHIBIT_IDLE) ||
	       desktop_holds(session, "org.kde.Solid.PowerManagement",
			     "/org/kde/Solid/PowerManagement/PolicyAgent",
			     "org.kde.Solid.PowerManagement.PolicyAgent", "HasInhibition",
			     KDE_CHANGE_SCREEN_SETTINGS);
}
