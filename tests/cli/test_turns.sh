#!/bin/bash
# Jobs that were started apart take turns. tests/unit/test_turns.c has the timing.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"
use_pocl
export POCL_MAX_PTHREAD_COUNT=1

rounds=$("$load" calibrate 0 200000)
checksum=$("$load" launch 0 "$rounds" 1 1 | field checksum)
"$gpunice" run -- "$load" launch 0 "$rounds" 1 1 >/dev/null

# start_job COMMAND...: sets $job to the program's pid, and $table to the id of the memory that it has mapped.
start_job() {
	"$gpunice" run -- "$@" >"$scratch/job" 2>&1 &
	trap 'kill -KILL "${jobs[@]}" 2>/dev/null || :; wait 2>/dev/null' EXIT
	eventually has_table $!
	jobs+=("$job")
}

has_table() {
	job=$(pgrep -P "$1" -x load) && table=$(awk '/SYSV/ { print $5 }' "/proc/$job/maps") && [[ $table ]]
}

another_job_ends_well() {
	expect 0 "$gpunice" run --report -- "$load" launch 0 "$rounds" 1 1
	same "$(field checksum <"$out")" "$checksum"
	(($(reported slices <"$err") >= 10)) || fail "too few slices"
}

test_four_jobs_keep_two_slices_on_the_engine() {
	local tables=() next served
	export OPENCL_LAYERS=$model/engine.so ENGINE_MODEL_FILE=$scratch/engine
	for _ in 1 2 3 4; do
		start_job "$load" busy "$rounds" 600000
		tables+=("$table")
	done
	same "$(printf '%s\n' "${tables[@]}" | sort -u | wc -l)" 1
	for _ in {1..101}; do
		read -r next served < <(od -An -tu4 -N8 "$ENGINE_MODEL_FILE")
		echo $((next - served))
		sleep 0.01
	done >"$out"
	# With no turns it is four or more. The model lets go of a slice a moment after its end.
	(($(sort -n "$out" | sed -n 51p) <= 2 && $(sort -n "$out" | tail -n 1) >= 1)) || fail "slices pile up"
}

test_a_job_that_is_stopped_or_killed_stops_no_other() {
	start_job "$load" busy "$rounds" 600000
	kill -STOP "$job"
	another_job_ends_well
	start_job "$load" busy "$rounds" 600000
	kill -KILL "$job"
	another_job_ends_well
}

test_a_job_that_writes_rubbish_stops_no_other() {
	start_job "$load" scribble "$rounds"
	eventually grep -q scribbling "$scratch/job"
	another_job_ends_well
}

run_tests
