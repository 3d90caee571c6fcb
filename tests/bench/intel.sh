#!/bin/bash
# The targets on Intel's GPU runtime, over the stand-in for i915. Run it through tests/runtimes/with.
set -euo pipefail
# shellcheck source=tests/common.sh
source "$(dirname "$0")/../common.sh"
# shellcheck source=tests/bench/rows.sh
source "$(dirname "$0")/rows.sh"

export I915_WAVE_US=100 I915_ENGINE_FILE=$scratch/engine
wave=84 # groups

frames_beside() {
	"$@" "$load" busy 1 13000 &
	sleep 2
	"$load" frames 600 | field on-time
	wait $!
}

# held_row KIND ARGUMENTS_OF_MEASURE...
held_row() {
	local cpu
	cpu=$("$gpunice" run --share 30 -- "$load" measure "${@:2}" | field cpu-percent)
	row "CPU at share 30, $1 (%)" "$("$load" measure "${@:2}" | field cpu-percent)" "$cpu" "<= 10" "$cpu <= 10"
}

"$gpunice" devices
printf '\n%-52s %10s %10s  %s\n' "" without with target

I915_LOG_FILE=$scratch/log "$gpunice" run --share 30 -- "$load" launch 0 1 8 1 >/dev/null
longest=$(calc %.1f "$("$load" spy "$scratch/log" | field longest-us) / 1000")
share=$("$load" spy "$scratch/log" | field share)
row "longest slice (ms)" - "$longest" "<= 8" "$longest <= 8"
row "share at 30 (%)" - "$share" "28 to 32" "$share >= 28 && $share <= 32"
on_time=$(frames_beside "$gpunice" run --)
row "frames on time (%)" "$(frames_beside env)" "$on_time" ">= 99" "$on_time >= 99"

held_row "launches of 30 ms, awaited" $((wave * 300)) 1 30 1 0
held_row "launches of 8 ms, all queued" $((wave * 80)) 1 120 120 0
held_row "launches of 1 ms, awaited" $((wave * 10)) 1 1000 1 0
ratio_row "awaited launches of 0.5 ms" 1.5 "$load" measure $((wave * 5)) 1 1000 1 0
ratio_row "awaited launches of 8 ms" 1.5 "$load" measure $((wave * 80)) 1 150 1 0

plain=$("$load" measure $((wave * 5)) 1 4000 4000 5 | field peak-mib)
added=$(($("$gpunice" run -- "$load" measure $((wave * 5)) 1 4000 4000 5 | field peak-mib) - plain))
row "memory with 4,000 queued launches, added (MiB)" "$plain" "$added" "<= 100" "$added <= 100"

for I915_WAVE_US in 1 20; do
	ratio=$(tiny_ratios 0 15 | awk '{ print $2 / $1 }' | median)
	row "10,000 launches of $I915_WAVE_US us, batched (ratio)" - "$(calc %.3f "$ratio")" "<= 1.10" "$ratio <= 1.10"
done
((missed == 0))
