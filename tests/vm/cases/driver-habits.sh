#!/bin/bash
# The service under the habits of real drivers. It compares counts; the shares and costs are in make bench-service.
# timeout: 400
# shellcheck source=tests/vm/guest/habits.sh
. /bed/guest/habits.sh
begin_habits_case

# Sets pid, and waits until the job has been frozen.
start_shared() {
	pid=$(spawn alice shared --seconds 600 --length 50 --depth 4 "$SIMGPU")
	wait_for 30 is_frozen "$pid"
}

is_charged_for_its_work() {
	job_is "$pid" ".counters.busy_ns | . > 0 and . < 1.5 * $(work_ns "$pid")"
}

expect_charge_for_its_work() {
	wait_for 60 exceeds $(($(work_ns "$pid") + 1000000000)) work_ns "$pid"
	wait_for 30 is_charged_for_its_work
	kill -KILL "$pid"
}

expect_no_bypass() {
	pid=$(spawn alice paced-client "$SIMGPU" 4 2)
	expect_job "$pid" '.layer != "absent"'
	wait_for 60 exceeds $(($(work_ns "$pid") + 800000000)) work_ns "$pid"
	job_is "$pid" '.settings.Share | .state == "enforced" and (.reason | test("noticed only"))'
	kill "$pid"
}

step 'i915: a priority reaches the last context in few calls, since each can stall the program'
switch_driver name=i915 i915_contexts=4 guc_late=1
pid=$(spawn alice lowered --stay "$SIMGPU")
wait_for 30 has_priority "$pid" -1023
(($(fdinfo_value "$pid" simgpu-priority-calls) < 256))
kill "$pid"

step 'GuC: a job whose time is not booked while it stays on the engine is frozen all the same'
start_shared
kill -KILL "$pid"

step 'xe: a ring that waits in a frozen program or between slices is neither use nor a bypass'
switch_driver name=xe xe_ring=1
start_shared
expect_job "$pid" '.settings.Share | .state == "coarse" and (.reason | test("long kernels"))'
expect_charge_for_its_work
expect_no_bypass

step 'amdgpu: the nodes of partitions are no GPUs, and two jobs in flight count once'
switch_driver name=amdgpu display=1 amdgpu_two_jobs=1 amdgpu_flush=1 mi300_nodes=1
idle=$(spawn alice sh -c "exec sleep 600 <$SIMGPU")
wait_for 30 gpunice set "$idle" --share 25
start_shared
expect_equal "$(gpunice status --json | jq -c '[.gpus[].name | select(test("amdgpu"))]')" '["amdgpu.0"]'
expect_charge_for_its_work
expect_no_bypass
job_is "$idle" '.settings.Share.state == "coarse"'
kill "$idle"

step 'amdgpu: a priority is set and undone without waiting for a queue that never empties'
start_compositor --stay --priority 512
wait_for 30 test -s compositor.out
pid=$(spawn alice lowered --jobs 4 --length 1000000 --depth 4 "$SIMGPU")
wait_for 30 has_priority "$pid" -512
expect_job "$pid" '.settings.Priority.state == "coarse"'
kill_service
has_priority "$pid" 0
expect_failure service_logged GPUNICE_EVENT=priority-failed GPUNICE_EVENT=release-failed

step 'amdgpu: a compositor that had raised itself stays high'
has_priority "$compositor" 512
kill "$pid" "$compositor"
start_service

step 'NVIDIA, loaded after the service: its library gets through to the GPU'
switch_driver name=nvidia nvidia_nodes=1 nvidia_no_modeset=1
start_shared
expect_charge_for_its_work
expect_no_bypass

step 'NVIDIA without modesetting: the X server is the compositor, and one that has no seat is not'
cp /usr/bin/sleep /usr/local/bin/Xorg
impostor=$(spawn alice sh -c 'exec Xorg 600 </dev/nvidiactl')
expect_job "$impostor" '.name == "Xorg"'
Xorg 600 </dev/nvidiactl &
server=$!
expect_job "$server" .compositor
refused compositor gpunice pause "$server"
kill "$server"
gpunice pause "$impostor"
wait_for 30 is_frozen "$impostor"
rm /usr/local/bin/Xorg
