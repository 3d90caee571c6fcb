#!/bin/bash
# Checks gpunice on each real GPU, through each API, and writes a report to paste into a bug.
# GPUNICE_TEST_DEVICE and GPUNICE_TEST_VULKAN_DEVICE choose devices instead.
# No launch runs for much over 120 ms, so that no driver has cause to reset the GPU. A failed check stops no other.
# Usage: gpu-check.sh BUILD_DIRECTORY REPORT_FILE
# shellcheck disable=SC2317
set -uo pipefail
tests=$(dirname "$0")
export TEST_REAL_DRIVERS=1
# shellcheck source=tests/common.sh
source "$tests/common.sh"
# shellcheck source=tests/bench/rows.sh
source "$tests/bench/rows.sh"
report=$2
all_seconds=540
vkload=$build/tests/vulkan/load
# shellcheck source=tests/cuda/gpu_checks.sh
source "$tests/cuda/gpu_checks.sh"

# The loads of the API that is being checked.
choose_loads() {
	if [[ $API == OpenCL ]]; then
		once=("$load" launch 0 "$ROUNDS" 1 1) ten_times=("$load" measure 0 "$ROUNDS" 10 1 0)
		busy=("$load" busy "$ROUNDS" 8000) frames=("$load" frames 300) awaited=("$load" measure 1 1 3000 1 0)
	elif [[ $API == Vulkan ]]; then
		local long=(groups=8192 "rounds=$ROUNDS")
		once=("$vkload" count "${long[@]}" count=1) ten_times=("$vkload" measure "${long[@]}" count=10)
		busy=("$vkload" busy "${long[@]}" ms=8000) frames=("$vkload" frames count=300)
		awaited=("$vkload" measure groups=1 rounds=1 count=3000)
	fi
}

# Each check prints its figures, and fails if they are wrong.

check_same_results() {
	local plain ours
	plain=$("${once[@]}" | field checksum)
	ours=$("$gpunice" run --report -- "${once[@]}" 2>&1)
	grep '^gpunice:' <<<"$ours"
	echo "checksums: $plain without gpunice, $(field checksum <<<"$ours") with it"
	[[ -n $plain && $plain == "$(field checksum <<<"$ours")" ]] && (($(reported slices <<<"$ours") > 1))
}

check_slice_lengths() {
	local output longest mean
	output=$("$gpunice" run --report-json /dev/stdout -- "${ten_times[@]}" | tr '",:' ' ') || return
	longest=$(field longest_slice_ns <<<"$output")
	mean=$(($(field gpu_time_ns <<<"$output" | head -n 1) / $(field slices <<<"$output")))
	row "mean slice (ms)" - "$(calc %.2f "$mean / 1e6")" "1 to 5" "$mean >= 1e6 && $mean <= 5e6"
	row "longest slice (ms)" - "$(calc %.2f "$longest / 1e6")" "<= 12" "$longest <= 12e6"
}

# By the job's own speed, so that it depends on nothing that the layer measures.
check_share() {
	local plain held share
	plain=$("${ten_times[@]}" | field seconds) || return
	held=$("$gpunice" run --share 30 -- "${ten_times[@]}") || return
	share=$(calc %.1f "100 * $plain / $(field seconds <<<"$held")")
	row "speed at share 30 (%)" 100 "$share" "24 to 33" "$share >= 24 && $share <= 33"
	echo "the held job took $(field cpu-percent <<<"$held")% of a core"
}

check_overhead() {
	ratio_row "long launches" 1.15 "${ten_times[@]}"
	ratio_row "tiny launches, awaited" 1.5 "${awaited[@]}"
	[[ $API == Vulkan ]] || ratio_row "tiny launches, batched" 1.5 "$load" measure 1 1 20000 20000 0
}

frames_beside() {
	"$@" "${busy[@]}" >/dev/null &
	sleep 2
	"${frames[@]}" | field on-time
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

check_forced_pieces() {
	local name ours
	for name in long chain count count-new vulkan-1.0 atomics grids-count base state destroyed-layout push template transfers \
		events timestamps late-signal timelines semaphores submit2 waits resubmit threads two-queues; do
		ours=$(GPUNICE_FORCE_SLICES=5 "$gpunice" run --report -- "$vkload" "$name" 2>"$scratch/report")
		[[ $ours == "$("$vkload" "$name")" ]] && (($(reported slices <"$scratch/report") > 1)) && continue
		echo "$name has other results, or was not cut:" && cat "$scratch/report"
		missed=$((missed + 1))
	done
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
	echo "$verdict: $API, ${*//_/ }"
	sed 's/^/    /' "$scratch/output"
	((status == 0)) || failed=$((failed + 1))
}

check_device() {
	export API=OpenCL GPUNICE_TEST_DEVICE=$1 ROUNDS
	printf '\n== Device %s\n' "$(awk -v wanted="$1" '$1 == wanted' "$scratch/devices")"
	if ROUNDS=$(timeout --kill-after 5 30 "$load" calibrate 0 120000 2>&1); then
		for name in same_results slice_lengths share frames overhead; do check "$name"; done
	else
		echo "FAILED: OpenCL does not work here even without gpunice: $ROUNDS"
		failed=$((failed + 1))
	fi
	for name in geometry queues transfers programs; do check suite "$name"; done
}

check_vulkan_device() {
	export API=Vulkan GPUNICE_TEST_VULKAN_DEVICE=$1 ROUNDS
	printf '\n== Vulkan device %s\n' "$(awk -v wanted="$1" 'NF > 3 && $2 == wanted' "$scratch/vulkan")"
	if ROUNDS=$(timeout --kill-after 5 30 "$vkload" calibrate groups=8192 ms=120 | field rounds); then
		for name in same_results forced_pieces slice_lengths share frames overhead; do check "$name"; done
	else
		echo "FAILED: Vulkan does not work here even without gpunice"
		failed=$((failed + 1))
	fi
}

check_all() {
	local devices vulkan_devices whole_api left failed=0
	echo "$("$gpunice" --version) on $(uname -sr), $(getconf GNU_LIBC_VERSION), $(getconf _NPROCESSORS_ONLN) cores"
	timeout --kill-after 5 40 "$gpunice" devices 2>&1 | tee "$scratch/devices"
	read -ra devices <<<"${GPUNICE_TEST_DEVICE:-$(awk '$2 == "GPU" && !/Vulkan only/ { printf "%s ", $1 }' "$scratch/devices")}"
	timeout --kill-after 5 40 "$vkload" devices 2>&1 | grep -v ^checksum | tee "$scratch/vulkan" | sed 's/^/Vulkan: /'
	read -ra vulkan_devices <<<"${GPUNICE_TEST_VULKAN_DEVICE:-$(awk '$1 == "gpu" { printf "%s ", $2 }' "$scratch/vulkan")}"
	whole_api=$(find_cuda_or_hip)
	left=$((${#devices[@]} + ${#vulkan_devices[@]}))
	[[ $whole_api ]] || ((left > 0)) || { echo "FAILED: no GPU has a driver for OpenCL, Vulkan, CUDA or HIP here"; return 1; }
	# Frameworks are slow to start, so these get most of the time.
	deadline=$((left > 0 ? all_seconds * 2 / 3 : all_seconds))
	[[ -z $whole_api ]] || check_cuda_or_hip "$whole_api"
	for device in "${devices[@]}"; do
		deadline=$((SECONDS + (all_seconds - SECONDS) / left--))
		check_device "$device"
	done
	for device in "${vulkan_devices[@]}"; do
		deadline=$((SECONDS + (all_seconds - SECONDS) / left--))
		check_vulkan_device "$device"
	done
	printf '\n%s checks failed, in %s s\n' "$failed" "$SECONDS"
	((failed == 0))
}

if [[ $report == --one ]]; then
	choose_loads
	"check_$3" "${@:4}" && ((missed == 0))
else
	: >"$report" || exit
	trap 'rm -rf "$scratch"; echo "This report is in $report"' EXIT
	check_all 2>&1 | tee "$report"
fi
