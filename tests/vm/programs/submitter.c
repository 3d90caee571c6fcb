/* Fills the queue, without a process for each job. */
#include "lib/queue/client.h"

#include <err.h>

static sd_bus_message *make_call(sd_bus *bus, const char *variable)
{
	sd_bus_message *call = queue_new_call(bus, "Submit", "");
	const char *const lists[] = { "true", variable };

	for (size_t i = 0; i < ARRAY_SIZE(lists); i++) {
		sd_bus_message_open_container(call, 'a', "ay");
		sd_bus_message_append_array(call, 'y', lists[i], strlen(lists[i]));
		sd_bus_message_close_container(call);
	}
	sd_bus_message_append(call, "ayua{ss}a{ss}", 1, '/', 022, 0, 0);
	return call;
}

int main(int argc, char **argv)
{
	AUTO_CLOSE_BUS sd_bus *bus = NULL;
	AUTO_FREE char *variable = NULL;

	if (argc != 3 || asprintf(&variable, "A=%*s", (int)strtol(argv[2], NULL, 10), "") < 0)
		errx(2, "Usage: submitter JOBS BYTES_OF_ENVIRONMENT");

	int status = service_connect(&bus);
	for (long i = strtol(argv[1], NULL, 10); i > 0 && status == EXIT_SUCCESS; i--)
		status = queue_call(make_call(bus, variable), "cannot submit a job", NULL);
	return status;
}
