#!/bin/bash
# What gpunice top costs among 1,000 processes, and how long the sensors take. docs/top.md has the method.
# Usage: top.sh BUILD_DIRECTORY
set -euo pipefail
# shellcheck source=tests/common.sh
source "$(dirname "$0")/../common.sh"
# shellcheck source=tests/stand_in_gpus.sh
source "$(dirname "$0")/../stand_in_gpus.sh"
export GPUNICE_SYSFS=$scratch/sys DBUS_SYSTEM_BUS_ADDRESS=unix:path=$scratch/no-bus LC_ALL=C.UTF-8

terminal() { tmux -u -f /dev/null -S "$scratch/tmux" "$@"; }
trap 'terminal kill-server; jobs -p | xargs -r kill; rm -rf "$scratch"' EXIT

# Of top and its helpers. Those that have ended count in top's own times for its children.
cpu_ns() {
	local pid sum
	sum=$(awk -v hz="$(getconf CLK_TCK)" '{ printf "%.0f", ($16 + $17) * 1e9 / hz }' "/proc/$1/stat")

	for pid in "$1" $(pgrep --parent "$1"); do
		sum=$((sum + $(cut -d ' ' -f 1 "/proc/$pid/schedstat" 2>/dev/null || echo 0)))
	done
	echo "$sum"
}

add_intel 0000:00:02.0 0
add_radeon 0000:03:00.0 1
# A desktop's processes have some tens of descriptors each.
for fd in {10..39}; do eval "exec $fd</dev/null"; done
for _ in {1..1000}; do sleep 600 & done

terminal new-session -d -x 80 -y 24 "$gpunice" top
top=$(terminal display-message -p '#{pane_pid}')
sleep 5
before_ns=$(cpu_ns "$top") start_us=${EPOCHREALTIME/./}
for round in {1..30}; do
	set_sensors 0000:03:00.0 gpu_busy_percent=$((round * 37 % 100))
	sleep 1
done
percent=$(awk "BEGIN { printf \"%.2f\", ($(cpu_ns "$top") - $before_ns) / (${EPOCHREALTIME/./} - $start_us) / 10 }")
terminal capture-pane -p | grep -q 'Power 129 of 250 W'
echo "gpunice top without the service, among $(pgrep --count '') processes: $percent% of a core (target: under 1)"
awk "BEGIN { exit !($percent < 1) }"
