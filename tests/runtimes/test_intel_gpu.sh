#!/bin/bash
# Intel's GPU runtime on the stand-in for i915. Lengths here are the model's own, so no test depends on speed.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/../cli/harness.sh"
export I915_WAVE_US=100 I915_LOG_FILE=$scratch/log
wave_groups=84 # of 64 work-items

# run_logged OPTION... -- LOAD...
run_logged() {
	rm -f "$I915_LOG_FILE"
	expect 0 "$gpunice" run --report "$@"
}
logged() { "$load" spy "$I915_LOG_FILE" | field "$1"; }
holds() { awk "BEGIN { exit !($1) }" || fail "not true: $1"; }

test_a_long_launch_starts_with_the_real_wave_and_keeps_to_its_share() {
	run_logged --share 30 -- "$load" launch 0 1 4 1
	has "$err" 'launches: 4 \(4 sliced'
	same "$(logged first-items)" $((wave_groups * 64))
	holds "$(logged longest-us) <= 8000 && $(logged share) < 34"
}

test_waves_longer_than_a_slice_go_one_at_a_time() {
	I915_WAVE_US=6000 run_logged -- "$load" launch $((wave_groups * 20)) 1 3 1
	same "$(logged longest-us)" 6000
}

test_a_held_program_sleeps_however_it_waits() {
	for style in {0..4}; do
		run_logged --share 10 --priority normal -- "$load" measure $((wave_groups * 300)) 1 4 1 "$style"
		holds "$style >= 0 && $(field cpu-percent <"$out") < 25"
	done
}

test_a_deep_queue_costs_little_memory() {
	local deep=("$load" measure $((wave_groups * 5)) 1 1000 1000 5) plain
	plain=$("${deep[@]}" | field peak-mib)
	run_logged --share 50 -- "${deep[@]}"
	holds "$(field peak-mib <"$out") < $plain + 100"
}

test_only_slices_are_demoted_unless_the_user_asks() {
	local mixed=(sh -c "$load launch 0 1 1 1 && I915_WAVE_US=300000 $load launch 1 1 1 1")
	run_logged --priority low -- "${mixed[@]}"
	holds "$(logged longest-us) == 300000 && $(logged longest-low-us) > 0 && $(logged longest-low-us) <= 8000"
	run_logged --demote always -- "${mixed[@]}"
	same "$(logged longest-low-us)" 300000
	run_logged --priority normal -- "$load" launch 0 1 1 1
	same "$(logged longest-low-us)" 0
}

test_fills_and_copies_are_cut() {
	run_logged -- "$load" copies 64 2
	has "$err" 'transfers: 4 \(4 sliced'
	holds "$(logged longest-us) <= 8000"
}

test_without_trust_the_gates_pass_their_check_and_the_ids_cannot() {
	GPUNICE_TRUST_RUNTIME='' XDG_CACHE_HOME=$scratch/cache run_logged -- "$load" launch 1 1 1 1
	has "$err" 'could not run the slicing check'
	lacks "$err" 'cannot hold work back'
}

run_tests
