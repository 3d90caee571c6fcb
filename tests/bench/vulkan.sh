#!/bin/bash
# The Vulkan layer's targets, each beside its baseline in one run. docs/benchmarks.md has the method.
# Usage: vulkan.sh BUILD_DIRECTORY [PART]...
set -euo pipefail
# shellcheck source=tests/common.sh
source "$(dirname "$0")/../common.sh"
# shellcheck source=tests/bench/rows.sh
source "$(dirname "$0")/rows.sh"
# shellcheck source=tests/vulkan/common.sh
source "$(dirname "$0")/../vulkan/common.sh"
shift

use_lavapipe
load=$vkload groups=8192 lengths=$scratch/lengths

# on_engine COMMAND...: leaves the engine's log in $lengths.
on_engine() (
	below engine
	: >"$lengths"
	ENGINE_MODEL_FILE=$scratch/engine ENGINE_MODEL_LOG=$lengths exec "$@"
)

frames_beside() {
	on_engine "$@" "$load" busy "groups=$groups" "rounds=$rounds" ms=11500 >/dev/null &
	sleep 1
	on_engine "$load" frames count=600
	wait $!
}

bench_frames() {
	local without with
	without=$(frames_beside)
	with=$(frames_beside "$gpunice" run --)
	row "frames on time beside 1 s dispatches (%)" "$(field on-time <<<"$without")" "$(field on-time <<<"$with")" \
		">= 99" "$(field on-time <<<"$with") >= 99"
	printf '%-52s %10s %10s\n' "p99 frame wait there (ms)" "$(field p99-ms <<<"$without")" "$(field p99-ms <<<"$with")"
}

# share_row KIND LOAD...
share_row() {
	local plain ours
	on_engine "$load" "${@:2}" >/dev/null
	plain=$(engine_share <"$lengths")
	on_engine "$gpunice" run --share 30 -- "$load" "${@:2}" >/dev/null
	ours=$(engine_share <"$lengths")
	row "share at 30%, $1 (%)" "$plain" "$ours" "28 to 32" "$ours >= 28 && $ours <= 32"
}

bench_share() {
	share_row "long dispatches" long "groups=$groups" "rounds=$rounds" count=2
	share_row "a chain" chain groups=32 "rounds=$rounds" count=400
	share_row "2 ms, waited for" measure groups=16 "rounds=$rounds" count=800
}

# speed_row WHAT COMMAND...: it prints a speed. The runs take turns, and the figure is the median of the pairs.
speed_row() {
	local ratio
	for _ in {1..7}; do echo "$("${@:2}") $("${@:2}" "$gpunice" run --)"; done >"$scratch/pairs"
	ratio=$(awk '{ print $2 / $1 }' "$scratch/pairs" | median)
	row "$1 (ratio)" "$(calc '%.2f/s' "$(cut -d ' ' -f 1 "$scratch/pairs" | median)")" "$(calc %.3f "$ratio")" \
		">= 0.93" "$ratio >= 0.93"
}

dispatches_per_second() {
	calc %f "1 / $(on_engine "$@" "$load" measure "groups=$groups" "rounds=$rounds" count=1 | field seconds)"
}

bench_speed() { speed_row "speed of a cut job against uncut" dispatches_per_second; }

# piece_row KIND LOAD...
piece_row() {
	local plain ours
	on_engine "$load" "${@:2}" >/dev/null
	plain=$(awk '{ print $2 / 1000 }' "$lengths" | median)
	on_engine "$gpunice" run --time-slice 4ms -- "$load" "${@:2}" >/dev/null
	ours=$(awk '{ print $2 / 1000 }' "$lengths" | median)
	row "median piece at 4 ms, $1 (ms)" "$(calc %.0f "$plain")" "$(calc %.1f "$ours")" "<= 6" "$ours <= 6"
}

bench_pieces() {
	piece_row "one dispatch" long "groups=$groups" rounds=$((rounds * 4 / 10)) count=1
	piece_row "400 dependent ones" chain groups=8 "rounds=$rounds" count=400
}

bench_short() {
	local ratio
	for _ in {1..5}; do tiny_ratios count=1 7; done >"$scratch/pairs"
	ratio=$(awk '{ print $2 / $1 }' "$scratch/pairs" | median)
	row "2,000 short submissions, waited for (ratio)" "$(awk '{ print $1 / 1e6 }' "$scratch/pairs" | median | xargs printf '%.0f ms')" \
		"$(calc %.3f "$ratio")" "<= 1.10" "$ratio <= 1.10"
}

bench_memory() {
	growth() { "$@" "$load" memory rounds=1 count=1000000 | awk '/^early/ { early = $2 } /^late/ { print $2 - early }'; }
	local ours
	ours=$(growth "$gpunice" run --)
	row "growth over a million submissions (KiB)" - "$ours" "< 256" "$ours < 256"
}

tokens_per_second() {
	"$@" "$llama/bin/llama-bench" -m "$llama_model" -ngl 99 -t 1 -p 0 -n 8 -r 1 -o json 2>/dev/null | jq '.[0].avg_ts'
}

bench_llama() {
	local -x VK_ICD_FILENAMES
	use_llama
	tokens_per_second "$gpunice" run -- >/dev/null # fills lavapipe's cache
	speed_row "llama.cpp's tokens a second" tokens_per_second
}

"$load" devices | sed -n 's/^cpu [^ ]* [^ ]* //p'
rounds=$("$load" calibrate "groups=$groups" ms=1000 | field rounds)
"$gpunice" run -- "$load" long >/dev/null
printf '\n%-52s %10s %10s  %s\n' "" without with target
(($#)) || set -- frames share speed pieces short memory llama
for part; do "bench_$part"; done
((missed == 0))
