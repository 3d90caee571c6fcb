#include "service/jobs/control.h"

#include "service/jobs/throttle.h"

#define NO_GPU "the program has no GPU open"
#define NO_LAYER "the program has not loaded the layer"

static struct control enforced(const char *reason)
{
	return (struct control){ CONTROL_ENFORCED, reason };
}

static struct control coarse(const char *reason)
{
	return (struct control){ CONTROL_COARSE, reason };
}

static struct control pending(const char *reason)
{
	return (struct control){ CONTROL_PENDING, reason };
}

static struct control unavailable(const char *reason)
{
	return (struct control){ CONTROL_UNAVAILABLE, reason };
}

const char *control_state_name(enum control_state state)
{
	static const char *const names[] = { "enforced", "coarse", "pending", "unavailable" };

	return names[state];
}

struct control control_from_error(int error, const char *success, const char *unsupported)
{
	switch (error) {
	case 0:
		return enforced(success);
	case -EINPROGRESS:
		return pending("it is being set");
	case -EAGAIN:
		return pending("the GPU is asleep, and is not woken for this");
	case -ETIMEDOUT:
		return unavailable("the driver does not answer");
	case -EOPNOTSUPP:
		return unavailable(unsupported);
	default:
		return unavailable(strerror(-error));
	}
}

static struct control judge_priority_on(const struct gpu_situation *gpu)
{
	if (!gpu->backend->set_priority)
		return unavailable(gpu_priority_note(gpu->backend));
	if (gpu->demotion_withheld)
		return unavailable(
			"Demote=sliced leaves a program that is not sliced at normal, since this driver may "
			"reset a long kernel that is demoted");
	if (gpu->hidden_work)
		return unavailable(gpu->hidden_work);
	if (gpu->priority_error == -ENXIO)
		return unavailable(
			"this driver sets priorities only through a compositor, and the GPU has none");

	struct control control = control_from_error(gpu->priority_error, gpu_priority_note(gpu->backend),
						    "not supported by this GPU's scheduler");
	if (control.state == CONTROL_ENFORCED && gpu->backend->priority_is_weak)
		control.state = CONTROL_COARSE;
	return control;
}

static struct control judge_priority(const struct situation *situation, int64_t priority)
{
	if (priority == PRIORITY_NORMAL)
		return enforced("the program is left alone");
	if (situation->raises_itself)
		return enforced("left to the compositor, which has the right to raise itself");
	if (situation->gpu_count == 0)
		return unavailable(NO_GPU);

	struct control worst = judge_priority_on(situation->gpus);
	for (size_t i = 1; i < situation->gpu_count; i++) {
		const struct control control = judge_priority_on(&situation->gpus[i]);

		if (control.state > worst.state)
			worst = control;
	}
	return worst;
}

static const char *why_unmeasured(const struct gpu_situation *gpu)
{
	if (gpu->hidden_work)
		return gpu->hidden_work;
	if (gpu->usage_error == -ENODATA || gpu->usage_error == -EOPNOTSUPP)
		return "the driver does not count this program's GPU time";
	if (gpu->usage_error == -ENOENT && gpu->backend->usage_from_nvml)
		return "NVIDIA's management library, which counts GPU time, is not installed";
	if ((gpu->usage_error == -ENODEV || gpu->usage_error == -EACCES) && gpu->backend->usage_from_nvml)
		return "NVIDIA's management library, which counts GPU time, cannot reach the GPU from the service";
	return gpu->usage_error ? control_from_error(gpu->usage_error, NULL, NULL).reason : NULL;
}

static struct control judge_share(const struct situation *situation, int64_t share)
{
	const char *unmeasured = NULL;
	bool can_compare = true, counts_residence = false;

	for (const struct gpu_situation *gpu = situation->gpus; gpu < situation->gpus + situation->gpu_count;
	     gpu++) {
		unmeasured = unmeasured ?: why_unmeasured(gpu);
		can_compare &= throttle_can_compare(gpu->backend->accounting);
		counts_residence |= gpu->backend->accounting == GPU_COUNTS_RESIDENCE;
	}
	if (share == SHARE_FULL)
		return enforced("there is no limit");
	if (situation->has_layer && !situation->bypasses_layer) {
		if (unmeasured)
			return enforced(
				"by the layer; any other GPU work of the program cannot be measured here");
		if (!can_compare)
			return enforced(
				"by the layer; on this driver, other GPU work of the program is noticed only while the layer's rests");
		return enforced(situation->built_for_slices ? "by the layer, between slices"
							    : "by the layer, between whole kernels");
	}
	if (situation->gpu_count == 0)
		return pending(NO_GPU);
	if (unmeasured || situation->scope_obstacle)
		return unavailable(unmeasured ?: situation->scope_obstacle);
	if (counts_residence)
		return coarse(
			"by freezing, but this driver's count misses long kernels, and in Linux 6.12 a program that never leaves the engine; those get more");
	return coarse(situation->has_layer ? "by freezing, since some of its GPU work bypasses the layer"
					   : "by freezing, since its GPU work does not go through the layer");
}

static struct control judge_slices(const struct situation *situation)
{
	if (!situation->has_layer)
		return unavailable(NO_LAYER);
	if (situation->is_paced_whole)
		return unavailable("CUDA and HIP kernels are paced whole, and never cut");
	if (!situation->built_for_slices)
		return unavailable("the program was not sliced from its start, so it is only paced");
	return situation->bypasses_layer ? coarse("some of its GPU work bypasses the layer, and is not cut")
					 : enforced("by the layer, for the kernels that can be cut");
}

static struct control judge_scope(const struct situation *situation, const char *success)
{
	if (situation->scope_obstacle)
		return unavailable(situation->scope_obstacle);
	return situation->has_scope ? enforced(success) : pending("its scope is being started");
}

static struct control judge_gpu_memory(const struct situation *situation)
{
	const struct control scope = judge_scope(situation, "by the dmem cgroup controller");

	if (situation->has_dmem && scope.state == CONTROL_ENFORCED && situation->dmem_error == 0)
		return scope;
	if (situation->has_layer)
		return enforced("by the layer, for the allocations that it sees");
	if (!situation->has_dmem)
		return unavailable(NO_LAYER ", and " NO_DMEM);
	if (scope.state == CONTROL_ENFORCED && situation->dmem_error == -EBUSY)
		return unavailable(
			"the program already used more than that, and this kernel takes none back");
	return scope.state == CONTROL_ENFORCED ? control_from_error(situation->dmem_error, NULL, NO_DMEM)
					       : scope;
}

static struct control judge_limit(const struct situation *situation, enum setting setting)
{
	if (situation->has_scope && situation->limits_pending)
		return pending("systemd is being asked");
	if (situation->has_scope && situation->limits_failure)
		return unavailable(situation->limits_failure);
	if (situation->has_scope && situation->missing_controllers & 1u << setting)
		return unavailable("this kernel has no cgroup controller for it");
	return judge_scope(situation, setting == SETTING_IO_WEIGHT
					      ? "by systemd; it counts only on disks that use BFQ or io.cost"
					      : "by systemd");
}

struct control control_judge(const struct situation *situation, enum setting setting, int64_t value)
{
	if (value == 0 && !setting_table[setting].is_automatic)
		return enforced("there is no limit");
	switch (setting) {
	case SETTING_PRIORITY:
		return judge_priority(situation, value);
	case SETTING_DEMOTE:
		return enforced("it matters only where a demotion can cause a reset");
	case SETTING_SHARE:
		return judge_share(situation, value);
	case SETTING_REFRESH_RATE:
		return enforced("it matters only while TimeSlice= is not set");
	case SETTING_TIME_SLICE:
		return judge_slices(situation);
	case SETTING_GPU_MEMORY_MAX:
		return judge_gpu_memory(situation);
	case SETTING_RECOVERY:
		return enforced("by the watchdog");
	case SETTING_HANG_TIMEOUT:
		return situation->has_layer ? enforced("for work that goes through the layer")
					    : unavailable(NO_LAYER);
	default:
		return judge_limit(situation, setting);
	}
}

struct control control_judge_pause(const struct situation *situation)
{
	if (situation->has_layer && !situation->bypasses_layer)
		return enforced("by the layer");
	if (situation->has_layer && situation->scope_obstacle)
		return coarse("only its work through the layer is held, since it cannot be frozen");
	return judge_scope(situation, "by freezing");
}
