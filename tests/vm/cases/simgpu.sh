#!/bin/bash
# The test driver: accounting, priorities and each fault.
# shellcheck source=tests/vm/guest/lib.sh
. /bed/guest/lib.sh
begin_case

client() {
	simgpu-client "$@" "$SIMGPU"
}

# Sets pid to that of the client itself, not of a subshell.
start_client() {
	simgpu-client "$@" "$SIMGPU" &
	pid=$!
}

has_used_ms() {
	local used_ns

	used_ns=$(fdinfo_value "$1" drm-engine-gfx) && ((used_ns >= $2 * 1000000))
}

load_simgpu devices=2
udevadm monitor --kernel --property --subsystem-match drm >uevents &
wait_for 20 grep -q KERNEL uevents

step 'fdinfo shows the time of the jobs'
start_client --jobs 10 --length 100 --stay >result
wait_for 20 test -s result
has_used_ms "$pid" 1000
expect_failure has_used_ms "$pid" 1500
kill "$pid"

step 'A high priority goes ahead of the queue, and is for root alone'
load=()
for _ in 1 2 3 4; do
	start_client --seconds 60 --length 50
	load+=("$pid")
done
wait_for 20 has_used_ms "$pid" 50
equal_ms=$(client --jobs 8 --length 5 | jq .mean_ms)
high_ms=$(client --jobs 8 --length 5 --priority 512 | jq .mean_ms)
step "$equal_ms ms among equals, $high_ms ms when high"
jq --exit-status --null-input "$high_ms * 2 < $equal_ms"
kill "${load[@]}"
as_user alice simgpu-client --priority -512 "$SIMGPU"
expect_failure as_user alice simgpu-client --priority 512 "$SIMGPU"

step 'A silent hang holds its own GPU until its process ends'
start_client --fault silent
wait_for 20 has_used_ms "$pid" 200
expect_failure timeout 1 simgpu-client "$SIMGPU"
simgpu-client "${SIMGPU/.0-/.1-}"
kill "$pid"
client
expect_failure kernel_said 'ring gfx timeout'

step 'A hang is logged, dumped and reset'
start_client --fault hang
expect_failure wait "$pid"
wait_for 20 kernel_said 'GPU reset\(1\) succeeded'
kernel_said "process simgpu-client pid $pid "
wait_for 20 grep -qx "PID=$pid" uevents
grep -x WEDGED=none uevents
grep -x "pid: $pid" /sys/class/devcoredump/devcd*/data
client

step 'After a failed reset the job is stuck and the GPU dead, until an unbind'
start_client --fault failed-reset
wait_for 20 kernel_said 'GPU reset\(2\) failed'
expect_failure client
kill -0 "$pid"
unbind_simgpu
expect_failure wait "$pid"
bind_simgpu
client

step 'A wedged GPU asks for a rebind, which cures it'
expect_failure client --fault wedge
wait_for 20 grep -qx WEDGED=rebind uevents
wait_for 20 kernel_said 'device wedged, needs recovery'
expect_failure client
unbind_simgpu
bind_simgpu
client

step 'With the request timeout of i915, a lowered job that has only waited is cancelled'
wait_for 10 unload_simgpu
load_simgpu name=i915 slot=0000:00:02 i915_request_timeout_ms=3000
start_client --seconds 60 --length 200 --depth 8
rival=$pid
wait_for 20 has_used_ms "$rival" 1
start_client --priority -1023
wait_for 20 kernel_said "Fence expiration time out i915-0000:00:02.0:simgpu-client\[$pid\]:1!"
expect_failure has_used_ms "$pid" 1
kill "$rival"
expect_failure wait "$pid"
