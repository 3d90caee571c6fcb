/* Turns facts into findings. No I/O here. */
#pragma once

#include "cli/doctor/facts.h"
#include "cli/doctor/finding.h"

/* Returns the array of findings. */
json_object *judge(const struct facts *facts);

/* Its parts. */
void judge_gpus(const struct facts *facts, json_object *findings);
void judge_runtimes(const struct facts *facts, json_object *findings);
void judge_cuda(const struct facts *facts, json_object *findings);

/* Whether OpenCL sees the GPU, and if not, why. */
void judge_presence(const struct facts *facts, const struct gpu_facts *gpu, json_object *findings);

/* In its place, where the GPUs are those of Windows. */
void judge_wsl(const struct facts *facts, json_object *findings);

/* For a GPU that amdkfd has taken. */
void judge_atomics(const struct gpu_facts *gpu, json_object *findings);

/* Whether the facts point to atomics as what made amdkfd leave it out. */
bool is_refused_for_atomics(const struct gpu_facts *gpu);

enum visibility {
	GPU_UNLISTED,
	GPU_MAYBE_LISTED, /* a runtime lists some GPUs of its kind, but not all, and gives no addresses */
	GPU_LISTED,
};

enum visibility visibility_of(const struct facts *facts, const struct gpu_facts *gpu);

/* "UHD Graphics 620 (Gen9, i915)" */
struct phrase gpu_title(const struct gpu_facts *gpu);

bool runtime_is_broken(const struct runtime_facts *runtime);

/* A deadline of ours that has passed says little of what it waited for, but no machine is so slow. */
#define AMPLE_TIMEOUT_NS (300 * NS_PER_S)

static inline bool may_be_slow(const struct facts *facts, const struct child_result *result)
{
	return result->end == CHILD_TIMED_OUT && facts->timeout_ns < AMPLE_TIMEOUT_NS;
}

static inline struct phrase wait_longer_command(const struct facts *facts)
{
	return phrase(
		"gpunice doctor --timeout %s",
		format_duration(facts->timeout_ns < 60 * NS_PER_S ? 60 * NS_PER_S : AMPLE_TIMEOUT_NS).text);
}
