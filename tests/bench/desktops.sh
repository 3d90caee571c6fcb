#!/bin/bash
# Frames and engine time on desktops of a real shape, under the engine model. docs/benchmarks.md has the method.
# Usage: desktops.sh BUILD_DIRECTORY ["HERTZ PASSES PASS_MICROSECONDS JOBS" | headless | service]...
set -euo pipefail
# shellcheck source=tests/bench/own_service.sh
source "$(dirname "$0")/own_service.sh"
# shellcheck source=tests/common.sh
source "$(dirname "$0")/../common.sh"
# shellcheck source=tests/bench/rows.sh
source "$(dirname "$0")/rows.sh"
shift

export POCL_MAX_PTHREAD_COUNT=1 ENGINE_MODEL_FILE=$scratch/engine
use_pocl
engine=(env "OPENCL_LAYERS=$model/engine.so")
work_us=4000000 launch_us=250000

# run_jobs COUNT COMMAND...: the jobs share the work, and each prints how long it took. They start together with
# the probe of $desktop, if that is set.
run_jobs() {
	local pids=() job start probe=0
	rm -f "$scratch/start"
	mkfifo "$scratch/start"
	: >"$scratch/jobs"
	for ((job = 0; job < $1; job++)); do
		"${engine[@]}" "${@:2}" "$load" race "$rounds" $((work_us / launch_us / $1)) \
			<"$scratch/start" >>"$scratch/jobs" &
		pids+=($!)
	done
	if [[ ${desktop-} ]]; then
		# shellcheck disable=SC2086 # its words are the arguments
		"${engine[@]}" "$load" desktop $desktop <"$scratch/start" >>"$scratch/jobs" &
		probe=$!
	fi
	exec {start}>"$scratch/start"
	until (($(grep -c ready "$scratch/jobs") == $1 + (probe > 0))); do sleep 0.1 && kill -0 "${pids[@]}"; done
	exec {start}>&-
	wait "${pids[@]}"
	((probe == 0)) || { kill "$probe" && wait "$probe"; }
	field seconds <"$scratch/jobs" | sort -g
}

bench_desktop() {
	local name="$1 Hz, $2 passes of $3 us, $4 jobs" flags=() desktop without with used spread
	local least_frames=99 least_use=0.85
	(($1 == 60)) || flags=(--refresh-rate "$1")
	# These are reported, and have no target.
	(($1 <= 144 && $4 <= 4)) || least_frames=0 least_use=0
	desktop="$1 $2 $("$load" calibrate-pass "$3")"
	work_us=$(($4 * launch_us * 2)) run_jobs "$4" >/dev/null
	without=$(field on-time <"$scratch/jobs")
	run_jobs "$4" "$gpunice" run "${flags[@]}" -- >"$scratch/seconds"
	with=$(field on-time <"$scratch/jobs")
	used=$(calc %.3f "$plain_seconds / $(tail -n 1 "$scratch/seconds") / (1 - $1 * $2 * $3 / 1e6)")
	spread=$(calc %.1f "100 - 100 * $(head -n 1 "$scratch/seconds") / $(tail -n 1 "$scratch/seconds")")
	row "$name: frames on time (%)" "$without" "$with" ">= $least_frames" "$with >= $least_frames"
	row "  the time that the desktop leaves, used" - "$used" ">= $least_use" "$used >= $least_use"
	(($4 == 1)) || row "  first job's end before the last's (%)" - "$spread" "<= 10" "$spread <= 10"
}

bench_headless() {
	local ratio
	for _ in 1 2 3; do
		calc '%f\n' "$(run_jobs 1) / $(run_jobs 1 "$gpunice" run --refresh-rate off --)"
	done >"$scratch/ratios"
	ratio=$(median <"$scratch/ratios")
	row "no display: a job's speed" 1 "$(calc %.3f "$ratio")" ">= 0.98" "$ratio >= 0.98"
}

rounds=$("$load" calibrate 0 "$launch_us")
# Fills the runtime's compiler cache and the layer's record of its check.
"${engine[@]}" "$gpunice" run -- "$load" launch 0 "$rounds" 1 1 >/dev/null
plain_seconds=$(run_jobs 1)
(($#)) || set -- "60 3 2000 1" "144 2 1000 1" "60 2 2000 4" "240 2 500 1" "60 2 2000 16" headless \
	service "60 2 2000 4"
for part; do
	# shellcheck disable=SC2086 # its words are the arguments
	case $part in
	headless) bench_headless ;;
	service) start_service </dev/null && echo 'With the service:' ;;
	*) bench_desktop $part ;;
	esac
done
((missed == 0))
