#include "cli/run/resets.h"

#include "lib/incident/kernel_log.h"
#include "lib/incident/lost_work.h"
#include "lib/process/scan.h"
#include "lib/text/message.h"

#include <sys/stat.h>

#define LOOK_INTERVAL_NS (500 * NS_PER_MS)
/* The kernel's PROC_PID_INIT_INO. */
#define FIRST_PID_NAMESPACE 0xeffffffc

struct suspect {
	pid_t pid;
	const struct page_process *work;
	int64_t running_since_ns;
	struct gpu_use use;
	struct gpu *gpus;
	int gpu_count;
};

/* In a container, a pid in the kernel's log is that of another process. */
static bool shares_kernels_pids(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) == 0 && status.st_ino == FIRST_PID_NAMESPACE;
}

/* A line that names no device is about this GPU only if it can be about no other. */
static bool is_about(const struct gpu_event *event, const struct gpu *gpu, const struct suspect *suspect)
{
	if (*event->device)
		return strcmp(event->device, gpu->name) == 0;
	for (int i = 0; i < suspect->gpu_count; i++)
		if ((!*event->driver || strcmp(event->driver, suspect->gpus[i].driver) == 0) !=
		    (&suspect->gpus[i] == gpu))
			return false;
	return true;
}

static enum loss judge_on(sd_journal *journal, const struct gpu *gpu, const struct suspect *suspect,
			  int64_t before_ns)
{
	struct lost_work lost = { 0 };
	struct log_clock clock = { 0 };
	struct gpu_event event;
	bool has_others = false;
	sd_id128_t boot;
	int64_t time_ns;

	for (int i = 0; i < suspect->gpu_count; i++)
		has_others |= &suspect->gpus[i] != gpu && use_includes(&suspect->use, &suspect->gpus[i]);
	const enum place place =
		place_of_work(suspect->work, gpu, use_includes(&suspect->use, gpu), has_others);
	if (place == PLACE_ELSEWHERE || sd_id128_get_boot(&boot) < 0 ||
	    sd_journal_seek_monotonic_usec(journal, boot, suspect->running_since_ns / NS_PER_US) < 0)
		return LOSS_NONE;
	while (kernel_log_next(journal, &clock, &event, &time_ns) > 0 && time_ns <= before_ns)
		if (is_about(&event, gpu, suspect))
			lost_work_note(&lost, &event, time_ns - event.delay_ns);
	return lost_work_judge(&lost, place,
			       shares_kernels_pids() ? lost_work_named_ns(&lost, suspect->pid) : 0,
			       suspect->running_since_ns);
}

static enum loss judge(sd_journal *journal, const struct members *members, int slot, int64_t before_ns)
{
	const struct member *member = &members->slots[slot];
	AUTO_FREE struct gpu *gpus = NULL;
	const int gpu_count = gpu_discover(&gpu_system_roots, &gpus);
	enum loss worst = LOSS_NONE;
	struct finding finding;

	if (!scan_process(member->process.pid, &finding))
		return LOSS_NONE;
	const struct suspect suspect = {
		member->process.pid,
		&members->page->processes[slot],
		member->stall.running_since_ns,
		finding.use,
		gpus,
		gpu_count,
	};
	for (int i = 0; i < gpu_count; i++) {
		const enum loss loss = judge_on(journal, &gpus[i], &suspect, before_ns);

		worst = MAX(worst, loss);
	}
	return worst;
}

static bool is_doubted(const struct resets *resets, const struct members *members, int slot)
{
	return resets->doubted_work_ns[slot] != 0 &&
	       resets->doubted_work_ns[slot] == members->slots[slot].stall.running_since_ns;
}

static void doubt(struct resets *resets, const struct members *members, int slot)
{
	const struct member *member = &members->slots[slot];

	resets->doubted_work_ns[slot] = member->stall.running_since_ns;
	say("kernel %.*s of %s (pid %d) began before a GPU reset and may never finish; the job's other work is "
	    "held until it does (see gpunice incidents)",
	    PAGE_NAME_SIZE, members->page->processes[slot].running_kernel, member->process.name,
	    member->process.pid);
}

int resets_find_stuck(struct resets *resets, const struct members *members, int64_t grace_ns, int64_t now_ns)
{
	for (int slot = 0; slot < PAGE_PROCESSES; slot++)
		if (is_doubted(resets, members, slot))
			members->page->settings.paused_until_ns = now_ns + HEARTBEAT_STALE_NS;
	if (now_ns < resets->next_look_ns)
		return -1;
	for (int slot = 0; slot < PAGE_PROCESSES; slot++) {
		if (members->slots[slot].stall.stalled_ns < grace_ns)
			continue;
		resets->next_look_ns = now_ns + LOOK_INTERVAL_NS;
		if (!resets->journal && kernel_log_open(NULL, &resets->journal) < 0)
			return -1;
		sd_journal_process(resets->journal);

		const enum loss loss = judge(resets->journal, members, slot, now_ns - grace_ns);
		if (loss == LOSS_CERTAIN)
			return slot;
		if (loss == LOSS_POSSIBLE && !is_doubted(resets, members, slot))
			doubt(resets, members, slot);
	}
	return -1;
}

void resets_close(struct resets *resets)
{
	sd_journal_close(resets->journal);
}
