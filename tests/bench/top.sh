#!/bin/bash
# What gpunice top costs among 1,000 processes, and how soon gpunice status answers. See docs/benchmarks.md.
# Usage: top.sh BUILD_DIRECTORY
set -euo pipefail
# shellcheck source=tests/cli/desktop.sh
source "$(dirname "$0")/../cli/desktop.sh"
# shellcheck source=tests/stand_in_gpus.sh
source "$(dirname "$0")/../stand_in_gpus.sh"
here=$scratch started=() missed=0
export GPUNICE_SYSFS=$here/sys DBUS_SYSTEM_BUS_ADDRESS=unix:path=$here/system LC_ALL=C.UTF-8

terminal() { tmux -u -f /dev/null -S "$here/tmux" "$@"; }
trap 'terminal kill-server; stop "${started[@]}"; rm -rf "$scratch"' EXIT

# report WHAT EXPRESSION LIMIT
report() {
	awk -v what="$1" -v limit="$3" "BEGIN { value = $2
		printf \"%-57s %10.2f  < %-10s %s\\n\", what, value, limit, value < limit ? \"ok\" : \"MISSED\"
		exit value >= limit }" || missed=1
}

# Of top and its helpers. Those that have ended count in top's own times for its children.
cpu_ns() {
	local process sum
	sum=$(awk -v hz="$(getconf CLK_TCK)" '{ printf "%.0f", ($16 + $17) * 1e9 / hz }' "/proc/$top/stat")

	for process in "$top" $(pgrep --parent "$top"); do
		sum=$((sum + $(cut -d ' ' -f 1 "/proc/$process/schedstat" 2>/dev/null || echo 0)))
	done
	echo "$sum"
}

# bench_top WHAT PATTERN: the pattern on the screen shows that top is in the state that is meant.
bench_top() {
	local before_ns start_us round

	sleep 5
	before_ns=$(cpu_ns) start_us=${EPOCHREALTIME/./}
	for round in {1..20}; do
		set_sensors 0000:03:00.0 gpu_busy_percent=$((round * 37 % 100))
		sleep 1
	done
	report "top $1 (% of a core)" "($(cpu_ns) - $before_ns) / (${EPOCHREALTIME/./} - $start_us) / 10" 1
	terminal capture-pane -p >"$out"
	has "$out" "$2"
}

bench_status() {
	local start_us

	for _ in {1..21}; do
		start_us=${EPOCHREALTIME/./}
		"$gpunice" status >"$out"
		echo $((${EPOCHREALTIME/./} - start_us))
	done >"$here/times"
	has "$out" 'Busy 100%'
	report 'status, median of 21 (ms)' "$(sort -n "$here/times" | sed -n 11p) / 1000" 50
}

add_intel 0000:00:02.0 0
add_radeon 0000:03:00.0 1
start_bus system
# A desktop's processes have some tens of descriptors each.
for fd in {20..49}; do eval "exec $fd</dev/null"; done
for _ in {1..1000}; do start sleep 600; done

terminal new-session -d -x 80 -y 24 "$gpunice" top
top=$(terminal display-message -p '#{pane_pid}')
bench_top 'without the service' '^Service: not running'

clients=
for client in "${started[@]::20}"; do
	clients+="${clients:+,}{\"pid\": $client, \"name\": \"client\", \"gpus\": [\"0000:03:00.0\"],"
	clients+="\"processes\": [{\"pid\": $client}], \"settings\": {\"Share\": {\"value\": \"5%\"}}}"
done
start_peer service system "$service_name"
tell service "answer|Describe|s|{\"gpus\": [{\"name\": \"0000:00:02.0\"}, {\"name\": \"0000:03:00.0\"}], \"jobs\": [$clients]}"
bench_top 'with a stand-in service and 20 jobs' ' client .* 5% '
bench_status
exit "$missed"
