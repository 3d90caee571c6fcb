#include "service/jobs/client.h"

struct client *client_find(const struct manager *manager, pid_t pid)
{
	struct client *client;

	LIST_FOREACH (client, &manager->clients, link)
		if (client->process.pid == pid)
			return client;
	return NULL;
}

bool client_refresh(struct client *client)
{
	struct process now;

	if (process_read(client->process.pid, &now) && now.start_ticks == client->process.start_ticks)
		client->process = now;
	return (identity_is_outdated(&client->identity, client->process.pid) ||
		identity_has_changed_hands(&client->identity, client->process.pid)) &&
	       identity_read(client->process.pid, &client->identity);
}
