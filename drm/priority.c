#include "drm/priority.h"

#include "drm/clients.h"
#include "drm/private.h"
#include "drm/subprocess.h"

struct request {
	const struct gpu_roots *roots;
	const struct gpu *gpu;
	const struct gpu_process *process, *master;
	const struct gpu_clients *clients;
	enum gpu_priority priority;
	unsigned *files;
};

static int set_client(const struct request *request, const struct gpu_client *client, int master_fd)
{
	const struct gpu_backend *backend = gpu_backend_of(request->gpu);
	const int fd = gpu_process_borrow(request->roots, request->process, &client->descriptor,
					  client->info.client_id);

	if (fd < 0)
		return fd;
	const bool may_have_raised_itself =
		request->priority == GPU_PRIORITY_NORMAL && backend->priority_needs_master &&
		client->descriptor.minor == request->gpu->card_minor && gpu_file_is_master(fd);
	const int error = backend->set_priority(
		fd, master_fd, may_have_raised_itself ? GPU_PRIORITY_HIGH : request->priority);

	if (!backend->close_blocks_owner)
		close(fd);
	return error;
}

static int set_clients(void *data)
{
	const struct request *request = data;
	int master_fd = -1, first_error = 0;

	if (gpu_backend_of(request->gpu)->priority_needs_master) {
		master_fd = request->master
				    ? gpu_process_borrow_master(request->roots, request->master, request->gpu)
				    : -ENXIO;
		/* -ESRCH would tell the caller that the target has ended. */
		if (master_fd < 0)
			return master_fd == -ESRCH ? -ENXIO : master_fd;
	}
	/* One file's failure must not leave the others demoted when this is an undo. */
	for (size_t i = 0; i < request->clients->count; i++) {
		const int error = set_client(request, &request->clients->items[i], master_fd);

		if (!error)
			++*request->files;
		else if (error != -ESTALE && !first_error)
			first_error = error;
	}
	if (first_error)
		return first_error;
	return *request->files > 0 ? 0 : -ENOENT;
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

	struct request request = { roots, gpu, process, master, &clients, priority, &ret->files };
	return backend->close_blocks_owner ? gpu_run_in_subprocess(set_clients, &request)
					   : set_clients(&request);
}
