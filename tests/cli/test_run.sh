#!/bin/bash
# gpunice run as a supervisor: input, exit status, streams and signals.
# shellcheck disable=SC2016,SC2094,SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"
use_pocl

test_bad_input_gets_one_line_with_the_value_and_the_cause() {
	refuses 125 "share '0' is out of range" "$gpunice" run --share 0 -- true
	refuses 125 "share '150' is out of range" "$gpunice" run --share=150 -- true
	refuses 125 "time-slice 'fast' is not a time" "$gpunice" run --time-slice fast -- true
	refuses 125 "time-slice '4' has no unit" "$gpunice" run --time-slice 4 -- true
	refuses 125 "gpu-memory-max '-1G' is not a size" "$gpunice" run --gpu-memory-max -1G -- true
	refuses 125 "device '7' is none of" "$gpunice" run --device 7 -- true
	refuses 125 "device 'intel' is neither" "$gpunice" run --device intel -- true
	refuses 125 "'--shar' is not an option" "$gpunice" run --shar 5 -- true
	refuses 125 "share needs a value" "$gpunice" run --share
	refuses 125 "command to run is missing" "$gpunice" run --share 30 --
	refuses 125 "'3.x0a.x1b' is not" "$gpunice" run --share $'3\n\e' -- true
	refuses 2 "'rnu' is not a command" "$gpunice" rnu
}

test_no_runtime_gets_one_line() {
	mkdir -p "$scratch/empty"
	export OCL_ICD_VENDORS=$scratch/empty
	refuses 0 "no OpenCL runtime.*$scratch/empty" "$gpunice" run -- true
	refuses 125 "no OpenCL runtime" "$gpunice" run --device 0 -- true
	refuses 1 "no OpenCL runtime" "$gpunice" demo
	OCL_ICD_VENDORS=none.icd refuses 0 "no OpenCL runtime.*none.icd" "$gpunice" run -- true
}

test_exit_status_is_as_for_timeout() {
	expect 7 "$gpunice" run sh -c 'exit 7'
	refuses 126 "cannot run '/etc/passwd'" "$gpunice" run -- /etc/passwd
	refuses 127 "cannot run 'no-such-program'" "$gpunice" run -- no-such-program
	expect 3 env --ignore-signal=CHLD "$gpunice" run -- sh -c 'exit 3'
}

test_a_signal_that_ends_the_job_ends_gpunice() {
	# xargs gives 125 for a death by signal, and 123 for any exit status up to 125.
	expect 125 xargs "$gpunice" run -- sh -c 'kill -USR1 $$' </dev/null
}

test_streams_arguments_and_descriptors_are_the_jobs_own() {
	expect 0 "$gpunice" run -- sh -c 'cat; printf "<%s>" "$@"; echo e >&2' - --share '' 'a  $b' <<<"in"
	same "$(cat "$out" "$err")" $'in\n<--share><><a  $b>e'
	same "$("$gpunice" run -- ls /proc/self/fd)" "$(ls /proc/self/fd)"
	same "$(env --ignore-signal=HUP "$gpunice" run -- grep -E 'Sig(Blk|Ign)' /proc/self/status)" \
		"$(env --ignore-signal=HUP grep -E 'Sig(Blk|Ign)' /proc/self/status)"
}

test_signals_reach_the_job() {
	local status=0
	"$gpunice" run -- bash -c 'trap "echo usr1" USR1; trap "exit 9" TERM; echo up; while :; do sleep 0.05; done' >"$out" &
	eventually grep -q up "$out"
	kill -USR1 $!
	eventually grep -q usr1 "$out"
	kill -TERM $!
	wait $! || status=$?
	same "$status" 9
}

test_sigterm_ends_grandchildren_too() {
	"$gpunice" run -- sh -c 'sleep 600 & echo $!; wait' >"$out" &
	eventually test -s "$out"
	kill -TERM $!
	wait $! || :
	has_ended() { ! grep -qs '^State:.S' "/proc/$(<"$out")/status"; }
	eventually has_ended
}

test_the_job_has_the_terminal_and_gets_ctrl_c_once() {
	cat >"$scratch/job" <<-'END'
		trap 'echo "interrupted"' INT
		read -r line && echo "read $line"
		until ((++n > 20)); do sleep 0.05; done
	END
	{
		echo hello
		eventually grep -q 'read hello' "$out"
		printf '\003'
		eventually grep -q interrupted "$out"
		sleep 0.5
	} | SHELL=/bin/sh script -qefc "exec env --default-signal '$gpunice' run -- bash '$scratch/job'" /dev/null >"$out"
	same "$(grep -c interrupted "$out")" 1
}

test_help_lists_every_flag() {
	expect 0 "$gpunice" run --help
	for flag in share time-slice gpu-memory-max device hang-timeout report; do has "$out" "^  --$flag "; done
}

run_tests
