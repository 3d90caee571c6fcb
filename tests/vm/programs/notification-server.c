/*
 * A notification server that prints "NUMBER|REPLACES|SUMMARY|BODY" for what it gets. --markup makes it claim
 * markup.
 */
#include "base/base.h"

#include <err.h>
#include <string.h>
#include <systemd/sd-bus.h>

#define NAME "org.freedesktop.Notifications"

static bool reads_markup;

static int on_capabilities(sd_bus_message *call, void *data, sd_bus_error *error)
{
	(void)data, (void)error;
	return sd_bus_reply_method_return(call, "as", reads_markup ? 2 : 1, "body", "body-markup");
}

static int on_notify(sd_bus_message *call, void *data, sd_bus_error *error)
{
	static uint32_t last;
	const char *summary, *body;
	uint32_t replaces;
	const int result = sd_bus_message_read(call, "susss", NULL, &replaces, NULL, &summary, &body);

	(void)data, (void)error;
	if (result < 0)
		return result;
	const uint32_t number = replaces ?: ++last;
	printf("%u|%u|%s|%s\n", number, replaces, summary, body);
	fflush(stdout);
	return sd_bus_reply_method_return(call, "u", number);
}

int main(int argc, char **argv)
{
	static const sd_bus_vtable methods[] = {
		SD_BUS_VTABLE_START(0),
		SD_BUS_METHOD("GetCapabilities", "", "as", on_capabilities, SD_BUS_VTABLE_UNPRIVILEGED),
		SD_BUS_METHOD("Notify", "susssasa{sv}i", "u", on_notify, SD_BUS_VTABLE_UNPRIVILEGED),
		SD_BUS_VTABLE_END,
	};
	static sd_bus *bus;

	reads_markup = argc > 1 && strcmp(argv[1], "--markup") == 0;
	if (sd_bus_open_user(&bus) < 0 ||
	    sd_bus_add_object_vtable(bus, NULL, "/org/freedesktop/Notifications", NAME, methods, NULL) < 0 ||
	    sd_bus_request_name(bus, NAME, 0) < 0)
		errx(EXIT_FAILURE, "cannot take " NAME " on the session bus");
	for (int result; (result = sd_bus_process(bus, NULL)) >= 0;)
		if (result == 0)
			sd_bus_wait(bus, UINT64_MAX);
	return EXIT_SUCCESS;
}
