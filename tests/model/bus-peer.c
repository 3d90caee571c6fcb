/*
 * Usage: bus-peer system|session [NAME]...
 * Stands in for any program on a bus. It prints each call as "MEMBER ARGUMENT...", and obeys lines of fields
 * that are set apart by "|". In a signature, each letter is one of s, u, t and b.
 *
 *   answer|MEMBER|SIGNATURE|ARGUMENT...                     sets the reply to a call; the default is an empty
 * one emit|DESTINATION|PATH|INTERFACE|MEMBER|SIGNATURE|ARG... sends a signal, to all if the destination is
 * empty
 */
#include "kernels/common/base.h"
#include "service/common/bus_names.h"

#include <err.h>
#include <string.h>
#include <systemd/sd-bus.h>

static sd_bus *bus;
static char *answers[64];
static size_t answer_count;

static char *next_field(char **rest)
{
	return strsep(rest, "|") ?: "";
}

static void finish_and_send(sd_bus_message *message, char *rest)
{
	for (const char *type = next_field(&rest); *type; type++) {
		const char *text = next_field(&rest);
		const uint64_t wide = strtoull(text, NULL, 10);
		const uint32_t narrow = wide;

		sd_bus_message_append_basic(message, *type,
					    *type == 's'   ? text
					    : *type == 't' ? (const void *)&wide
							   : &narrow);
	}
	if (sd_bus_send(bus, message, NULL) < 0)
		errx(EXIT_FAILURE, "cannot send");
}

static void print_call(sd_bus_message *call)
{
	fputs(sd_bus_message_get_member(call), stdout);
	for (const char *type = sd_bus_message_get_signature(call, true); *type; type++) {
		union {
			const char *text;
			uint64_t wide;
			uint32_t narrow;
		} value = { 0 };

		sd_bus_message_read_basic(call, *type, &value);
		if (*type == 's')
			printf(" %s", value.text);
		else
			printf(" %ju", (uintmax_t)(*type == 't' ? value.wide : value.narrow));
	}
	putchar('\n');
}

static int on_call(sd_bus_message *call, void *data, sd_bus_error *error)
{
	AUTO_UNREF_MESSAGE sd_bus_message *reply = NULL;

	(void)data, (void)error;
	print_call(call);
	if (!sd_bus_message_get_expect_reply(call) || sd_bus_message_new_method_return(call, &reply) < 0)
		return 1;
	for (size_t i = answer_count; i-- > 0;) {
		AUTO_FREE char *answer = strdup(answers[i]);
		char *rest = answer;

		if (sd_bus_message_is_method_call(call, NULL, next_field(&rest))) {
			finish_and_send(reply, rest);
			return 1;
		}
	}
	finish_and_send(reply, NULL);
	return 1;
}

static void obey(char *rest)
{
	AUTO_UNREF_MESSAGE sd_bus_message *signal = NULL;

	if (strcmp(next_field(&rest), "answer") == 0 && rest && answer_count < ARRAY_SIZE(answers)) {
		answers[answer_count++] = strdup(rest);
		return;
	}
	const char *destination = next_field(&rest), *path = next_field(&rest),
		   *interface = next_field(&rest);
	if (sd_bus_message_new_signal(bus, &signal, path, interface, next_field(&rest)) < 0 ||
	    (*destination && sd_bus_message_set_destination(signal, destination) < 0))
		errx(EXIT_FAILURE, "that is no signal");
	finish_and_send(signal, rest);
}

static int on_input(sd_event_source *source, int fd, uint32_t events, void *data)
{
	static char line[8192];

	(void)fd, (void)events, (void)data;
	if (!fgets(line, sizeof(line), stdin))
		return sd_event_exit(sd_event_source_get_event(source), 0);
	line[strcspn(line, "\n")] = '\0';
	obey(line);
	return 0;
}

int main(int argc, char **argv)
{
	static sd_event *event;

	setvbuf(stdin, NULL, _IONBF, 0);
	setvbuf(stdout, NULL, _IOLBF, 0);
	/* Input goes first, so that a call gets the answer that was set before it came. */
	if (argc < 2 || (strcmp(argv[1], "system") == 0 ? sd_bus_open_system : sd_bus_open_user)(&bus) < 0 ||
	    sd_event_default(&event) < 0 || sd_bus_attach_event(bus, event, SD_EVENT_PRIORITY_IDLE) < 0 ||
	    sd_event_add_io(event, NULL, STDIN_FILENO, EPOLLIN, on_input, NULL) < 0 ||
	    sd_bus_add_fallback(bus, NULL, "/", on_call, NULL) < 0)
		errx(EXIT_FAILURE, "cannot join the bus");
	for (int i = 2; i < argc; i++)
		if (sd_bus_request_name(bus, argv[i], 0) < 0)
			errx(EXIT_FAILURE, "cannot take %s", argv[i]);
	return sd_event_loop(event) < 0;
}
