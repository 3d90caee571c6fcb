#include "kernels/control/handover.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define REPLY_TIMEOUT_S 2

union descriptor_message {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

static socklen_t abstract_address(const char *name, struct sockaddr_un *ret)
{
	const size_t length = strnlen(name, sizeof(ret->sun_path) - 1);

	*ret = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(ret->sun_path + 1, name, length);
	return offsetof(struct sockaddr_un, sun_path) + 1 + length;
}

static int close_and_fail(int fd)
{
	const int error = errno;

	close(fd);
	return -error;
}

static struct page *map_page(int fd)
{
	struct page *page = mmap(NULL, sizeof(*page), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return page == MAP_FAILED ? NULL : page;
}

int handover_create_page(struct page **ret_page)
{
	const int fd = memfd_create("gpunice", MFD_CLOEXEC | MFD_ALLOW_SEALING);

	if (fd < 0)
		return -errno;
	/* Unsealed, a job could shrink the file and kill its supervisor with SIGBUS. */
	if (ftruncate(fd, sizeof(struct page)) < 0 ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0)
		return close_and_fail(fd);
	*ret_page = map_page(fd);
	if (!*ret_page)
		return close_and_fail(fd);
	page_init(*ret_page);
	return fd;
}

int handover_listen(const char *socket_name)
{
	struct sockaddr_un address;
	const socklen_t length = abstract_address(socket_name, &address);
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

static int receive_descriptor(const char *socket_name, uint32_t *ret_slot)
{
	const struct timeval timeout = { .tv_sec = REPLY_TIMEOUT_S };
	union descriptor_message control = { .bytes = { 0 } };
	struct iovec payload = { ret_slot, sizeof(*ret_slot) };
	struct msghdr message = make_message(&payload, &control);
	struct sockaddr_un address;
	const socklen_t length = abstract_address(socket_name, &address);
	AUTO_CLOSE const int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	int fd;

	if (connection < 0 ||
	    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout)) < 0 ||
	    TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, length)) < 0 ||
	    TEMP_FAILURE_RETRY(recvmsg(connection, &message, MSG_CMSG_CLOEXEC)) < 0)
		return -errno;
	if (!CMSG_FIRSTHDR(&message) || control.header.cmsg_type != SCM_RIGHTS)
		return -EACCES;
	memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
	return fd;
}

int handover_receive(const char *socket_name, struct page **ret_page, uint32_t *ret_slot)
{
	AUTO_CLOSE const int fd = receive_descriptor(socket_name, ret_slot);
	struct stat status;

	if (fd < 0)
		return fd;
	if (fstat(fd, &status) < 0 || status.st_size != sizeof(struct page))
		return -EPROTO;
	struct page *page = map_page(fd);
	if (!page)
		return -errno;
	if (page->version != PAGE_VERSION) {
		munmap(page, sizeof(*page));
		return -EPROTO;
	}
	*ret_page = page;
	return 0;
}
