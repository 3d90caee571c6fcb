#!/bin/bash
# Measures the installed service in the test guest: make bench-service. It prints figures and asserts none.
# timeout: 900
# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh
begin_service_case <<'EOF'
[Rule limited]
Executable=limited
Priority=low
Share=50%
MemoryMax=64M
EOF
load_simgpu name=i915
copy_client limited
log_in alice
unit=/sys/fs/cgroup/system.slice/gpunice.service

# Of the service and its helpers, in percent of a core.
cpu_percent() {
	local before after start_us=${EPOCHREALTIME/./}

	read -r _ before <"$unit/cpu.stat"
	sleep "$1"
	read -r _ after <"$unit/cpu.stat"
	awk "BEGIN { printf \"%.3f\", 100 * ($after - $before) / (${EPOCHREALTIME/./} - $start_us) }"
}

# What it has written to. Library code that no other process happens to map does not count.
private_kib() {
	awk '$1 == "Anonymous:" { print $2 }' "/proc/$(service_pid)/smaps_rollup"
}

has_clients() {
	sleep 5
	gpunice status | awk -v count="$1" '/enforced: by systemd/ { n++ } END { exit n != count }'
}

# start_many COUNT COMMAND...
start_many() {
	spawn alice bash -c "for _ in {1..$1}; do ${*:2} & done; wait"
}

# From just before the program starts, by a shell that polls without starting anything else.
print_latencies() {
	rm -f /tmp/latencies
	spawn alice bash -c "exec 3<> <(:); for _ in 1 2 3 4 5; do
		sleep $2; start=\${EPOCHREALTIME/./}; limited --stay $SIMGPU &
		until read -r line </proc/\$!/cgroup && [[ \$line == *gpunice-* ]]; do read -rt 0.02 -u 3; done
		times+=\" \$(((\${EPOCHREALTIME/./} - start) / 1000))\"; kill \$!
	done; echo \$times >/tmp/latencies" >/dev/null
	sleep $((5 * $2)) # polling would take the only CPU
	until [[ -s /tmp/latencies ]]; do sleep 2; done
	echo "From a program's start to its limits, $1: $(</tmp/latencies) ms (target: 1000)"
}

print_latencies "among $(pgrep --count '') processes" 3

for share in 20 50 80; do
	pid=$(spawn alice simgpu-client --seconds 600 "$SIMGPU")
	wait_for 30 as_user alice gpunice set "$pid" --share "$share" 2>/dev/null
	sleep 1
	echo "Coarse Share=$share%, over 30 s: $(gpu_percent "$pid" 30)% (target: within 5 points)"
	kill "$pid"
done

for count in 20 200; do
	parent=$(start_many "$count" limited --stay "$SIMGPU")
	wait_for 300 has_clients "$count"
	sleep 25 # until the intervals of readings and priorities have grown to their full length
	echo "With $count limited clients at rest: $(cpu_percent 24)% of a core, $(private_kib) KiB"
	pkill --parent "$parent"
	wait_for 300 has_clients 0
done

start_many 1000 sleep 900 >/dev/null
wait_for 300 exceeds 1000 pgrep --count ''
systemctl restart gpunice
sleep 15 # for its first scans
echo "Idle, among $(pgrep --count '') processes: $(cpu_percent 60)% of a core (target: 0.1)," \
	"$(private_kib) KiB of private memory (target: 1024)"
print_latencies "among $(pgrep --count '') processes" 10
