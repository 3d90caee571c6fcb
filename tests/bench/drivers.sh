#!/bin/bash
# Measures the service under the habits of real drivers: make bench-service. It prints figures and asserts none.
# timeout: 1200
# shellcheck source=tests/vm/guest/habits.sh
. /bed/guest/habits.sh
begin_habits_case

# work_rate PID SECONDS: in thousandths of the GPU.
work_rate() {
	local before_ns start_us
	before_ns=$(work_ns "$1")
	start_us=${EPOCHREALTIME/./}

	sleep "$2"
	echo $((($(work_ns "$1") - before_ns) / (${EPOCHREALTIME/./} - start_us)))
}

# measure SECONDS COMMAND...: sets rate, and verdict to what status says of the share.
measure() {
	local pid
	pid=$(spawn alice "${@:2}")

	sleep 3
	rate=$(work_rate "$pid" "$1")
	verdict=$(gpunice status --json |
		jq --raw-output ".jobs[] | select(.pid == $pid).settings.Share | \"\(.state): \(.reason)\"")
	kill -KILL "$pid"
}

# print_share NAME SECONDS COMMAND...
print_share() {
	measure "${@:2}"
	awk "BEGIN { printf \"  %-18s %5.1f%%  \", \"$1\", 100 * $rate / $unpaced }"
	echo "$verdict"
}

# print_shares SECONDS PARAMETER=VALUE...
print_shares() {
	switch_driver "${@:2}"
	echo "${*:2}"
	measure 2 simgpu-client --seconds 600 --depth 2 "$SIMGPU"
	unpaced=$rate
	print_share 'without the layer' "$1" shared --seconds 600 --depth 2 "$SIMGPU"
	print_share 'with the layer' 6 paced-client "$SIMGPU" 4 2
}

# A client's rate changes with the host's load, so the one without passes runs meanwhile, on the second GPU.
print_pass_cost() {
	simgpu-client --seconds 40 --length 1 "$(simgpu_node 1)" >plain.out &
	lowered --seconds 40 --length 1 "$SIMGPU" >lowered.out
	wait $!
	jq --raw-output --slurp '"  \(1000 - 1000 * .[1].jobs / .[0].jobs | round / 10)% of its throughput; " +
		"longest job \(.[1].longest_ms) ms, \(.[0].longest_ms) ms without passes"' plain.out lowered.out
}

echo 'Share=25%, as a part of the unpaced work (target: 22 to 28%, or status says why not)'
print_shares 12 name=i915
print_shares 12 name=i915 guc_late=1
print_shares 2 name=i915 guc_uncounted=1
print_shares 20 name=xe xe_ring=1
print_shares 6 name=xe xe_ring=1 guc_late=1
print_shares 12 name=amdgpu amdgpu_two_jobs=1
print_shares 20 name=nvidia nvidia_nodes=1
print_shares 60 name=nvidia nvidia_nodes=1 nvidia_sample_ms=1000

echo 'What priority passes cost a client with 1 ms jobs in its first 40 s (target: under 5%, and under 1000 ms)'
switch_driver devices=2 name=i915 i915_contexts=4
echo 'name=i915 i915_contexts=4'
print_pass_cost
switch_driver devices=2 name=amdgpu display=1 amdgpu_two_jobs=1 amdgpu_flush=1
echo 'name=amdgpu amdgpu_two_jobs=1 amdgpu_flush=1'
start_compositor --stay
print_pass_cost
kill "$compositor"

start_compositor --seconds 20 --length 1
lowered --seconds 15 --length 2000 --depth 6 "$SIMGPU" >lowered.out
wait "$compositor"
echo "  behind 2 s jobs, the longest wait to submit: $(jq .longest_submit_ms lowered.out) ms for their owner," \
	"$(jq .longest_submit_ms compositor.out) ms for the compositor"
