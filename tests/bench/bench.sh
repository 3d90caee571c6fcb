#!/bin/bash
# Measures each target beside its baseline in one run. docs/benchmarks.md has the method.
# Usage: bench.sh BUILD_DIRECTORY [PART]...
set -euo pipefail
# shellcheck source=tests/common.sh
source "$(dirname "$0")/../common.sh"
# shellcheck source=tests/bench/rows.sh
source "$(dirname "$0")/rows.sh"
shift

# One thread, so that the other cores are the host and this one is the device.
export POCL_MAX_PTHREAD_COUNT=1
use_pocl
tests=$(dirname "$0")/..
long_us=1000000 short_groups=8

bench_speed() {
	local output ours by_hand ratio
	for _ in {1..11}; do
		output=$("$gpunice" run --report -- "$load" measure 0 "$long_rounds" 1 1 0 2>&1)
		ours=$(field seconds <<<"$output")
		by_hand=$("$load" by-hand "$long_rounds" "$(reported slices <<<"$output")" 1 | field seconds)
		calc '%f\n' "$by_hand / $ours"
	done >"$scratch/ratios"
	ratio=$(median <"$scratch/ratios")
	row "job speed against slicing by hand" 1 "$(calc %.3f "$ratio")" ">= 0.97" "$ratio >= 0.97"
}

# share_row KIND SHARE COMMAND...
share_row() {
	local reached
	rm -f "$scratch/spy"
	SPY_FILE=$scratch/spy OPENCL_LAYERS=$model/spy.so "$gpunice" run --share "$2" -- "${@:3}" >/dev/null
	reached=$("$load" spy "$scratch/spy" | field share)
	row "share at $2%, $1 (%)" - "$reached" "$2 +- 2" "$reached >= $2 - 2 && $reached <= $2 + 2"
}

bench_share() {
	local short_rounds share rounds
	short_rounds=$("$load" calibrate "$short_groups" 400)
	for share in 10 30 70; do
		rounds=$((long_rounds * share * 40000 / long_us))
		share_row "one long kernel" "$share" "$load" launch 0 "$rounds" 1 1
		share_row "short kernels, waited for" "$share" "$load" launch "$short_groups" "$short_rounds" $((share * 100 + 1000)) 1
		share_row "a deep queue" "$share" "$load" launch "$short_groups" "$short_rounds" $((share * 100 + 1000)) 100000
	done
	share_row "three processes" 30 bash -c "for _ in 1 2 3; do \"\$@\" & done; wait" - \
		"$load" launch 0 $((long_rounds * 500000 / long_us)) 1 1
}

# tiny_row KIND WAIT TURNS LIMIT
tiny_row() {
	local ratio
	for _ in {1..7}; do tiny_ratios "$2" "$3"; done >"$scratch/pairs"
	ratio=$(awk '{ print $2 / $1 }' "$scratch/pairs" | median)
	row "10,000 tiny launches, $1 (ratio)" "$(awk '{ print $1 / 1e6 }' "$scratch/pairs" | median | xargs printf '%.1f ms')" \
		"$(calc %.3f "$ratio")" "<= $4" "$ratio <= $4"
}

bench_tiny() {
	tiny_row "waited for" 1 5 1.10
	tiny_row "batched" 0 30 1.35
}

elapsed_us() {
	local start=${EPOCHREALTIME//[.,]/}
	"$@" >/dev/null
	echo $((${EPOCHREALTIME//[.,]/} - start))
}

bench_startup() {
	local added
	for _ in {1..31}; do
		echo "$(elapsed_us "$load" launch 1 1 1 1) $(elapsed_us "$gpunice" run -- "$load" launch 1 1 1 1)"
	done >"$scratch/pairs"
	added=$(awk '{ print ($2 - $1) / 1000 }' "$scratch/pairs" | median)
	row "start-up, added (ms)" "$(awk '{ print $1 / 1000 }' "$scratch/pairs" | median | xargs printf %.1f)" \
		"$(calc %.1f "$added")" "< 10" "$added < 10"
}

bench_memory() {
	local without with added growth
	"$gpunice" run -- "$load" memory 1000 >/dev/null
	"$load" memory 1000 >/dev/null
	without=$("$load" memory 1000000)
	with=$("$gpunice" run -- "$load" memory 1000000)
	added=$(($(field early-kib <<<"$with") - $(field early-kib <<<"$without")))
	growth=$(($(field late-kib <<<"$with") - $(field early-kib <<<"$with")))
	row "resident memory, added (KiB)" "$(field early-kib <<<"$without")" "$added" "< 2048" "$added < 2048"
	row "growth over a million launches (KiB)" $(($(field late-kib <<<"$without") - $(field early-kib <<<"$without"))) \
		"$growth" "< 256" "$growth < 256"
}

bench_submissions() {
	local -x QUIRKS=slow-submit OPENCL_LAYERS=$model/quirks.so
	ratio_row "2 ms a submission, launches of 200 ms" 2.5 "$load" measure 0 $((long_rounds / 5)) 5 1 0
	ratio_row "2 ms a submission, launches of 20 ms" 2.5 "$load" measure 0 $((long_rounds / 50)) 50 1 0
}

bench_out_of_order() {
	ratio_row "100,000 launches out of order" 3 "$odd" out-of-order 100000
}

# holds_row KIND COMMAND...
holds_row() {
	local plain ours
	rm -f "$scratch"/spy*
	# The layer turns on the profiling that the spy needs, so the baseline is one with endless slices.
	SPY_FILE=$scratch/spy1 OPENCL_LAYERS=$model/spy.so "$gpunice" run --time-slice 1min -- "${@:2}"
	SPY_FILE=$scratch/spy2 OPENCL_LAYERS=$model/spy.so "$gpunice" run -- "${@:2}"
	plain=$("$load" spy "$scratch/spy1" | field in-long-holds)
	ours=$("$load" spy "$scratch/spy2" | field in-long-holds)
	row "time in holds over 12 ms, $1 (%)" "$plain" "$ours" "< 10" "$ours < 10"
}

bench_holds() {
	holds_row "awkward grids" "$load" grids "$long_rounds"
	holds_row "fills and copies" "$load" copies 256 5
}

bench_ffmpeg() {
	local ratio
	local -x OCL_ICD_VENDORS RUSTICL_ENABLE
	use_rusticl
	cpu_seconds() { { TIMEFORMAT='%U %S' && time "$@" >/dev/null 2>&1; } 2>&1 | awk '{ print $1 + $2 }'; }
	"$gpunice" run -- "$tests/clients/denoise" 1 >/dev/null 2>&1
	for _ in 1 2 3; do
		echo "$(cpu_seconds "$tests/clients/denoise" 10) $(cpu_seconds "$gpunice" run -- "$tests/clients/denoise" 10)"
	done >"$scratch/pairs"
	ratio=$(awk '{ print $2 / $1 }' "$scratch/pairs" | median)
	row "ffmpeg's nlmeans on rusticl, CPU time (ratio)" "$(cut -d ' ' -f 1 "$scratch/pairs" | median) s" \
		"$(calc %.2f "$ratio")" "<= 1.3" "$ratio <= 1.3"
}

"$gpunice" devices
long_rounds=$("$load" calibrate 0 "$long_us")
# Fills the runtime's compiler cache and the layer's record of its check.
"$gpunice" run -- "$load" launch 0 "$long_rounds" 1 1 >/dev/null
"$load" by-hand 1 100 1 >/dev/null
printf '\n%-52s %10s %10s  %s\n' "" without with target
(($#)) || set -- speed share tiny startup memory submissions out_of_order holds ffmpeg
for part; do "bench_$part"; done
((missed == 0))
