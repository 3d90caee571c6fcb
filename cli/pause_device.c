#include "cli/commands.h"
#include "cli/run/inventory.h"
#include "lib/queue/client.h"
#include "lib/text/message.h"

#include <fnmatch.h>

static const json_object *find_gpu(const json_object *gpus, const char *text)
{
	const bool is_index = fnmatch("+([0-9])", text, FNM_EXTMATCH) == 0;

	for (size_t i = 0; i < json_length(gpus); i++) {
		const json_object *gpu = json_object_array_get_idx(gpus, i);
		const char *name = json_get_text(gpu, "name") ?: "";

		if (is_index ? strtoul(text, NULL, 10) == i
			     : strcmp(text, name) == 0 || is_address_of(text, name))
			return gpu;
	}
	say("--device '%s' is none of the %zu GPU(s) of gpunice status", text, json_length(gpus));
	return NULL;
}

static int set_drained(sd_bus *bus, const char *name, bool drained)
{
	return queue_call(queue_new_call(bus, "SetDrained", "sb", name, drained),
			  drained ? "cannot drain the GPU" : "cannot resume the GPU", NULL);
}

static int resume(sd_bus *bus, const json_object *gpu)
{
	const char *name = json_get_text(gpu, "name");
	const bool is_drained = json_get_flag(gpu, "drained");
	const bool is_held =
		strcmp(json_get_text(json_object_object_get(gpu, "watchdog"), "state") ?: "", "ok") != 0;
	int status = is_drained ? set_drained(bus, name, false) : EXIT_SUCCESS;

	if (!is_drained && !is_held)
		say("GPU %s is in service already", name);
	if (status != EXIT_SUCCESS || !is_held)
		return status;

	AUTO_UNREF_MESSAGE sd_bus_message *call = service_new_call(bus, "ResumeDevice");
	if (call)
		sd_bus_message_append(call, "s", name);
	status = service_call(bus, call, "cannot resume the GPU", NULL);
	if (status == EXIT_SUCCESS && is_drained)
		say("GPU %s is no longer drained, and the watchdog's hold on it is lifted too", name);
	return status;
}

int pause_device(const char *text, bool pauses)
{
	AUTO_PUT_JSON json_object *status = NULL;
	AUTO_CLOSE_BUS sd_bus *bus = NULL;
	const int exit_status = service_connect(&bus) ?: service_describe(bus, &status);
	const json_object *gpu = exit_status ? NULL : find_gpu(json_object_object_get(status, "gpus"), text);

	if (!gpu)
		return exit_status ?: EXIT_FAILURE;
	return pauses ? set_drained(bus, json_get_text(gpu, "name"), true) : resume(bus, gpu);
}
