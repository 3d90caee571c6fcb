#!/bin/bash
# Measures each target beside its baseline in one run. docs/benchmarks.md has the method.
# Usage: bench.sh BUILD_DIRECTORY [PART]...   With GPUNICE_TEST_DEVICE it runs on that device, unmodelled.
set -euo pipefail
# shellcheck source=tests/common.sh
source "$(dirname "$0")/../common.sh"
shift

missed=0
if [[ -n ${GPUNICE_TEST_DEVICE:-} ]]; then
	# Short enough for a driver that resets the GPU after 500 ms.
	long_us=120000 short_groups=1024 engine=() frames_on="the device"
else
	# One thread, so that the other cores are the host and this one is the device.
	export POCL_MAX_PTHREAD_COUNT=1
	long_us=1000000 short_groups=8 frames_on="the engine model"
	engine=(env "OPENCL_LAYERS=$model/engine.so" "ENGINE_MODEL_FILE=$scratch/engine")
fi

median() { sort -g | awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'; }
calc() { awk "BEGIN { printf \"$1\", $2 }"; }

# row WHAT BASELINE RESULT TARGET CONDITION
row() {
	local verdict=ok
	awk "BEGIN { exit !($5) }" || { verdict=MISSED; missed=$((missed + 1)); }
	printf '%-46s %10s %10s  %-12s %s\n' "$1" "$2" "$3" "$4" "$verdict"
}

frames_beside() {
	"${engine[@]}" "$@" >/dev/null &
	sleep 1
	"${engine[@]}" "$load" frames 600
	wait $!
}

bench_frames() {
	local without with
	printf '%-46s %10s\n' "p99 frame wait with no job at all (ms)" "$("${engine[@]}" "$load" frames 300 | field p99-ms)"
	without=$(frames_beside "$load" busy "$long_rounds" 12500)
	with=$(frames_beside "$gpunice" run -- "$load" busy "$long_rounds" 12500)
	row "frames on time, $frames_on (%)" "$(field on-time <<<"$without")" "$(field on-time <<<"$with")" \
		">= 99" "$(field on-time <<<"$with") >= 99"
	row "p99 frame wait, $frames_on (ms)" "$(field p99-ms <<<"$without")" "$(field p99-ms <<<"$with")" \
		"<= 8" "$(field p99-ms <<<"$with") <= 8"
}

bench_speed() {
	local rounds=$((long_rounds * 1000000 / long_us)) output ours by_hand ratio
	for _ in {1..11}; do
		output=$("$gpunice" run --report -- "$load" launch 0 "$rounds" 1 1 2>&1)
		ours=$(field seconds <<<"$output")
		by_hand=$("$load" by-hand "$rounds" "$(reported slices <<<"$output")" 1 | field seconds)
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

# Both processes stay up and take turns, so that the machine's moods hit them alike.
tiny_ratios() {
	local plain_in plain_out ours_in ours_out plain ours
	rm -f "$scratch"/fifo*
	mkfifo "$scratch"/fifo{1..4}
	"$load" tiny "$1" <"$scratch/fifo1" >"$scratch/fifo2" &
	"$gpunice" run -- "$load" tiny "$1" <"$scratch/fifo3" >"$scratch/fifo4" &
	exec {plain_in}>"$scratch/fifo1" {plain_out}<"$scratch/fifo2" {ours_in}>"$scratch/fifo3" {ours_out}<"$scratch/fifo4"
	for ((turn = 0; turn < $2; turn++)); do
		echo >&"$plain_in"
		read -r plain <&"$plain_out"
		echo >&"$ours_in"
		read -r ours <&"$ours_out"
		echo "$plain $ours"
	done
	exec {plain_in}>&- {ours_in}>&- {plain_out}<&- {ours_out}<&-
	wait
}

# tiny_row KIND WAIT TURNS
tiny_row() {
	local ratio
	for _ in {1..7}; do tiny_ratios "$2" "$3"; done >"$scratch/pairs"
	ratio=$(awk '{ print $2 / $1 }' "$scratch/pairs" | median)
	row "10,000 tiny launches, $1 (ratio)" "$(awk '{ print $1 / 1e6 }' "$scratch/pairs" | median | xargs printf '%.1f ms')" \
		"$(calc %.3f "$ratio")" "<= 1.10" "$ratio <= 1.10"
}

bench_tiny() {
	tiny_row "waited for" 1 5
	tiny_row "batched" 0 30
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

"$gpunice" devices | awk -v wanted="${GPUNICE_TEST_DEVICE:-0}" 'NR == 1 || $1 == wanted'
long_rounds=$("$load" calibrate 0 "$long_us")
# Fills the runtime's compiler cache and the layer's record of its check.
"$gpunice" run -- "$load" launch 0 "$long_rounds" 1 1 >/dev/null
"$load" by-hand 1 100 1 >/dev/null
printf '\n%-46s %10s %10s  %s\n' "" without with target
(($#)) || set -- frames speed share tiny startup memory
for part; do "bench_$part"; done
((missed == 0))
