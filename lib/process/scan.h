/* Finds the processes that have a GPU or a control page open. Nothing here calls a GPU's driver. */
#pragma once

#include "drm/gpu.h"
#include "kernels/control/page.h"
#include "lib/process/process.h"

#define USE_NODES 24

struct gpu_use {
	unsigned descriptors; /* of GPUs */
	unsigned node_count;
	dev_t nodes[USE_NODES];
	int page_fd;	  /* in that process */
	ino_t page_inode; /* 0: it has no page */
};

struct finding {
	struct process process;
	struct gpu_use use;
};

/* False if there is no such process. */
bool scan_process(pid_t pid, struct finding *ret);

/* Returns how many there are. It leaves out the given process and its children. */
size_t scan_all(pid_t left_out, struct finding *findings, size_t room);

bool use_equals(const struct gpu_use *a, const struct gpu_use *b);
bool use_is_none(const struct gpu_use *use);
bool use_includes(const struct gpu_use *use, const struct gpu *gpu);
bool use_includes_card(const struct gpu_use *use, const struct gpu *gpu);

/* Maps the page of a finding, and returns a descriptor for it. */
int scan_open_page(const struct finding *finding, struct page **ret_page);
