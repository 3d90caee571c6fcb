#include "kernels/control/handover.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define PAGE_SEALS (F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL)
#define SHORTEST_PAGE offsetof(struct page, kernels)
#define LOOK_INTERVAL_MS 25

union descriptor_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

const char *handover_service_socket(void)
{
	return secure_getenv(SERVICE_SOCKET_VARIABLE) ?: SERVICE_SOCKET;
}

static socklen_t make_address(const char *name, struct sockaddr_un *ret)
{
	const size_t length = strnlen(name, sizeof(ret->sun_path) - 1);

	*ret = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(ret->sun_path + (name[0] != '/'), name, length);
	return offsetof(struct sockaddr_un, sun_path) + 1 + length;
}

static int close_and_fail(int fd)
{
	const int error = errno;

	close(fd);
	return -error;
}

/* Past the end of a short file the page is the process's own, and so some kernels go unreported. */
static struct page *map_page(int fd, size_t size)
{
	struct page *page =
		mmap(NULL, sizeof(*page), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		return NULL;
	if (mmap(page, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, fd, 0) != MAP_FAILED)
		return page;
	munmap(page, sizeof(*page));
	return NULL;
}

int handover_create_page(const char *name, struct page **ret_page)
{
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };

	/* The limit on file size holds for a memfd too, and passing it is fatal. */
	getrlimit(RLIMIT_FSIZE, &limit);
	const size_t size = MIN(limit.rlim_cur, sizeof(struct page));
	if (size < SHORTEST_PAGE)
		return -EFBIG;

	const int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);
	if (fd < 0)
		return -errno;
	/* Unsealed, a job could shrink the file and kill its supervisor with SIGBUS. */
	if (ftruncate(fd, (off_t)size) < 0 || fcntl(fd, F_ADD_SEALS, PAGE_SEALS) < 0)
		return close_and_fail(fd);
	*ret_page = map_page(fd, size);
	if (!*ret_page)
		return close_and_fail(fd);
	page_init(*ret_page);
	return fd;
}

int handover_listen(const char *socket_name)
{
	struct sockaddr_un address;
	const socklen_t length = make_address(socket_name, &address);
	const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

	if (fd < 0)
		return -errno;
	if (bind(fd, (struct sockaddr *)&address, length) < 0 || listen(fd, SOMAXCONN) < 0)
		return close_and_fail(fd);
	return fd;
}

static struct msghdr make_message(struct iovec *payload, union descriptor_message *control)
{
	return (struct msghdr){
		.msg_iov = payload,
		.msg_iovlen = 1,
		.msg_control = control,
		.msg_controllen = sizeof(*control),
	};
}

int handover_send(int connection, int page_fd, uint32_t slot)
{
	union descriptor_message control = { .bytes = { 0 } };
	struct iovec payload = { &slot, sizeof(slot) };
	const struct msghdr message = make_message(&payload, &control);

	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	control.header.cmsg_len = CMSG_LEN(sizeof(int));
	memcpy(CMSG_DATA(&control.header), &page_fd, sizeof(int));
	return sendmsg(connection, &message, MSG_NOSIGNAL | MSG_DONTWAIT) < 0 ? -errno : 0;
}

static int set_send_timeout(int connection, int64_t timeout_ns)
{
	/* A timeout of zero would be none. */
	const int64_t timeout_us = MAX(timeout_ns / NS_PER_US, 1);
	const struct timeval timeout = { .tv_sec = timeout_us / 1000000, .tv_usec = timeout_us % 1000000 };

	return setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
}

static int connect_to(const char *socket_name, int64_t patience_ns)
{
	const int64_t deadline_ns = now_ns() + patience_ns;
	struct sockaddr_un address;
	const socklen_t length = make_address(socket_name, &address);
	const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	/* Each try gets the time that is left, or a program's own timer signal could keep us here for ever.
	 */
	if (TEMP_FAILURE_RETRY(set_send_timeout(fd, deadline_ns - now_ns())
				       ?: connect(fd, (struct sockaddr *)&address, length)) < 0)
		return close_and_fail(fd);
	return fd;
}

int handover_connect(const char *socket_name, int64_t patience_ns)
{
	const char *directory = secure_getenv("XDG_RUNTIME_DIR");
	const int fd = connect_to(socket_name, patience_ns);
	char path[PATH_MAX];

	/* Abstract names belong to a network namespace, so gpunice run listens here too. */
	if (fd == -ECONNREFUSED && *socket_name != '/' && directory &&
	    FORMAT_INTO(path, "%s/%s", directory, socket_name))
		return connect_to(path, patience_ns);
	return fd;
}

/* Whether it runs, or waits for a core or the disk. Only the kernel can say so in time. */
static bool listener_is_busy(int connection)
{
	struct ucred listener;
	char path[32], stat[128] = "";

	if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &listener, &(socklen_t){ sizeof(listener) }) < 0)
		return false;
	/* From another pid namespace that cannot be seen, and to leave early would be to escape. */
	if (listener.pid == 0)
		return true;
	snprintf(path, sizeof(path), "/proc/%d/stat", listener.pid);
	AUTO_CLOSE const int fd = open(path, O_RDONLY | O_CLOEXEC);
	const char *name_end = fd >= 0 && read(fd, stat, sizeof(stat) - 1) > 0 ? strrchr(stat, ')') : NULL;
	return name_end && (strncmp(name_end, ") R", 3) == 0 || strncmp(name_end, ") D", 3) == 0);
}

int handover_ask(const char *socket_name, int64_t patience_ns)
{
	const int64_t deadline_ns = now_ns() + MAX(patience_ns, BUSY_PATIENCE_NS);
	/* This waits only behind a full backlog, as in a flood. */
	struct pollfd answer = { .fd = handover_connect(socket_name, BUSY_PATIENCE_NS), .events = POLLIN };

	if (answer.fd < 0)
		return answer.fd;
	for (int64_t looked_ns = now_ns(); poll(&answer, 1, LOOK_INTERVAL_MS) <= 0;) {
		const int64_t now = now_ns();

		/* If we were kept from running ourselves, the listener may have been too. */
		if (!listener_is_busy(answer.fd))
			patience_ns -= MIN(now - looked_ns, LOOK_INTERVAL_MS * NS_PER_MS);
		looked_ns = now;
		if (patience_ns <= 0 || now >= deadline_ns) {
			close(answer.fd);
			return -EAGAIN;
		}
	}
	return answer.fd;
}

static int receive_descriptor(const char *socket_name, int64_t patience_ns, uint32_t *ret_slot)
{
	union descriptor_message control = { .bytes = { 0 } };
	struct iovec payload = { ret_slot, sizeof(*ret_slot) };
	struct msghdr message = make_message(&payload, &control);
	AUTO_CLOSE const int connection = handover_ask(socket_name, patience_ns);
	int fd;

	if (connection < 0)
		return connection;
	if (recvmsg(connection, &message, MSG_CMSG_CLOEXEC | MSG_DONTWAIT) < 0)
		return -errno;
	if (!CMSG_FIRSTHDR(&message) || control.header.cmsg_type != SCM_RIGHTS)
		return -EACCES;
	memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

int handover_map_page(int fd, struct page **ret_page)
{
	const int seals = fcntl(fd, F_GET_SEALS);
	struct stat status;

	if (seals < 0 || (seals & PAGE_SEALS) != PAGE_SEALS || fstat(fd, &status) < 0 ||
	    status.st_size < (off_t)SHORTEST_PAGE || status.st_size > (off_t)sizeof(struct page))
		return -EPROTO;
	struct page *page = map_page(fd, status.st_size);
	if (!page)
		return -errno;
	if (page->version != PAGE_VERSION) {
		munmap(page, sizeof(*page));
		return -EPROTO;
	}
	*ret_page = page;
	return 0;
}

int handover_receive(const char *socket_name, int64_t patience_ns, struct page **ret_page, uint32_t *ret_slot)
{
	const int fd = receive_descriptor(socket_name, patience_ns, ret_slot);
	const int error = fd < 0 ? fd : handover_map_page(fd, ret_page);

	if (error)
		close_indirect(&fd);
	return error ?: fd;
}
