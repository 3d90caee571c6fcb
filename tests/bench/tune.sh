#!/bin/bash
# gpunice tune on the engine model, against each fixed count. It takes about ten minutes.
# Usage: tune.sh BUILD_DIRECTORY [compute-bound | half-idle | mostly-idle | uncut]...
set -euo pipefail

# shellcheck source=tests/bench/own_service.sh
source "$(dirname "$0")/own_service.sh"
# shellcheck source=tests/common.sh
source "$(dirname "$0")/../common.sh"
shift

TURN_MS=40
FIXED_SECONDS=2
FIXED_ROUNDS=5

# start_task IDLE_MILLISECONDS
start_task() {
	local layers=$model/engine.so:$build/libgpunice.so file=$scratch/turns-${#tasks[@]}

	OPENCL_LAYERS=$layers GPUNICE_LAYERS=$layers ENGINE_MODEL_FILE=$scratch/engine \
		"$build/tests/vm/programs/cycler" "$rounds" "$1" "$file" &
	tasks+=($!)
	until [[ -s $file ]]; do
		kill -0 $!
		sleep 0.1
	done
}

turns() { cat "$scratch"/turns-* | wc -c; }

# Adds to done_by. The counts take turns, so that a drift of the machine's speed is the same for all.
measure_fixed_counts() {
	local count task before

	for task in "${tasks[@]}"; do
		"$gpunice" pause "$task"
	done
	for ((count = 1; count <= ${#tasks[@]}; count++)); do
		"$gpunice" resume "${tasks[count - 1]}"
		sleep 0.5
		before=$(turns)
		sleep "$FIXED_SECONDS"
		done_by[count]=$((${done_by[count]:-0} + $(turns) - before))
	done
}

# bench NAME IDLE_MILLISECONDS TASKS
bench() {
	local tasks=() done_by=() round best chosen percent verdict=ok

	while ((${#tasks[@]} < $3)); do
		start_task "$2"
	done
	for ((round = 0; round < FIXED_ROUNDS; round++)); do
		measure_fixed_counts
	done
	best=$(printf '%s\n' "${done_by[@]}" | sort -n | tail -n 1)
	"$gpunice" tune --window 2s cycler >"$scratch/advice"
	kill "${tasks[@]}"
	wait "${tasks[@]}"
	rm "$scratch"/turns-*

	chosen=$(awk '$NF == "best" { print $1 }' "$scratch/advice")
	percent=$((100 * done_by[chosen] / best))
	((percent >= 95)) || { verdict=MISSED; missed=$((missed + 1)); }
	sed '/^$/,$d' "$scratch/advice"
	echo "turns in $((FIXED_ROUNDS * FIXED_SECONDS)) s at each fixed count: ${done_by[*]}"
	printf '%s, engine model: tune chose %s, %s%% of the best fixed count (>= 95)  %s\n\n' \
		"$1" "$chosen" "$percent" "$verdict"
}

# Launches of half a slice skip the turn, so each task adds to a frame's wait. Else all six would be best.
bench_uncut() {
	local tasks=() rounds verdict=ok

	rounds=$("$load" calibrate 256 1200)
	while ((${#tasks[@]} < 6)); do
		start_task 20
	done
	"$gpunice" tune --window 2s cycler >"$scratch/advice"
	kill "${tasks[@]}"
	wait "${tasks[@]}"
	rm "$scratch"/turns-*
	sed '/^$/,$d' "$scratch/advice"
	grep -Eq '^ +[1-3] .* best$' "$scratch/advice" || { verdict=MISSED; missed=$((missed + 1)); }
	printf 'uncut, engine model: tune chose three tasks or fewer, to spare frames  %s\n\n' "$verdict"
}

use_pocl
# One thread, so that the other cores are the host and this one is the device.
export POCL_MAX_PTHREAD_COUNT=1 POCL_WORK_GROUP_SPECIALIZATION=0
rounds=$("$load" calibrate 256 $((TURN_MS * 1000)))
missed=0
start_service <<<$'[Rule cycler]\nExecutable=cycler\nPriority=low'
(($#)) || set -- compute-bound half-idle mostly-idle uncut
for name; do
	case $name in
	uncut) bench_uncut ;;
	compute-bound) bench "$name" 0 4 ;;
	half-idle) bench "$name" "$TURN_MS" 5 ;;
	mostly-idle) bench "$name" $((4 * TURN_MS)) 8 ;;
	*) echo "There is no load named $name" >&2; exit 2 ;;
	esac
done
((missed == 0))
