#include "lib/bus/client.h"

#include "base/base.h"
#include "lib/text/message.h"

#define START_HINT "start it with: sudo systemctl enable --now gpunice"

int service_connect(sd_bus **ret)
{
	const int error = sd_bus_open_system(ret);

	if (error < 0) {
		say("cannot reach the service, as there is no system bus (%s); " START_HINT,
		    strerror(-error));
		return EXIT_NO_SERVICE;
	}
	return EXIT_SUCCESS;
}

sd_bus_message *service_new_call(sd_bus *bus, const char *method)
{
	sd_bus_message *call = NULL;

	if (sd_bus_message_new_method_call(bus, &call, BUS_NAME, BUS_PATH, BUS_INTERFACE, method) >= 0)
		sd_bus_message_set_allow_interactive_authorization(call, isatty(STDIN_FILENO));
	return call;
}

int service_call(sd_bus *bus, sd_bus_message *call, const char *failure, sd_bus_message **ret_reply)
{
	AUTO_FREE_BUS_ERROR sd_bus_error error = SD_BUS_ERROR_NULL;
	const int result = call ? sd_bus_call(bus, call, SERVICE_TIMEOUT_US, &error, ret_reply) : -ENOMEM;

	return service_explain(result, &error, failure);
}

int service_explain(int result, const sd_bus_error *error, const char *failure)
{
	if (result >= 0)
		return EXIT_SUCCESS;
	if (sd_bus_error_has_names(error, SD_BUS_ERROR_SERVICE_UNKNOWN, SD_BUS_ERROR_NAME_HAS_NO_OWNER)) {
		say("the service is not running; " START_HINT);
		return EXIT_NO_SERVICE;
	}
	say("%s: %s", failure, error->message ?: strerror(-result));
	return EXIT_FAILURE;
}

int service_describe(sd_bus *bus, json_object **ret)
{
	AUTO_UNREF_MESSAGE sd_bus_message *call = NULL, *reply = NULL;
	const char *text;

	sd_bus_message_new_method_call(bus, &call, BUS_NAME, BUS_BRIEF_PATH, BUS_INTERFACE, "Describe");
	const int status = service_call(bus, call, "cannot read the status", &reply);
	if (status != EXIT_SUCCESS)
		return status;
	if (sd_bus_message_read(reply, "s", &text) <= 0 || !(*ret = json_tokener_parse(text))) {
		say("cannot understand the service's answer");
		return EXIT_FAILURE;
	}
	if (json_get_flag(*ret, "brief")) {
		json_fill_in(json_object_object_get(*ret, "jobs"));
		json_object_object_del(*ret, "brief");
	}
	return EXIT_SUCCESS;
}
