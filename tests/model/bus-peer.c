/*
 * Usage: bus-peer system|session [NAME]...
 * Stands in for any program on a bus. It prints each call that it gets, and obeys these lines:
 *
 *   answer|MEMBER|SIGNATURE|ARGUMENT...       sets the reply to a call, which is otherwise empty
 *   emit|DESTINATION|PATH|INTERFACE|MEMBER|SIGNATURE|ARGUMENT...      to all, with no destination
 *   call|DESTINATION|PATH|INTERFACE|MEMBER|SIGNATURE|ARGUMENT...      and prints how that went
 *
 * A signature is made of s, u, t, b, and v for a text in a variant.
 */
#include "base/base.h"
#include "lib/bus/names.h"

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

static sd_bus_message *with_arguments(sd_bus_message *message, char *rest)
{
	for (const char *type = next_field(&rest); *type; type++) {
		const char *text = next_field(&rest);
		const uint64_t wide = strtoull(text, NULL, 10);
		const uint32_t narrow = wide;

		if (*type == 'v')
			sd_bus_message_append(message, "v", "s", text);
		else
			sd_bus_message_append_basic(message, *type,
						    *type == 's'   ? text
						    : *type == 't' ? (const void *)&wide
								   : &narrow);
	}
	return message;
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

		if (sd_bus_message_is_method_call(call, NULL, next_field(&rest)))
			return sd_bus_send(bus, with_arguments(reply, rest), NULL);
	}
	return sd_bus_send(bus, reply, NULL);
}

static void obey(char *rest)
{
	AUTO_UNREF_MESSAGE sd_bus_message *message = NULL;
	AUTO_FREE_BUS_ERROR sd_bus_error error = SD_BUS_ERROR_NULL;
	const char *verb = next_field(&rest);

	if (strcmp(verb, "answer") == 0 && rest && answer_count < ARRAY_SIZE(answers)) {
		answers[answer_count++] = strdup(rest);
		return;
	}
	const char *destination = next_field(&rest), *path = next_field(&rest),
		   *interface = next_field(&rest), *member = next_field(&rest);
	if (strcmp(verb, "call") == 0 &&
	    sd_bus_message_new_method_call(bus, &message, destination, path, interface, member) >= 0) {
		sd_bus_call(bus, with_arguments(message, rest), 0, &error, NULL);
		printf("%s: %s\n", member, error.name ?: "done");
	} else if (sd_bus_message_new_signal(bus, &message, path, interface, member) < 0 ||
		   sd_bus_send_to(bus, with_arguments(message, rest), *destination ? destination : NULL,
				  NULL) < 0) {
		errx(EXIT_FAILURE, "cannot send %s", member);
	}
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
