#include "drm/clients.h"

#include "drm/private.h"

void gpu_clients_clear(struct gpu_clients *clients)
{
	free(clients->items);
	*clients = (struct gpu_clients){ 0 };
}

static const struct gpu_client *find_client(const struct gpu_clients *clients, int64_t client_id)
{
	for (size_t i = 0; client_id != FDINFO_UNKNOWN && i < clients->count; i++)
		if (clients->items[i].info.client_id == client_id)
			return &clients->items[i];
	return NULL;
}

int gpu_clients_add_waking(struct gpu_clients *clients, const struct gpu_roots *roots, const struct gpu *gpu,
			   const struct gpu_process *process)
{
	AUTO_FREE struct gpu_descriptor *descriptors = NULL;
	const int count = gpu_process_list_descriptors(roots, process, &descriptors);

	if (count < 0)
		return count;
	for (int i = 0; i < count; i++) {
		struct gpu_client client = { .pid = process->pid, .descriptor = descriptors[i] };

		if (!gpu_has_minor(gpu, client.descriptor.minor))
			continue;
		const int error = gpu_process_read_fdinfo(roots, process, client.descriptor.fd, &client.info);
		if (error == -ESTALE)
			continue;
		if (error)
			return error;
		if (find_client(clients, client.info.client_id))
			continue;

		struct gpu_client *items = reallocarray(clients->items, clients->count + 1, sizeof(*items));
		if (!items)
			return -ENOMEM;
		clients->items = items;
		items[clients->count++] = client;
	}
	return 0;
}

int gpu_clients_add(struct gpu_clients *clients, const struct gpu_roots *roots, const struct gpu *gpu,
		    const struct gpu_process *process)
{
	/* On xe, reading fdinfo wakes the GPU. */
	return gpu_is_awake(gpu) ? gpu_clients_add_waking(clients, roots, gpu, process) : -EAGAIN;
}

static int64_t advance_client(const struct gpu_clients *before, struct fdinfo *info, int64_t elapsed_ns)
{
	static const struct fdinfo unused;
	const struct gpu_client *earlier = find_client(before, info->client_id);

	if (info->client_id == FDINFO_UNKNOWN)
		return FDINFO_UNKNOWN;
	if (earlier)
		return fdinfo_advance(&earlier->info, info, elapsed_ns);

	/* A file that is new to us may be an old one, whose past does not belong in this interval. */
	const int64_t lifetime_ns = fdinfo_advance(&unused, info, elapsed_ns);
	return MIN(lifetime_ns, MAX(elapsed_ns, 0));
}

int64_t gpu_clients_advance(const struct gpu_clients *before, struct gpu_clients *after, int64_t elapsed_ns)
{
	int64_t sum_ns = after->count > 0 ? FDINFO_UNKNOWN : 0;

	for (size_t i = 0; i < after->count; i++) {
		const int64_t busy_ns = advance_client(before, &after->items[i].info, elapsed_ns);

		if (busy_ns != FDINFO_UNKNOWN)
			sum_ns = saturating_add(MAX(sum_ns, 0), busy_ns);
	}
	return sum_ns;
}

struct gpu_clients gpu_clients_of(const struct gpu_clients *clients, pid_t pid)
{
	struct gpu_clients own = { 0 };

	for (size_t i = 0; i < clients->count; i++)
		if (clients->items[i].pid == pid && own.count++ == 0)
			own.items = &clients->items[i];
	return own;
}

int64_t gpu_clients_memory_bytes(const struct gpu_clients *clients)
{
	int64_t sum = FDINFO_UNKNOWN;

	for (size_t i = 0; i < clients->count; i++) {
		const struct fdinfo *info = &clients->items[i].info;
		const int64_t bytes = info->device_memory_bytes != FDINFO_UNKNOWN ? info->device_memory_bytes
										  : info->memory_bytes;

		if (bytes != FDINFO_UNKNOWN)
			sum = saturating_add(MAX(sum, 0), bytes);
	}
	return sum;
}
