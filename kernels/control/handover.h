/*
 * How a process gets its job's control page: it connects to a socket in the abstract namespace and
 * receives one message, which holds its slot number and a sealed memfd. Functions return negative errno.
 */
#pragma once

#include "kernels/control/page.h"

#define SOCKET_VARIABLE "GPUNICE_SOCKET"
#define LAYERS_COPY_VARIABLE "GPUNICE_LAYERS"
#define LAYER_FILE_NAME "libgpunice.so"

/* Return a descriptor. */
int handover_create_page(struct page **ret_page);
int handover_listen(const char *socket_name);

/* A slot of PAGE_PROCESSES means that none was free. */
int handover_send(int connection, int page_fd, uint32_t slot);
int handover_receive(const char *socket_name, struct page **ret_page, uint32_t *ret_slot);
