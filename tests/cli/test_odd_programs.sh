#!/bin/bash
# Programs and runtimes that are odd but lawful, under gpunice run.
# shellcheck disable=SC2016,SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"
use_pocl
export POCL_MAX_PTHREAD_COUNT=1
rounds=$("$load" calibrate 0 100000)

test_text_for_a_closed_stream_goes_nowhere() {
	expect 0 "$gpunice" run --gpu-memory-max 1K --report -- sh -c 'exec "$@" >&- 2>&-' - "$odd" print "$scratch/data"
	has "$err" 'launches: 1 '
	[[ ! -s $scratch/data ]] || fail "the layer's message went into the program's file"
	expect 0 sh -c 'exec "$@" <&- 2>&-' - "$gpunice" run --report --report-json "$scratch/json" -- "$load" launch 1 1 1 1
	expect 0 jq --exit-status '.launches.count == 1' "$scratch/json"
	expect 1 sh -c 'exec "$@" <&-' - "$gpunice" run -- test -e /proc/self/fd/0
}

test_the_layer_outlives_the_unloading_of_the_loader() {
	expect 0 "$gpunice" run --share 50 --report -- "$odd" unload 3
	has "$err" 'launches: 6 \([1-6] sliced'
}

test_a_limit_on_file_size_is_kept_or_else_named() {
	"$gpunice" run -- "$load" launch 0 "$rounds" 1 1 >/dev/null
	expect 0 prlimit --fsize=100000 "$gpunice" run --report -- true
	refuses 125 'limit on file size' prlimit --fsize=4000 "$gpunice" run -- true
}

test_many_processes_that_start_at_once_get_no_warning() {
	expect 0 taskset --cpu-list "$(awk '/Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)" \
		"$gpunice" run -- bash -c 'for _ in {1..24}; do "$0" allocate 1 2500 & done; wait' "$load"
	same "$(<"$err")" ""
}

test_a_process_that_cannot_reach_the_job_says_so() {
	expect 0 "$gpunice" run -- env GPUNICE_SOCKET=gpunice/nobody "$load" allocate 1 0
	has "$err" 'cannot reach gpunice run'
}

test_a_runtime_that_cannot_hold_work_back_is_left_alone() {
	local checksum
	checksum=$("$load" launch 0 "$rounds" 1 1 | field checksum)
	for QUIRKS in waits-in-enqueue shared-ring; do
		QUIRKS=$QUIRKS OPENCL_LAYERS=$model/quirks.so expect 0 timeout 200 "$gpunice" run --share 30 -- \
			"$load" launch 0 "$rounds" 1 1
		same "$(field checksum <"$out") $(grep -c 'cannot hold work back' "$err")" "$checksum 1"
	done
}

test_a_trusted_runtime_is_not_checked_and_leaves_no_verdict() {
	export POCL_CACHE_DIR=$XDG_CACHE_HOME/pocl/kcache XDG_CACHE_HOME=$scratch/trusting
	GPUNICE_TRUST_RUNTIME=1 QUIRKS=bad-slices OPENCL_LAYERS=$model/quirks.so \
		expect 0 "$gpunice" run --report -- "$load" launch 0 "$rounds" 1 1
	has "$err" 'launches: 1 \(1 sliced'
	[[ ! -e $XDG_CACHE_HOME/gpunice ]] || fail "something was cached"
}

test_processes_that_see_different_lists_share_the_clock_of_one_device() {
	expect 0 "$gpunice" run --report -- sh -c \
		'"$@" && POCL_DEVICES="basic pthread" GPUNICE_TEST_DEVICE=1 "$@"' - "$load" launch 1 1 1 1
	has "$err" 'launches: 2 '
	same "$(grep -c 'share reached' "$err")" 1
}

test_a_long_launch_that_runs_whole_is_named_once_and_later_ones_are_cut() {
	QUIRKS=gpu OPENCL_LAYERS=$model/quirks.so expect 0 "$gpunice" run --report-json "$scratch/json" -- \
		"$load" launch 16 $((rounds * 256 * 6)) 3 3
	has "$err" '^gpunice: kernel heavy ran whole for [0-9]+ ms.*its work-groups all run at once'
	same "$(wc -l <"$err") $(jq .launches.sliced "$scratch/json")" "1 2"
}

test_the_report_ranks_kernels_and_transfers_and_gives_peak_memory() {
	expect 0 "$gpunice" run --report --report-json "$scratch/json" -- \
		sh -c '"$0" copies 40 2 && "$0" launch 0 "$1" 1 1' "$load" $((rounds * 20))
	has "$err" '^gpunice: launches: 1 \(1 sliced, 0 whole\)$'
	has "$err" '^gpunice: transfers: 4 '
	has "$err" '^gpunice: peak memory: 80.0 MiB$'
	same "$(grep -m 1 -o 'GPU time: [^,]*' "$err")" 'GPU time: heavy'
	expect 0 jq --exit-status '(.kernels | map(.name) | sort) == ["(copy)", "(fill)", "heavy"] and
		.kernels[0].name == "heavy" and .kernels[2].gpu_time_ns > 0 and .transfers.sliced >= 2 and
		(.kernels | map(.gpu_time_ns) | add) == .devices[0].gpu_time_ns' "$scratch/json"
	refuses 125 'report-json: cannot write .*No such file' "$gpunice" run --report-json "$scratch/no/json" -- true
}

run_tests
