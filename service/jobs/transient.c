#include "service/jobs/transient.h"

#include "lib/bus/names.h"
#include "service/jobs/log.h"

#include <errno.h>
#include <inttypes.h>

sd_bus_message *transient_new(sd_bus *bus, const char *name, const char *description)
{
	sd_bus_message *message;

	if (sd_bus_message_new_method_call(bus, &message, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER,
					   "StartTransientUnit") < 0)
		return NULL;
	sd_bus_message_append(message, "ss", name, "fail");
	sd_bus_message_open_container(message, 'a', "(sv)");
	sd_bus_message_append(message, "(sv)(sv)", "Description", "s", description, "CollectMode", "s",
			      "inactive-or-failed");
	return message;
}

int transient_send(sd_bus_message *message, sd_bus_slot **slot, sd_bus_message_handler_t handler, void *data)
{
	if (!message)
		return -ENOMEM;
	sd_bus_message_close_container(message);
	sd_bus_message_append(message, "a(sa(sv))", 0);
	return sd_bus_call_async(NULL, slot, message, handler, data, 0);
}

sd_bus_message *transient_begin(sd_bus *bus, const char *kind, const char *description,
				const char *const *command)
{
	sd_id128_t random;
	char name[128];

	if (sd_id128_randomize(&random) < 0)
		return NULL;
	snprintf(name, sizeof(name), "gpunice-%s-%016" PRIx64 ".service", kind, random.qwords[0]);

	sd_bus_message *message = transient_new(bus, name, description);
	if (!message)
		return NULL;
	sd_bus_message_open_container(message, 'r', "sv");
	sd_bus_message_append(message, "s", "ExecStartEx");
	sd_bus_message_open_container(message, 'v', "a(sasas)");
	sd_bus_message_open_container(message, 'a', "(sasas)");
	sd_bus_message_open_container(message, 'r', "sasas");
	sd_bus_message_append(message, "s", command[0]);
	sd_bus_message_append_strv(message, (char **)command);
	sd_bus_message_append(message, "as", 1, "no-env-expand");
	for (int i = 0; i < 4; i++)
		sd_bus_message_close_container(message);
	return message;
}

static int on_reply(sd_bus_message *reply, void *data, sd_bus_error *unused)
{
	const sd_bus_error *error = sd_bus_message_get_error(reply);

	(void)data, (void)unused;
	if (error)
		log_event(LOG_WARNING, "command-failed", NO_SUBJECT, "systemd did not start a command: %s",
			  error->message);
	return 0;
}

int transient_start(sd_bus_message *message)
{
	return transient_send(message, NULL, on_reply, NULL);
}
