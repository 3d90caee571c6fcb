/*
 * How a process gets its job's control page: it connects to a socket and receives one message, which holds
 * its slot number and a sealed memfd. A socket's name is a path if it starts with a slash, and else in the
 * abstract namespace or below XDG_RUNTIME_DIR. Functions return negative errno.
 */
#pragma once

#include "kernels/control/page.h"

#define SOCKET_VARIABLE "GPUNICE_SOCKET"
#define LAYERS_COPY_VARIABLE "GPUNICE_LAYERS"
#define GPU_VARIABLE "GPUNICE_GPU"	   /* the GPUs that a queued job is to see, with commas */
#define SHARE_VARIABLE "GPUNICE_SHARE"	   /* from a scheduler */
#define PROTECT_VARIABLE "GPUNICE_PROTECT" /* 0 exempts a program */
#define LAYER_FILE_NAME "libgpunice.so"
#define CUDA_FILE_NAME "libgpunice-cuda.so"
#define HIP_FILE_NAME "libgpunice-hip.so"
#define AUDIT_FILE_NAME "libgpunice-audit.so"
#define CUDA_DRIVER_LINK "libgpunice-cuda-driver.so" /* the name by which the first loads libcuda.so.1 */

/* Not abstract, since any user could take such a name while the service is down. */
#define SERVICE_DIRECTORY "/run/gpunice"
#define SERVICE_SOCKET SERVICE_DIRECTORY "/socket"
#define CUDA_DIRECTORY SERVICE_DIRECTORY "/cuda" /* see lib/cuda/links.h */
#define SERVICE_SOCKET_VARIABLE "GPUNICE_SERVICE_SOCKET"

/* Every OpenCL program may wait for a stopped service, and only one that is known to have limits for long. */
#define SERVICE_PATIENCE_NS (250 * NS_PER_MS)
#define JOB_PATIENCE_NS (2 * NS_PER_S)
/* On a loaded machine or in a flood the answer is late, and a program that left would escape its rules. */
#define BUSY_PATIENCE_NS (5 * NS_PER_S)

/* Once a user's own rules have changed, the service has systemd start a unit to read them. */
#define OWN_RULES_PATIENCE_NS (5 * NS_PER_S)

/* SERVICE_SOCKET, unless the variable names another. An empty name means not to ask the service. */
const char *handover_service_socket(void);

/* Return a descriptor. */
int handover_create_page(const char *name, struct page **ret_page);
int handover_listen(const char *socket_name);
int handover_connect(const char *socket_name, int64_t patience_ns);

/*
 * Returns a connection on which the answer has arrived, or -EAGAIN if none came. Time in which the listener
 * is busy, and not stopped or asleep, counts only against BUSY_PATIENCE_NS.
 */
int handover_ask(const char *socket_name, int64_t patience_ns);

/* Maps a page from a source that is not trusted. -EPROTO if the file is not a page of this version. */
int handover_map_page(int fd, struct page **ret_page);

/* A slot of PAGE_PROCESSES means that none was free. */
int handover_send(int connection, int page_fd, uint32_t slot);

/* Returns the page's descriptor. While a process keeps that open, the service can find its page. */
int handover_receive(const char *socket_name, int64_t patience_ns, struct page **ret_page,
		     uint32_t *ret_slot);
