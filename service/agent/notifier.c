#include "service/agent/notifier.h"

#include "lib/text/message.h"

#define SERVER "org.freedesktop.Notifications"
#define SERVER_PATH "/org/freedesktop/Notifications"
#define SERVERS_OWN_TIMEOUT (-1)

static void send_next(void *data);

static uint64_t hash_sender(sd_bus_message *message)
{
	const char *sender = sd_bus_message_get_sender(message) ?: "";

	return hash_bytes(HASH_START, sender, strlen(sender));
}

/* What is waiting is tried again at the next notice, so a desktop with no server costs nothing. */
static int give_up_for_now(struct notifier *notifier, const char *cause)
{
	say("cannot show a notification: %s", cause);
	notifier->is_calling = false;
	if (notifier->has_update)
		send_next(notifier);
	return 0;
}

static const char *failure_of(sd_bus_message *reply)
{
	const sd_bus_error *error = sd_bus_message_get_error(reply);

	return error ? error->message ?: error->name : NULL;
}

static int on_shown(sd_bus_message *reply, void *data, sd_bus_error *error)
{
	struct notifier *notifier = data;
	struct notice *notice = notifier->sending;
	const bool is_same_notice = notice->first_ns == notifier->sending_first_ns;

	(void)error;
	if (sd_bus_error_has_names(sd_bus_message_get_error(reply), SD_BUS_ERROR_NO_REPLY,
				   SD_BUS_ERROR_SERVICE_UNKNOWN, SD_BUS_ERROR_NAME_HAS_NO_OWNER)) {
		notice->is_waiting = true;
		return give_up_for_now(notifier, failure_of(reply));
	}
	if (failure_of(reply))
		say("a notification was refused: %s", failure_of(reply));
	else if (is_same_notice && sd_bus_message_read(reply, "u", &notice->number) > 0)
		notice->server_hash = hash_sender(reply);
	notifier->is_calling = false;
	send_next(notifier);
	return 0;
}

static bool lists_markup(sd_bus_message *capabilities)
{
	const char *capability;

	if (sd_bus_message_enter_container(capabilities, 'a', "s") > 0)
		while (sd_bus_message_read(capabilities, "s", &capability) > 0)
			if (strcmp(capability, "body-markup") == 0)
				return true;
	return false;
}

static int on_capabilities(sd_bus_message *reply, void *data, sd_bus_error *error)
{
	struct notifier *notifier = data;
	int64_t due_ns;
	struct notice *notice = notice_queue_next(&notifier->queue, now_ns(), &due_ns);

	(void)error;
	if (failure_of(reply) || !notice)
		return give_up_for_now(notifier, failure_of(reply) ?: "it is out of date");

	AUTO_FREE char *body = notice_render(notice, lists_markup(reply));
	/* To the very server that answered: its successor may read markup where it did not. */
	const int result = sd_bus_call_method_async(
		notifier->server.bus, NULL, sd_bus_message_get_sender(reply), SERVER_PATH, SERVER, "Notify",
		on_shown, notifier, "susssasa{sv}i", "gpunice",
		notice->server_hash == hash_sender(reply) ? notice->number : 0, "dialog-warning",
		notice->summary, body ?: "", 0, 1, "category", "s", "device.error", SERVERS_OWN_TIMEOUT);

	notice_queue_note_sent(&notifier->queue, notice, now_ns());
	notifier->sending = notice;
	notifier->sending_first_ns = notice->first_ns;
	return result < 0 ? give_up_for_now(notifier, strerror(-result)) : 0;
}

static void send_next(void *data)
{
	struct notifier *notifier = data;
	int64_t due_ns;

	notifier->has_update = notifier->is_calling;
	if (notifier->is_calling || !notice_queue_next(&notifier->queue, now_ns(), &due_ns))
		return;
	if (due_ns > now_ns()) {
		timer_set(&notifier->timer, due_ns);
		return;
	}
	/* This also starts a server that the bus starts on demand. */
	notifier->is_calling =
		sd_bus_call_method_async(notifier->server.bus, NULL, SERVER, SERVER_PATH, SERVER,
					 "GetCapabilities", on_capabilities, notifier, "") >= 0;
}

static int on_notice(sd_bus_message *signal, void *data, sd_bus_error *error)
{
	struct notifier *notifier = data;
	const char *id, *summary, *body;

	(void)error;
	if (peer_has_sent(notifier->service, signal) &&
	    sd_bus_message_read(signal, "sss", &id, &summary, &body) > 0) {
		notice_queue_post(&notifier->queue, id, summary, body, now_ns());
		send_next(notifier);
	}
	return 0;
}

int notifier_start(struct notifier *notifier, const struct peer *service, sd_bus *session)
{
	notifier->service = service;
	notifier->server =
		(struct peer){ .bus = session, .name = SERVER, .changed = send_next, .data = notifier };
	notifier->timer = timer_make(sd_bus_get_event(session), send_next, notifier);

	const int error = peer_follow(&notifier->server);
	return error < 0 ? error
			 : sd_bus_match_signal(service->bus, NULL, BUS_NAME, BUS_PATH, BUS_INTERFACE,
					       "Notice", on_notice, notifier);
}
