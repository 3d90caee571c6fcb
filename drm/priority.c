#include "drm/priority.h"

#include "drm/clients.h"
#include "drm/private.h"

static int set_clients(const struct gpu_roots *roots, const struct gpu_backend *backend,
		       const struct gpu_process *process, const struct gpu_clients *clients, int master_fd,
		       enum gpu_priority priority, unsigned *files)
{
	int first_error = 0;

	/* One file's failure must not leave the others demoted when this is an undo. */
	for (size_t i = 0; i < clients->count; i++) {
		const struct gpu_client *client = &clients->items[i];
		AUTO_CLOSE int fd =
			gpu_process_borrow(roots, process, &client->descriptor, client->info.client_id);
		const int error = fd < 0 ? fd : backend->set_priority(fd, master_fd, priority);

		if (!error)
			++*files;
		else if (error != -ESTALE && !first_error)
			first_error = error;
	}
	if (first_error)
		return first_error;
	return *files > 0 ? 0 : -ENOENT;
}

int gpu_set_priority(const struct gpu_roots *roots, const struct gpu *gpu, const struct gpu_process *process,
		     const struct gpu_process *master, enum gpu_priority priority,
		     struct gpu_priority_result *ret)
{
	__attribute__((cleanup(gpu_clients_clear))) struct gpu_clients clients = { 0 };
	const struct gpu_backend *backend = gpu_backend_of(gpu);

	*ret = (struct gpu_priority_result){ .hidden_work = gpu_find_hidden_work(roots, gpu, process->pid) };
	if ((unsigned)priority >= GPU_PRIORITY_COUNT)
		return -EINVAL;
	if (!backend->set_priority)
		return -EOPNOTSUPP;
	if (priority != GPU_PRIORITY_NORMAL && !gpu_is_awake(gpu))
		return -EAGAIN;

	const int error = gpu_clients_add_waking(&clients, roots, gpu, process);
	if (error)
		return error;
	if (clients.count == 0)
		return -ENOENT;
	if (!backend->priority_needs_master)
		return set_clients(roots, backend, process, &clients, -1, priority, &ret->files);

	AUTO_CLOSE int master_fd = master ? gpu_process_borrow_master(roots, master, gpu) : -ENXIO;
	/* -ESRCH would tell the caller that the target has ended. */
	if (master_fd < 0)
		return master_fd == -ESRCH ? -ENXIO : master_fd;
	return set_clients(roots, backend, process, &clients, master_fd, priority, &ret->files);
}
