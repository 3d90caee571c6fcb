/* A deadline of gpunice doctor's own that has passed says little of what it waited for. */
#pragma once

#include "cli/doctor/judge.h"
#include "lib/policy/value.h"

/* No machine is so slow. */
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
