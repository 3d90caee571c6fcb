#!/bin/bash
# Checks gpunice on each real GPU, or on device GPUNICE_TEST_DEVICE, and writes a report to paste into a bug.
# No launch runs for much over 120 ms, so that no driver has cause to reset the GPU. A failed check stops no other.
# Usage: gpu-check.sh BUILD_DIRECTORY REPORT_FILE
# shellcheck disable=SC2317
set -uo pipefail
tests=$(dirname "$0")
# shellcheck source=tests/common.sh
source "$tests/common.sh"
# shellcheck source=tests/bench/rows.sh
source "$tests/bench/rows.sh"
report=$2
all_seconds=540

# Each check prints its figures, and fails if they are wrong.

check_same_results() {
	local plain ours
	plain=$("$load" launch 0 "$ROUNDS" 1 1 | field checksum)
	ours=$("$gpunice" run --report -- "$load" launch 0 "$ROUNDS" 1 1 2>&1)
	grep '^gpunice:' <<<"$ours"
	echo "checksums: $plain without gpunice, $(field checksum <<<"$ours") with it"
	[[ -n $plain && $plain == "$(field checksum <<<"$ours")" ]] && (($(reported slices <<<"$ours") > 1))
}

check_slice_lengths() {
	local output longest mean
	output=$("$gpunice" run --report-json /dev/stdout -- "$load" launch 0 "$ROUNDS" 10 1 | tr '",:' ' ') || return
	longest=$(field longest_slice_ns <<<"$output")
	mean=$(($(field gpu_time_ns <<<"$output" | head -n 1) / $(field slices <<<"$output")))
	row "mean slice (ms)" - "$(calc %.2f "$mean / 1e6")" "1 to 5" "$mean >= 1e6 && $mean <= 5e6"
	row "longest slice (ms)" - "$(calc %.2f "$longest / 1e6")" "<= 12" "$longest <= 12e6"
}

# By the job's own speed, so that it depends on nothing that the layer measures.
check_share() {
	local plain held share
	plain=$("$load" measure 0 "$ROUNDS" 10 1 0 | field seconds) || return
	held=$("$gpunice" run --share 30 -- "$load" measure 0 "$ROUNDS" 10 1 0) || return
	share=$(calc %.1f "100 * $plain / $(field seconds <<<"$held")")
	row "speed at share 30 (%)" 100 "$share" "24 to 33" "$share >= 24 && $share <= 33"
	echo "the held job took $(field cpu-percent <<<"$held")% of a core"
}

check_overhead() {
	ratio_row "long launches" 1.15 "$load" measure 0 "$ROUNDS" 8 1 0
	ratio_row "tiny launches, awaited" 1.5 "$load" measure 1 1 3000 1 0
	ratio_row "tiny launches, batched" 1.5 "$load" measure 1 1 20000 20000 0
}

frames_beside() {
	"$@" "$load" busy "$ROUNDS" 8000 &
	sleep 2
	"$load" frames 300 | field on-time
	wait $!
}

check_frames() {
	local with
	with=$(frames_beside "$gpunice" run --) || return
	row "frames on time beside a job (%)" "$(frames_beside env)" "$with" ">= 99" "$with >= 99"
}

check_suite() {
	"$build/tests/opencl/test_$1" 2>&1 | grep -Ev '^\[( RUN|  *OK|==)|generated\.$' | tail -n 30
	return "${PIPESTATUS[0]}"
}

# check NAME ARGUMENT...: in a process of its own, so that it can be given a deadline.
check() {
	local left=$((deadline - SECONDS)) status=124 verdict=FAILED
	: >"$scratch/output"
	if ((left > 0)); then
		timeout --kill-after 5 $((left < 120 ? left : 120)) "$0" "$build" --one "$@" >"$scratch/output" 2>&1 </dev/null
		status=$?
	fi
	((status != 0)) || verdict=ok
	((status != 124 && status != 137)) || verdict='OUT OF TIME'
	echo "$verdict: OpenCL, ${*//_/ }"
	sed 's/^/    /' "$scratch/output"
	((status == 0)) || failed=$((failed + 1))
}

check_device() {
	export GPUNICE_TEST_DEVICE=$1 ROUNDS
	printf '\n== Device %s\n' "$(awk -v wanted="$1" '$1 == wanted' "$scratch/devices")"
	if ROUNDS=$(timeout --kill-after 5 30 "$load" calibrate 0 120000 2>&1); then
		for name in same_results slice_lengths share frames overhead; do check "$name"; done
	else
		echo "FAILED: OpenCL does not work here even without gpunice: $ROUNDS"
		failed=$((failed + 1))
	fi
	for name in geometry queues transfers programs; do check suite "$name"; done
}

check_all() {
	local devices left failed=0
	echo "$("$gpunice" --version) on $(uname -sr), $(getconf GNU_LIBC_VERSION), $(getconf _NPROCESSORS_ONLN) cores"
	timeout --kill-after 5 40 "$gpunice" devices 2>&1 | tee "$scratch/devices"
	read -ra devices <<<"${GPUNICE_TEST_DEVICE:-$(awk '$2 == "GPU" { printf "%s ", $1 }' "$scratch/devices")}"
	left=${#devices[@]}
	((left > 0)) || { echo "FAILED: no GPU has an OpenCL driver here"; return 1; }
	for device in "${devices[@]}"; do
		deadline=$((SECONDS + (all_seconds - SECONDS) / left--))
		check_device "$device"
	done
	printf '\n%s checks failed, in %s s\n' "$failed" "$SECONDS"
	((failed == 0))
}

if [[ $report == --one ]]; then
	"check_$3" "${@:4}" && ((missed == 0))
else
	: >"$report" || exit
	trap 'rm -rf "$scratch"; echo "This report is in $report"' EXIT
	check_all 2>&1 | tee "$report"
fi
