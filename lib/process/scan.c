#include "lib/process/scan.h"

#include "drm/backend.h"
#include "drm/proc.h"
#include "kernels/control/handover.h"
#include "lib/process/helper.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

/* A program opens its GPU early. Without a bound, one process could make every scan take seconds. */
#define DESCRIPTORS_EXAMINED 4096

static bool looks_like_page(const struct statx *status)
{
	static struct statx memfd;

	if (!S_ISREG(status->stx_mode) || status->stx_size != sizeof(struct page))
		return false;
	if (memfd.stx_mask == 0) {
		AUTO_CLOSE const int fd = memfd_create("sample", MFD_CLOEXEC);

		proc_examine(fd, "", &memfd);
	}
	return status->stx_dev_major == memfd.stx_dev_major && status->stx_dev_minor == memfd.stx_dev_minor;
}

static void add_node(struct gpu_use *use, dev_t node)
{
	use->descriptors++;
	for (unsigned i = 0; i < use->node_count; i++)
		if (use->nodes[i] == node)
			return;
	if (use->node_count < USE_NODES)
		use->nodes[use->node_count++] = node;
}

static void read_use(pid_t pid, struct gpu_use *ret)
{
	AUTO_END_WALK struct proc_walk walk = proc_walk_descriptors("/proc", pid);

	*ret = (struct gpu_use){ 0 };
	for (unsigned examined = 0; examined < DESCRIPTORS_EXAMINED && proc_walk_next(&walk); examined++) {
		struct statx status;

		if (!proc_examine(dirfd(walk.directory), walk.name, &status))
			continue;
		const dev_t node = makedev(status.stx_rdev_major, status.stx_rdev_minor);
		if (S_ISCHR(status.stx_mode) && gpu_is_node(node)) {
			add_node(ret, node);
		} else if (ret->page_inode == 0 && looks_like_page(&status)) {
			ret->page_fd = walk.number;
			ret->page_inode = status.stx_ino;
		}
	}
}

bool scan_process(pid_t pid, struct finding *ret)
{
	read_use(pid, &ret->use);
	return process_read(pid, &ret->process);
}

/* A helper, or the child in which that borrows files, and which has its name. */
static bool is_helper(const struct process *process, pid_t service)
{
	return process->parent == service ||
	       (strcmp(process->name, HELPER_NAME) == 0 && process_descends_from(process->pid, service));
}

size_t scan_all(pid_t left_out, struct finding *findings, size_t room)
{
	AUTO_END_WALK struct proc_walk walk = proc_walk_processes();
	size_t count = 0;

	while (count < room && proc_walk_next(&walk)) {
		const pid_t pid = walk.number;
		struct finding *finding = &findings[count];

		if (pid == left_out)
			continue;
		read_use(pid, &finding->use);
		if (!use_is_none(&finding->use) && process_read(pid, &finding->process) &&
		    !is_helper(&finding->process, left_out))
			count++;
	}
	return count;
}

bool use_equals(const struct gpu_use *a, const struct gpu_use *b)
{
	return a->descriptors == b->descriptors && a->page_inode == b->page_inode &&
	       memcmp(a->nodes, b->nodes, sizeof(a->nodes)) == 0;
}

bool use_is_none(const struct gpu_use *use)
{
	return use->descriptors == 0 && use->page_inode == 0;
}

static bool any_node(const struct gpu_use *use, const struct gpu *gpu,
		     bool (*fits)(const struct gpu *, dev_t))
{
	for (unsigned i = 0; i < use->node_count; i++)
		if (fits(gpu, use->nodes[i]))
			return true;
	return false;
}

bool use_includes(const struct gpu_use *use, const struct gpu *gpu)
{
	return any_node(use, gpu, gpu_has_node);
}

bool use_includes_card(const struct gpu_use *use, const struct gpu *gpu)
{
	return any_node(use, gpu, gpu_has_card_node);
}

int scan_open_page(const struct finding *finding, struct page **ret_page)
{
	struct statx status;
	char path[64];

	/* The number may mean another file by now, and opening a device or a pipe has effects. */
	snprintf(path, sizeof(path), "/proc/%d/fd/%d", finding->process.pid, finding->use.page_fd);
	AUTO_CLOSE const int pinned = open(path, O_PATH | O_CLOEXEC);
	if (pinned < 0)
		return -errno;
	if (!proc_examine(pinned, "", &status) || !looks_like_page(&status) ||
	    status.stx_ino != finding->use.page_inode)
		return -ESTALE;

	/* Without O_NONBLOCK, a lease on the file would hold us up. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", pinned);
	const int fd = open(path, O_RDWR | O_CLOEXEC | O_NONBLOCK);
	const int error = fd < 0 ? -errno : handover_map_page(fd, ret_page);
	if (error)
		close_indirect(&fd);
	return error ?: fd;
}
