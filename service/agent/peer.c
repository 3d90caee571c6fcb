#include "service/agent/peer.h"

#include "base/base.h"

#define DRIVER "org.freedesktop.DBus"
#define DRIVER_PATH "/org/freedesktop/DBus"

static bool comes_from(sd_bus_message *message, const char *name)
{
	const char *sender = sd_bus_message_get_sender(message);

	return sender && strcmp(sender, name) == 0;
}

static int on_owner_changed(sd_bus_message *signal, void *data, sd_bus_error *error)
{
	struct peer *peer = data;
	const char *owner;

	(void)error;
	if (!comes_from(signal, DRIVER) || sd_bus_message_read(signal, "sss", NULL, NULL, &owner) <= 0)
		return 0;
	snprintf(peer->owner, sizeof(peer->owner), "%s", owner);
	if (peer->changed)
		peer->changed(peer->data);
	return 0;
}

int peer_follow(struct peer *peer)
{
	AUTO_UNREF_MESSAGE sd_bus_message *reply = NULL;
	const char *owner;
	char match[512];

	if (!FORMAT_INTO(match, "type='signal',sender='" DRIVER "',member='NameOwnerChanged',arg0='%s'",
			 peer->name))
		return -ENAMETOOLONG;
	const int error = sd_bus_add_match(peer->bus, NULL, match, on_owner_changed, peer);
	if (error < 0)
		return error;
	if (sd_bus_call_method(peer->bus, DRIVER, DRIVER_PATH, DRIVER, "GetNameOwner", NULL, &reply, "s",
			       peer->name) >= 0 &&
	    sd_bus_message_read(reply, "s", &owner) > 0)
		snprintf(peer->owner, sizeof(peer->owner), "%s", owner);
	return 0;
}

bool peer_has_sent(const struct peer *peer, sd_bus_message *message)
{
	return comes_from(message, peer->owner);
}
