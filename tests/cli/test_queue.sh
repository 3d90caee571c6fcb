#!/bin/bash
# What needs no service: the input of the queue's commands, and a queued job's view of the devices.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"
use_pocl
export DBUS_SYSTEM_BUS_ADDRESS=unix:path=$scratch/no-bus

test_submit_refuses_bad_input_before_it_looks_for_the_service() {
	refuses 2 'command to run is missing' "$gpunice" submit --name a
	refuses 2 "cannot run 'no-such-thing': no such command" "$gpunice" submit -- no-such-thing
	refuses 2 "cannot run './no-such-thing': No such file" "$gpunice" submit -- ./no-such-thing
	refuses 2 "cannot run '/etc/passwd': Permission denied" "$gpunice" submit -- /etc/passwd
	refuses 2 "cannot run '/etc': Is a directory" "$gpunice" submit -- /etc
	refuses 2 "gpu-fraction '1.5' is more than one GPU" "$gpunice" submit --gpu-fraction 1.5 -- true
	refuses 2 "array '9-7' has a range that runs backwards" "$gpunice" submit --array 9-7 -- true
	refuses 2 "after 'x' is not a job's id" "$gpunice" submit --after x -- true
	refuses 2 "after '2,x' is not a list of jobs' ids" "$gpunice" submit --after 2 --after x -- true
	refuses 2 'has more than 256 jobs' "$gpunice" submit --after "$(seq -s, 257)" -- true
	refuses 2 "retries '-1' is not a whole number" "$gpunice" submit --retries -1 -- true
	refuses 2 "gpus '0' is out of range" "$gpunice" submit --gpus 0 -- true
	refuses 2 "time '0s' is too short" "$gpunice" submit --time 0s -- true
	refuses 2 "time '3' has no unit; .* or h$" "$gpunice" submit --time 3 -- true
	refuses 2 "hours '22' is not a window of hours" "$gpunice" submit --hours 22 -- true
	refuses 3 'systemctl enable --now gpunice' "$gpunice" submit --after 3 -- ./built-by-job-3
}

test_the_other_commands_do_too() {
	refuses 2 "'seven' is not a job's id" "$gpunice" wait 1 seven
	refuses 2 "state 'done,broken' is not a list of states" "$gpunice" queue --state=done --state broken
	refuses 2 "cancel takes a job's id" "$gpunice" cancel
	refuses 2 "parts '7-' is not a list of parts" "$gpunice" retry 3 --parts 7-
	refuses 2 "log takes one job's id" "$gpunice" log -f 1 2
	refuses 2 'takes one pid or name, or a queued' "$gpunice" pause 3 --queue
	refuses 2 "job 'x' is not a number" "$gpunice" resume --job x
	for command in 'queue --json' 'log 3 -f' wait 'cancel --parts 1 3 4' 'retry 3' clean 'pause --queue' \
		'pause --device 0'; do
		# shellcheck disable=SC2086
		refuses 3 'systemctl enable --now gpunice' "$gpunice" $command
	done
	refuses 2 'for the service alone' "$gpunice" queued-job </etc/passwd
}

test_no_repeated_flag_drops_a_value() {
	refuses 2 "array is given twice, as '1-3' and '7'" "$gpunice" submit --array 1-3 --array=7 -- true
	refuses 2 "parts is given twice" "$gpunice" cancel --parts 1 3 --parts 2
	refuses 125 "share is given twice, as '30' and '50'" "$gpunice" run --share 30 --share 50 -- true
	expect 0 "$gpunice" run --share 30 --share 30 -- true
}

test_a_queued_job_sees_only_its_gpu_if_a_runtime_has_it() {
	export POCL_DEVICES="basic pthread" OPENCL_LAYERS=$model/quirks.so QUIRKS=pci
	GPUNICE_GPU=0000:04:00.0 expect 0 "$gpunice" run -- "$load" devices
	has "$out" '^1 platforms, 1 devices, 1 in a context: pthread'
	POCL_DEVICES="basic pthread pthread" GPUNICE_GPU=0000:04:00.0,0000:05:00.0 expect 0 "$gpunice" run -- "$load" devices
	has "$out" '^1 platforms, 2 devices, 2 in a context: pthread'
	GPUNICE_GPU=fde60000.gpu expect 0 "$gpunice" run -- "$load" devices
	has "$out" '^1 platforms, 2 devices, 2 in a context'
}

run_tests
