#!/bin/bash
# gpunice run with Vulkan programs: share, pause, hangs, priority, memory and devices. Nothing is forced.
# shellcheck disable=SC2016,SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/../cli/harness.sh"
# shellcheck source=tests/vulkan/common.sh
source "$(dirname "$0")/common.sh"
use_lavapipe
use_pocl
export POCL_MAX_PTHREAD_COUNT=1 ENGINE_MODEL_LOG=$scratch/lengths
steer=$model/steer
groups=4096
rounds=$("$vkload" calibrate groups=$groups ms=200 | field rounds)
long=("groups=$groups" "rounds=$rounds")

assert_sliced() { (($(reported slices <"$err") >= 10)) || fail "too few slices"; }

on_engine() {
	below engine
	: >"$ENGINE_MODEL_LOG"
}

test_a_long_dispatch_reaches_the_driver_in_pieces() {
	local plain
	plain=$("$vkload" count "${long[@]}" count=1)
	on_engine
	expect 0 "$gpunice" run --report --report-json "$scratch/report" -- "$vkload" count "${long[@]}" count=1
	assert_sliced
	same "$(<"$out")" "$plain"
	(($(wc -l <"$ENGINE_MODEL_LOG") >= 10)) || fail "the driver saw too few"
	has "$err" '^gpunice: launches: 1 \(1 sliced, 0 whole\)$'
	has "$err" '^gpunice: APIs: Vulkan$'
	same "$(jq -c .apis "$scratch/report")" '["Vulkan"]'
}

test_a_chain_of_short_dispatches_reaches_the_driver_in_pieces() {
	local chain=(chain count=400 groups=16 "rounds=$rounds") plain
	plain=$("$vkload" "${chain[@]}")
	on_engine
	expect 0 "$gpunice" run -- "$vkload" "${chain[@]}"
	same "$(<"$out")" "$plain"
	(($(wc -l <"$ENGINE_MODEL_LOG") >= 10)) || fail "the driver saw too few"
}

# A busy machine only lowers the share that is reached. The last submission is not paid for, so there are many.
assert_share_is_held() {
	awk '/share reached/ { n++; if ($4 + 0 > 40) exit 1 } END { exit n != 1 }' "$err" || fail "it was not paced"
}

test_what_runs_whole_is_still_paced() {
	for name in indirect secondary render-pass unknown; do
		expect 0 "$gpunice" run --share 20 --report -- "$vkload" "$name" count=20 groups=256 "rounds=$rounds"
		assert_share_is_held
	done
}

test_the_share_holds_by_the_engines_clock() {
	local work
	for work in "groups=$groups count=1" "groups=8 count=400"; do
		on_engine
		# shellcheck disable=SC2086
		expect 0 "$gpunice" run --share 20 -- "$vkload" measure "rounds=$rounds" $work
		awk "BEGIN { exit !($(tail -n +10 "$ENGINE_MODEL_LOG" | engine_share) < 50) }" || fail "$work was not paced"
	done
}

# Starts the load under gpunice run, with descriptor $requests for its input, and $socket for steer.
start_on_request() {
	rm -f "$scratch"/{requests,job}
	mkfifo "$scratch/requests"
	"$gpunice" run --hang-timeout 1s -- bash -c 'echo "$$ $GPUNICE_SOCKET" >"$0"; exec "$@"' "$scratch/job" \
		"$vkload" on-request "$@" <"$scratch/requests" >"$out" 2>"$err" &
	exec {requests}>"$scratch/requests"
	eventually test -s "$scratch/job"
	read -r pid socket <"$scratch/job"
}

counter() { "$steer" "$socket" | field "$1"; }
counter_is() { test "$(counter "$1")" "$2" "$3"; }
cpu_ticks() { awk '{ print $14 + $15 }' "/proc/$pid/stat"; }

# stays_held SUBMISSION: for longer than the hang timeout, asleep.
stays_held() {
	local items ticks
	eventually grep -q "submitted $1" "$out"
	eventually counter_is running -eq 0
	sleep 0.2
	items=$(counter items) ticks=$(cpu_ticks)
	sleep 1.2
	lacks "$out" "done $1"
	same "$(counter items)" "$items"
	(($(cpu_ticks) - ticks < 25)) || fail "it does not sleep"
	"$steer" "$socket" resume >/dev/null
	eventually grep -q "done $1" "$out"
}

test_a_pause_stops_a_dispatch_half_way_and_progress_is_counted_once() {
	"$vkload" long >/dev/null # so that no compiler meets the hang timeout
	start_on_request "groups=$groups" rounds=$((rounds * 6)) count=0
	printf . >&"$requests"
	eventually counter_is slices -gt 3
	"$steer" "$socket" pause >/dev/null
	stays_held 1
	eventually counter_is items -ge $((groups * 64))
	same "$(counter items)" $((groups * 64))
	exec {requests}>&-
	wait $!
}

test_a_pause_holds_short_work_and_a_program_that_polls_sleeps() {
	"$vkload" long >/dev/null
	start_on_request groups=1 count=1
	printf ..... >&"$requests"
	eventually grep -q 'done 5' "$out"
	"$steer" "$socket" pause >/dev/null
	printf . >&"$requests"
	stays_held 6
	exec {requests}>&-
	wait $!
}

# In the layer's check, in a piece, and in a short submission that went straight to the driver.
test_a_hang_ends_the_job() {
	below quirks
	VULKAN_QUIRKS=hang=1 XDG_CACHE_HOME=$scratch/fresh-cache \
		expect 124 timeout -s KILL 60 "$gpunice" run --hang-timeout 500ms -- "$vkload" long "${long[@]}"
	VULKAN_QUIRKS=hang=12 expect 124 timeout -s KILL 60 "$gpunice" run --hang-timeout 500ms -- "$vkload" long "${long[@]}"
	has "$err" 'kernel .* of load \(pid [0-9]+\) has made no progress for 500ms'
	VULKAN_QUIRKS=hang=100 expect 124 timeout -s KILL 60 "$gpunice" run --hang-timeout 500ms -- "$vkload" long groups=1 count=200
}

test_long_work_debt_and_waits_for_the_host_are_no_hang() {
	expect 0 "$gpunice" run --hang-timeout 1s --report -- "$vkload" long "groups=$groups" rounds=$((rounds * 7)) count=1
	assert_sliced
	expect 0 "$gpunice" run --hang-timeout 1s --share 2 -- "$vkload" secondary groups=600 "rounds=$rounds" count=2
	expect 0 "$gpunice" run --hang-timeout 1s -- "$vkload" late-signal ms=1500
}

test_with_no_flag_or_rule_the_layer_is_unloaded() {
	expect 0 "$gpunice" run -- "$vkload" first-layer
	has "$out" 'submits-to libgpunice-vulkan'
	expect 0 "$gpunice" run -- env -u GPUNICE_SOCKET "$vkload" first-layer
	has "$out" 'submits-to libvulkan_lvp'
	# A service that has no rule for the program, and then one that has.
	expect 0 "$gpunice" run -- bash -c '"$0" "$GPUNICE_SOCKET" unmanage &&
		GPUNICE_SERVICE_SOCKET=$GPUNICE_SOCKET exec env -u GPUNICE_SOCKET "$1" first-layer' "$steer" "$vkload"
	has "$out" 'submits-to libvulkan_lvp'
	same "$(<"$err")" ''
	expect 0 "$gpunice" run --report -- bash -c 'GPUNICE_SERVICE_SOCKET=$GPUNICE_SOCKET exec env -u GPUNICE_SOCKET "$@"' - \
		"$vkload" long "${long[@]}" count=1
	assert_sliced
}

test_queues_get_the_low_priority_where_the_driver_offers_it() {
	below quirks
	VULKAN_QUIRKS=priority expect 0 "$gpunice" run -- "$vkload" long
	same "$(<"$err")" 'priority 128'
	VULKAN_QUIRKS=priority expect 0 "$gpunice" run -- "$vkload" long priority=512
	same "$(<"$err")" 'priority 512'
	VULKAN_QUIRKS=priority expect 0 "$gpunice" run --priority normal --share 50 -- "$vkload" long
	same "$(<"$err")" 'priority 0'
	expect 0 "$gpunice" run -- "$vkload" long
	lacks "$err" 'without the extension'
	VULKAN_QUIRKS=priority-refused expect 0 "$gpunice" run --report -- "$vkload" long "${long[@]}" count=1
	has "$err" '^priority refused$'
	assert_sliced
}

# The rig has 4 MiB of its own, and the driver says that 40 MiB are in use.
test_the_memory_cap_shows_in_heaps_and_budgets_and_is_refused_cleanly() {
	below quirks
	VULKAN_QUIRKS=budget expect 0 "$gpunice" run --gpu-memory-max 30M --report -- "$vkload" allocate mib=10 count=9
	same "$(grep -E '^(allocated|again|heap|budget)' "$out" | xargs)" 'allocated 2 then -2 heap-mib 30 budget-mib 30 again 2 then -2'
	(($(field usage-mib <"$out") >= 24 && $(field usage-mib <"$out") <= 30)) || fail "the usage is wrong"
	has "$err" 'peak memory: 24.0 MiB'
	expect 0 "$gpunice" run -- "$vkload" allocate mib=10 count=9
	same "$(<"$out")" "$("$vkload" allocate mib=10 count=9)"
}

two_gpus() {
	cp "$VK_ICD_FILENAMES" "$scratch/second.json"
	export VK_ICD_FILENAMES=$VK_ICD_FILENAMES:$scratch/second.json VULKAN_QUIRKS=gpu
	below quirks
}

test_a_job_sees_only_its_devices() {
	two_gpus
	shown() { awk '$1 != "checksum" { print $1 == "gpu" ? $3 : $2 }' "$out" | sort | xargs; }
	expect 0 "$gpunice" run -- "$vkload" devices
	same "$(shown)" '0000:01:00.0 0000:02:00.0 2 2'
	GPUNICE_GPU=0000:02:00.0 expect 0 "$gpunice" run -- "$vkload" devices
	same "$(shown)" '0000:02:00.0 1 1'
	GPUNICE_GPU=0000:02:00.0,0000:01:00.0 expect 0 "$gpunice" run -- "$vkload" devices
	same "$(shown)" '0000:01:00.0 0000:02:00.0 2 2'
	expect 0 "$gpunice" devices
	has "$out" '^[12] +GPU +0000:02:00.0 +llvmpipe.*\(Vulkan only\)$'
	expect 0 "$gpunice" run --device 02:00.0 -- "$vkload" devices
	same "$(shown)" '0000:02:00.0 1 1'
}

test_opencl_and_vulkan_in_one_process_have_one_memory_count() {
	expect 0 "$gpunice" run --gpu-memory-max 100M --report -- "$vkload" both mib=40 count=3
	has "$out" '^opencl-allocated 0$'
	has "$out" '^allocated 1 then -2$'
	has "$err" '^gpunice: APIs: OpenCL, Vulkan$'
}

test_opencl_and_vulkan_on_one_gpu_have_one_share() {
	two_gpus
	export OPENCL_LAYERS=$model/quirks.so QUIRKS=pci
	GPUNICE_GPU=0000:03:00.0 VULKAN_QUIRKS=gpu=3 expect 0 "$gpunice" run --share 20 --report -- "$vkload" both count=10 groups=256 "rounds=$rounds" mib=1
	assert_share_is_held
}

test_a_vulkan_program_without_the_layer_is_told() {
	"$gpunice" run -- env -u GPUNICE_SOCKET "$vkload" late-signal ms=60000 >"$out" 2>"$err" &
	eventually grep -q '^gpunice: load (pid' "$err"
	kill $!
	wait $! || :
	has "$err" 'uses Vulkan without gpunice'
	OCL_ICD_VENDORS=none.icd expect 0 "$gpunice" run -- "$vkload" late-signal ms=2500
	same "$(<"$err")" ''
}

# If the model let a frame in between batches that were all submitted at once, it would prove nothing.
test_the_engine_model_is_one_queue_for_both_apis() {
	export OPENCL_LAYERS=$model/engine.so ENGINE_MODEL_FILE=$scratch/engine
	on_engine
	has_all_arrived() { [[ -s $ENGINE_MODEL_FILE ]] && (($(od -An -tu4 -N4 "$ENGINE_MODEL_FILE") >= 2)); }
	"$vkload" await "groups=$groups" rounds=$((rounds * 2)) count=0 >/dev/null &
	eventually has_all_arrived
	expect 0 "$load" frames 1
	same "$(wc -l <"$ENGINE_MODEL_LOG") $(od -An -tu4 -j4 -N4 "$ENGINE_MODEL_FILE" | xargs)" '2 3'
	wait $!
}

run_tests
