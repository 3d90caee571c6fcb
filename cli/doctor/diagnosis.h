/* Why OpenCL does not see one GPU. For the judge_*.c files alone. */
#pragma once

#include "cli/doctor/judge.h"

struct diagnosis {
	const struct facts *facts;
	const struct gpu_facts *gpu;
	const struct gpu_compute *compute; /* may be NULL */
	const struct gpu_generation *generation;
	const struct runtime_facts *vendors, *rusticl; /* installed runtimes that could serve it */
	const struct runtime_facts *unfit;	       /* the vendor's, but for other generations */
	bool sibling_is_seen;			       /* a GPU with the same driver */
	bool sibling_is_taken;			       /* by amdkfd */
	bool any_is_seen;
	struct phrase unseen; /* "OpenCL does not see ..." */
};

/* By the kernel's log, or by the versions of a module and its library. False if these explain nothing. */
bool judge_obstacle(const struct diagnosis *diagnosis, json_object *findings);
void judge_no_driver(const struct diagnosis *diagnosis, json_object *findings);

/* No runtime that is installed and enabled is meant for it. */
void judge_no_runtime(const struct diagnosis *diagnosis, json_object *findings);

/* One is, and works, and no node or variable is in its way. */
void judge_unsupported(const struct diagnosis *diagnosis, json_object *findings);

/* Says that amdkfd has left the GPU out, and what PCIe atomics have to do with it. */
void judge_refusal(const struct diagnosis *diagnosis, enum severity severity, json_object *findings);

bool rusticl_is_enabled(const struct diagnosis *diagnosis);

/* What is left to do for Mesa's rusticl to try the GPU. Empty if there is nothing. */
struct phrase rusticl_command(const struct diagnosis *diagnosis);

struct phrase kernel_log_command(const struct gpu_facts *gpu);
