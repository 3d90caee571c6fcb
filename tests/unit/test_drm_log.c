#include "drm/backend.h"
#include "tests/unit/unit.h"

#define AMD "amdgpu 0000:03:00.0: amdgpu: "
#define I915 "i915 0000:00:02.0: [drm] "
#define XE "xe 0000:04:00.0: [drm] "
#define NOUVEAU "nouveau 0000:01:00.0: "
#define RADEON "radeon 0000:01:00.0: "
#define XID "NVRM: Xid (PCI:0000:01:00): "
#define MSM "msm_dpu ae01000.mdp: [drm:recover_worker [msm]] *ERROR* 6.3.0.2: "

/* "type/reach driver device engine [process] pid xid", or "" for no event. */
static const char *describe(const char *line)
{
	static const char *const types[] = { "hang",  "fault",	   "lost",  "culprit",
					     "reset", "recovered", "failed" };
	static char text[512];
	struct gpu_event event;

	if (!gpu_log_parse(line, &event))
		return "";
	snprintf(text, sizeof(text), "%s/%d %s %s %s [%s] %d %u", types[event.type], event.reach,
		 event.driver, event.device, event.engine, event.process, event.pid, event.xid);
	return text;
}

#define CHECK(line, expected) assert_string_equal(describe(line), expected)

TEST(amdgpu_wordings_old_and_new)
{
	CHECK(AMD "ring comp_1.0.1 timeout, signaled seq=1, emitted seq=2",
	      "hang/0 amdgpu 0000:03:00.0 comp_1.0.1 [] 0 0");
	CHECK("[drm:amdgpu_job_timedout [amdgpu]] *ERROR* ring sdma0 timeout, last signaled seq=1",
	      "hang/0 amdgpu  sdma0 [] 0 0");
	CHECK("[drm:amdgpu_job_timedout.cold] *ERROR* GPU Recovery Failed: -110", "failed/2 amdgpu   [] 0 0");
	CHECK("amdgpu 0000:03:00.0:  Process my app pid 70 thread my app:cs0 pid 71",
	      "culprit/0 amdgpu 0000:03:00.0  [my app] 70 0");
	CHECK(AMD "Process information: process  pid 0 thread  pid 0",
	      "culprit/0 amdgpu 0000:03:00.0  [] 0 0");
	CHECK(AMD
	      "[mmhub0] retry page fault (src_id:0 ring:0 vmid:1 pasid:2, for process a pid 70 thread b pid 71)",
	      "fault/0 amdgpu 0000:03:00.0  [a] 70 0");
	CHECK(AMD "[gfxhub] VMC page fault (src_id:0 ring:9 vm_id:1 pas_id:0)",
	      "fault/0 amdgpu 0000:03:00.0  [] 0 0");
	CHECK(AMD "GPU reset begin!. Source:  1", "reset/2 amdgpu 0000:03:00.0  [] 0 0");
	CHECK(AMD "Ring gfx reset succeeded", "recovered/1 amdgpu 0000:03:00.0 gfx [] 0 0");
	CHECK(AMD "GPU reset(3) failed with error -5", "failed/2 amdgpu 0000:03:00.0  [] 0 0");
	CHECK(AMD "device lost from bus!", "lost/0 amdgpu 0000:03:00.0  [] 0 0");
	CHECK("kfd kfd: amdgpu: qcm fence wait loop timeout expired", "hang/0 amdgpu   [] 0 0");
}

TEST(intel_wordings_old_and_new)
{
	CHECK(I915 "GPU HANG: ecode 12:1:85dffffb, in a b [70]", "hang/0 i915 0000:00:02.0  [a b] 70 0");
	CHECK("[drm] GPU HANG: ecode 9:0:0x85dffffb, in Xorg [70], reason: Hang on rcs0, action: reset",
	      "hang/0 i915   [Xorg] 70 0");
	CHECK(I915 "GT1: Resetting chip for stopped heartbeat on vcs0",
	      "reset/1 i915 0000:00:02.0 vcs0 [] 0 0");
	CHECK("i915 0000:00:02.0: Resetting rcs0 for hang on rcs0", "reset/1 i915 0000:00:02.0 rcs0 [] 0 0");
	CHECK("Fence expiration time out i915-0000:00:02.0:job[70]:1a!",
	      "hang/0 i915 0000:00:02.0  [job] 70 0");
	CHECK(XE "GT0: Timedout job: seqno=1, lrc_seqno=1, guc_id=2, flags=0x4 in job [70]",
	      "hang/1 xe 0000:04:00.0  [job] 70 0");
	CHECK(XE "Timedout job: seqno=1, guc_id=2, flags=0x0 in no process [-1]",
	      "hang/1 xe 0000:04:00.0  [] 0 0");
	CHECK(XE "Engine memory cat error: guc_id=2", "fault/1 xe 0000:04:00.0  [] 0 0");
	CHECK(XE "Tile0: GT0: reset done", "recovered/2 xe 0000:04:00.0  [] 0 0");
	CHECK(XE "device wedged, needs recovery", "failed/0 xe 0000:04:00.0  [] 0 0");
}

TEST(nvidia_and_nouveau_wordings)
{
	CHECK(XID "31, pid=70, name=sh, Ch 00000030, intr 0", "fault/1 nvidia 0000:01:00.0  [sh] 70 31");
	CHECK(XID "79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus.",
	      "lost/0 nvidia 0000:01:00.0  [] 0 79");
	CHECK("NVRM: The NVIDIA GPU 0000:01:00.0\nNVRM: (PCI ID: 10de:0001) installed in this system has\nNVRM: fallen off the bus",
	      "lost/0 nvidia 0000:01:00.0  [] 0 0");
	CHECK(XID "8, pid=70, Channel 00000001", "hang/1 nvidia 0000:01:00.0  [] 70 8");
	CHECK(XID "45, pid=70, name=job, Ch 00000001", "culprit/0 nvidia 0000:01:00.0  [job] 70 45");
	CHECK("NVRM: Xid (PCI:0000:CB:00 GPU-I:05): 999, pid=70, name=job, new",
	      "fault/0 nvidia 0000:cb:00.0  [job] 70 999");
	CHECK(XID "154, GPU recovery action changed from 0x0 (None) to 0x2 (Node Reboot Required)",
	      "failed/0 nvidia 0000:01:00.0  [] 0 0");
	CHECK(XID "154, GPU recovery action changed from 0x1 (GPU Reset Required) to 0x0 (None)",
	      "recovered/0 nvidia 0000:01:00.0  [] 0 154");
	CHECK(NOUVEAU "job[70]: job timeout, channel 4 killed!", "hang/1 nouveau 0000:01:00.0  [job] 70 0");
	CHECK(NOUVEAU "gsp: rc engn:00000001 chid:4 gfid:0 level:2 type:109 scope:1 fault_type:00000000",
	      "hang/1 nouveau 0000:01:00.0  [] 0 109");
	CHECK(NOUVEAU
	      "fifo: fault 00 [READ] at 0000000000001000 engine 00 [GR] client 01 [GPC0/T1_0] reason 02 [PTE] on channel 2 [007fa31000 job[70]]",
	      "fault/0 nouveau 0000:01:00.0  [job] 70 0");
}

TEST(system_on_chip_wordings)
{
	CHECK(MSM "offending task: job (job --x: hangcheck recover!)",
	      "culprit/0 msm ae01000.mdp  [job] 0 0");
	CHECK("adreno 5000000.gpu: [drm:a6xx_irq] *ERROR* gpu fault ring 0 fence 2a status 1",
	      "fault/0 msm   [] 0 0");
	CHECK("panfrost 1800000.gpu: gpu sched timeout, js=1, config=0x0",
	      "hang/1 panfrost 1800000.gpu  [] 0 0");
	CHECK("panthor fb000000.gpu: [drm] job timeout: pid=70, comm=job, seqno=3",
	      "hang/1 panthor fb000000.gpu  [job] 70 0");
	CHECK("panthor fb000000.gpu: [drm] CS_FATAL: pid=70, comm=a b",
	      "fault/1 panthor fb000000.gpu  [a b] 70 0");
	CHECK("[drm:v3d_reset [v3d]] *ERROR* Resetting GPU for hang.", "reset/2 v3d   [] 0 0");
}

TEST(resets_that_fail_or_never_come)
{
	CHECK(I915 "*ERROR* GT0: intel_gt_reset_global timed out, cancelling all in-flight rendering.",
	      "failed/2 i915 0000:00:02.0  [] 0 0");
	CHECK(I915 "*ERROR* Failed to re-initialize GPU[0], declaring it wedged!",
	      "failed/0 i915 0000:00:02.0  [] 0 0");
	CHECK(I915 "*ERROR* Lost access to MMIO BAR; all registers now read back as 0xFFFFFFFF!",
	      "lost/0 i915 0000:00:02.0  [] 0 0");
	CHECK(AMD "GPU jobs stop begin!. Source:  2", "failed/2 amdgpu 0000:03:00.0  [] 0 0");
	CHECK("NVRM: GPU0 nvCheckOkFailedNoLog: Check failed: Reset required [NV_ERR_RESET_REQUIRED] (0x00000062) returned from x",
	      "failed/0 nvidia   [] 0 0");
	CHECK("NVRM: nvCheckOkFailedNoLog: Check failed: GPU lost from the bus [NV_ERR_GPU_IS_LOST] (0x0000000F)",
	      "lost/0 nvidia   [] 0 0");
	CHECK(XID "154, GPU recovery action changed from 0x0 (None) to 0x5 (Recover IMEX Domain)", "");
	CHECK(XID
	      "154, pid=70, name=job, GPU recovery action changed from 0x0 (None) to 0x1 (GPU Reset Required)",
	      "failed/0 nvidia 0000:01:00.0  [] 0 0");
	CHECK(XID "13, pid=70, name=): 154, , Graphics Exception",
	      "fault/1 nvidia 0000:01:00.0  [): 154] 70 13");
}

TEST(firmware_and_the_drivers_own_work)
{
	CHECK(AMD "MES failed to respond to msg=MISC (WAIT_REG_MEM)", "hang/0 amdgpu 0000:03:00.0  [] 0 0");
	CHECK(AMD "MES(0, 1) failed to respond to msg=3", "hang/0 amdgpu 0000:03:00.0  [] 0 0");
	CHECK(AMD "MES(1) ring buffer is full.", "hang/0 amdgpu 0000:03:00.0  [] 0 0");
	CHECK(AMD "Queues reset on process job tid 70 thread job pid 71",
	      "culprit/0 amdgpu 0000:03:00.0  [job] 70 0");
	CHECK(AMD "{3} Uncorrectable hardware error(ERREVENT_ATHUB_INTERRUPT) detected!",
	      "fault/0 amdgpu 0000:03:00.0  [] 0 0");
	CHECK(XE "*ERROR* Tile0: GT0: Memory CAT error reported by GuC!", "fault/0 xe 0000:04:00.0  [] 0 0");
	CHECK(XE "GT0: Kernel-submitted job timed out", "hang/0 xe 0000:04:00.0  [] 0 0");
	CHECK(XE "GT0: VM job timed out on non-killed execqueue", "hang/0 xe 0000:04:00.0  [] 0 0");
	CHECK(XE "*ERROR* GT0: No forward process on H2G, reset required", "hang/0 xe 0000:04:00.0  [] 0 0");
	CHECK(I915 "*ERROR* GuC engine reset request failed on 0:0 (rcs0) because 0x00000000",
	      "hang/0 i915 0000:00:02.0 rcs0 [] 0 0");
	CHECK("nvidia-modeset: ERROR: GPU:0: Error while waiting for GPU progress: 0x0000c67d:0 2:0:4:8",
	      "hang/0 nvidia   [] 0 0");
	CHECK("adreno 5000000.gpu: CP | opcode error | possible opcode=0x1", "fault/0 msm   [] 0 0");
	CHECK("platform 506a000.gmu: GMU watchdog expired", "hang/0 msm   [] 0 0");
}

TEST(radeon_wordings)
{
	CHECK(RADEON "ring 3 stalled for more than 10000msec", "hang/0 radeon 0000:01:00.0 3 [] 0 0");
	CHECK(RADEON "GPU lockup (current fence id 0x01 last fence id 0x02 on ring 0)",
	      "hang/0 radeon 0000:01:00.0 0 [] 0 0");
	CHECK(RADEON "GPU softreset: 0x00000008", "reset/2 radeon 0000:01:00.0  [] 0 0");
	CHECK(RADEON "GPU reset succeeded, trying to resume", "recovered/2 radeon 0000:01:00.0  [] 0 0");
	CHECK(RADEON "GPU reset failed", "failed/2 radeon 0000:01:00.0  [] 0 0");
	CHECK(RADEON "GPU fault detected: 146 0x00000001", "fault/0 radeon 0000:01:00.0  [] 0 0");
}

TEST(the_smaller_drivers)
{
	CHECK("asahi 206400000.gpu: GPU fault nya~!!!!!", "fault/0 asahi 206400000.gpu  [] 0 0");
	CHECK("etnaviv-gpu 130000.gpu: recover hung GPU!", "reset/2 etnaviv   [] 0 0");
	CHECK("etnaviv-gpu 130000.gpu: offending task: job (job -x)", "culprit/0 etnaviv   [job] 0 0");
	CHECK("[drm:lima_sched_timedout_job [lima]] *ERROR* pp0 job timeout", "hang/1 lima  pp0 [] 0 0");
	CHECK("lima 1c40000.gpu: ppmmu0 page fault at 0x1000 from bus id 0 of type read",
	      "fault/0 lima 1c40000.gpu  [] 0 0");
	CHECK("mali 1000.gpu: JS: Job Hard-Stopped (took more than 50 ticks at 100 ms/tick)",
	      "hang/1 mali 1000.gpu  [] 0 0");
	CHECK("mali 1000.gpu: Unhandled Page fault in AS1 at VA 0x0\nsource id 0x1\npid: 70",
	      "fault/1 mali 1000.gpu  [] 70 0");
	CHECK("mali fb000000.gpu: [9] Iterator PROGRESS_TIMER timeout notification received for group 0 of ctx 70_1 on slot 0",
	      "hang/1 mali fb000000.gpu  [] 70 0");
	CHECK("mali 1000.gpu: Reset complete", "recovered/2 mali 1000.gpu  [] 0 0");
	CHECK("powervr fd00000.gpu: [drm] *ERROR* GPU device lost", "lost/0 powervr fd00000.gpu  [] 0 0");
	CHECK("panthor 1000.gpu: [drm] CSG slot 0 CS slot: 1", "fault/0 panthor 1000.gpu  [] 0 0");
	CHECK("[drm] Resetting GPU.", "reset/2 vc4   [] 0 0");
	CHECK("[drm:vmw_fallback_wait [vmwgfx]] *ERROR* SVGA device lockup.", "hang/0 vmwgfx   [] 0 0");
	CHECK("tegra-host1x 50000000.host1x: cdma_timeout_handler: timeout: 1 (gr3d), HW thresh 1, done 2",
	      "hang/1 tegra   [] 0 0");
	CHECK("exynos-drm-g2d 10800000.g2d: wait timed out, resetting engine...", "reset/1 exynos   [] 0 0");
}

TEST(errors_that_are_not_understood_are_told_from_chatter)
{
	static const struct {
		enum gpu_log_verdict verdict;
		const char *line;
	} lines[] = {
		{ GPU_LOG_SUSPECT, AMD "the new engine is stuck" },
		{ GPU_LOG_SUSPECT, "newgpu 0000:05:00.0: [drm] *ERROR* it went wrong" },
		{ GPU_LOG_SUSPECT, "other 1000.gpu: job Timed Out" },
		{ GPU_LOG_SUSPECT, "kgsl kgsl-3d0: GPU PAGE FAULT: addr = 0" },
		{ GPU_LOG_SUSPECT, "NVRM: GPU 0000:01:00.0: RmInitAdapter failed! (0x1:0x2:3)" },
		{ GPU_LOG_SUSPECT, NOUVEAU "job[70]: failed to create channel" },
		{ GPU_LOG_DETAIL,
		  "[drm:amdgpu_cs_ioctl [amdgpu]] *ERROR* Failed to initialize parser -125!" },
		{ GPU_LOG_NOTHING, AMD "MODE2 reset" },
		{ GPU_LOG_NOTHING, AMD "using default settings, which change nothing" },
		{ GPU_LOG_NOTHING, AMD "VM_L2_PROTECTION_FAULT_STATUS:0x0" },
		{ GPU_LOG_NOTHING, "usb 1-1: reset failed" },
		{ GPU_LOG_NOTHING, "Workqueue: amdgpu-reset-dev drm_sched_job_timedout [gpu_sched]" },
		{ GPU_LOG_NOTHING, "gpu-test[70]: segfault at 0 ip 0 sp 0 error 4" },
	};
	struct gpu_event event;

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		if (gpu_log_judge(lines[i].line, &event) != lines[i].verdict)
			fail_msg("'%s'", lines[i].line);
}

TEST(a_unique_wording_counts_under_any_driver)
{
	CHECK("newgpu newgpu.0: GPU reset(1) succeeded!", "recovered/2 newgpu newgpu.0  [] 0 0");
	CHECK("newgpu 0000:05:00.0: [drm] device wedged, needs recovery",
	      "failed/0 newgpu 0000:05:00.0  [] 0 0");
}

TEST(lookalikes_are_no_event)
{
	static const char *const lines[] = {
		"",
		"[a] [70]: segfault at 0 ip 0 in page fault (src_id:0 ring:0 vmid:0 pasid:0)[0+1000]",
		"nouveau: fifo:[70]: segfault at 0 ip 0 in errored - disabling channel[0+1000]",
		"NVRM: [70]: RC watchdog: GPU is probably locked",
		"hns3 0000:7d:00.0: reset done",
		"nvme 0000:02:00.0: reset failed (-5)",
		"usb 1-1: Product: GPU HANG: ecode 9:1:0, in a [1]",
		AMD "ring gfx uses VM inv eng 0 on hub 0",
		AMD "MODE2 reset",
		"adreno 5000000.gpu: CP is idle",
		"NVRM: API mismatch: the client has the version [NV_ERR_RESET_REQUIRED], but",
		AMD "ring 0 timeout to preempt ib",
		AMD "ring umsch timeout, emitted fence 1",
		AMD "Ring gfx reset failed",
		AMD "GPU reset end with ret = 0",
		"amdgpu 0000:03:00.0: [drm:amdgpu_ring_test_helper [amdgpu]] *ERROR* ring kiq test failed (-110)",
		I915 "*ERROR* [CRTC:51:pipe A] flip_done timed out",
		NOUVEAU "bus: MMIO read of 00000000 FAULT at 122124 [ PRIVRING ]",
		"NVRM: The NVIDIA GPU 0000:01:00.0 (PCI ID: 10de:0001)\nNVRM: installed in this system is not supported",
		"NVRM: GPU at PCI:0000:01:00: GPU-0",
	};

	for (size_t i = 0; i < ARRAY_SIZE(lines); i++)
		CHECK(lines[i], "");
}

/* Names of at most 15 bytes, put together from pieces of the wordings. */
static void make_hostile_name(uint64_t *seed, char name[16])
{
	static const char *const pieces[] = { " pid 1",
					      " thread ",
					      " [1]",
					      "[1]",
					      ": ",
					      ", ",
					      "\n",
					      "a",
					      "]",
					      " in ",
					      "xe 0.0: ",
					      "reset done",
					      "NVRM: ",
					      "Xid (",
					      "fifo: ",
					      "gr: TRAP",
					      ", seqno=",
					      "GPU reset begin",
					      "Resetting a for" };

	strcpy(name, "x"); /* NOLINT(*.strcpy) */
	for (size_t length = random_below(seed, 2); length < 15 && (length == 0 || random_below(seed, 6));
	     length = strlen(name))
		snprintf(name + length, 16 - length, "%s", pieces[random_below(seed, ARRAY_SIZE(pieces))]);
}

static void check_culprit(const char *line, enum gpu_event_type type, const char *name)
{
	struct gpu_event event;

	if (!gpu_log_parse(line, &event) || event.type != type || event.pid != 4321 ||
	    (name && strcmp(event.process, name) != 0))
		fail_msg("'%s' gave '%s'", line, describe(line));
}

TEST(a_process_name_forges_no_pid_and_no_event)
{
	uint64_t seed = 1;

	for (int round = 0; round < 20000; round++) {
		char name[16], thread[16], line[256];

		make_hostile_name(&seed, name);
		make_hostile_name(&seed, thread);
		snprintf(line, sizeof(line), AMD "Process information: process %s pid 4321 thread %s pid 9",
			 name, thread);
		check_culprit(line, GPU_EVENT_CULPRIT, name);
		snprintf(line, sizeof(line), I915 "GPU HANG: ecode 9:1:0, in %s [4321]", name);
		check_culprit(line, GPU_EVENT_HANG, name);
		snprintf(line, sizeof(line), I915 "%s[4321] context reset due to GPU hang", name);
		check_culprit(line, GPU_EVENT_HANG, NULL);
		snprintf(line, sizeof(line), XID "13, pid=4321, name=%s, Graphics Exception", name);
		check_culprit(line, GPU_EVENT_FAULT, NULL);
		snprintf(line, sizeof(line), NOUVEAU "%s[4321]: channel 2 killed!", name);
		check_culprit(line, GPU_EVENT_FAULT, NULL);
		snprintf(line, sizeof(line), NOUVEAU "%s[4321]: nv50cal_space: -16", name);
		CHECK(line, "");
		snprintf(line, sizeof(line), "%s[4321]: segfault at 0 ip 0 sp 0 error 4", name);
		CHECK(line, "");
	}
}

TEST(no_unique_wording_fits_in_a_process_name)
{
	size_t count = 0;

	for (const struct gpu_backend *const *backend = gpu_backends; (*backend)->driver; backend++)
		for (const struct log_signature *signature = (*backend)->signatures; signature->pattern;
		     signature++) {
			size_t shortest = 0;

			for (const char *at = signature->pattern; *at && *at != '|'; at++)
				shortest += *at != '%' || !strchr("snN", *++at);
			if (signature->flags & LOG_UNIQUE && (shortest < 16 || signature->pattern[0] == '%'))
				fail_msg("'%s' is too short, or begins with a field", signature->pattern);
			count += signature->flags & LOG_UNIQUE;
		}
	assert_in_range(count, 1, LOG_UNIQUE_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(amdgpu_wordings_old_and_new),
		cmocka_unit_test(intel_wordings_old_and_new),
		cmocka_unit_test(nvidia_and_nouveau_wordings),
		cmocka_unit_test(system_on_chip_wordings),
		cmocka_unit_test(resets_that_fail_or_never_come),
		cmocka_unit_test(firmware_and_the_drivers_own_work),
		cmocka_unit_test(radeon_wordings),
		cmocka_unit_test(the_smaller_drivers),
		cmocka_unit_test(errors_that_are_not_understood_are_told_from_chatter),
		cmocka_unit_test(a_unique_wording_counts_under_any_driver),
		cmocka_unit_test(lookalikes_are_no_event),
		cmocka_unit_test(a_process_name_forges_no_pid_and_no_event),
		cmocka_unit_test(no_unique_wording_fits_in_a_process_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
