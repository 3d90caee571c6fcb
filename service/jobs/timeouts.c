#include "service/jobs/timeouts.h"

#include "base/base.h"
#include "service/jobs/state.h"

int timeouts_apply(const struct gpu *gpu, enum gpu_timeout kind, int64_t value_ns)
{
	struct {
		struct gpu_timeouts values;
		char end;
	} own;
	struct gpu_timeouts replaced;
	char name[GPU_NAME_SIZE + 16];
	int error = 0;

	snprintf(name, sizeof(name), "%s.%d", gpu->name, kind);
	const bool noted = state_read(STATE_TIMEOUTS, name, &own, sizeof(own)) == sizeof(own.values);
	if (value_ns == 0) {
		if (noted && !(error = gpu_timeouts_restore(gpu, &own.values)))
			state_remove(STATE_TIMEOUTS, name);
		return error;
	}
	if (!noted)
		error = gpu_timeouts_read(gpu, kind, &own.values)
				?: state_write(STATE_TIMEOUTS, name, &own.values, sizeof(own.values));
	return error ?: gpu_timeouts_write(gpu, kind, howmany(value_ns, NS_PER_US), &replaced);
}
