#!/bin/bash
# Usage: doctor.sh BUILD_DIRECTORY   Times gpunice doctor on this machine's runtimes, beside a bare listing.
set -euo pipefail
# shellcheck source=tests/common.sh
source "$(dirname "$0")/../common.sh"

# The slowest of five, in milliseconds. Findings that are broken do not matter here.
slowest_ms() {
	local start
	for _ in {1..5}; do
		start=$(date +%s%N)
		"$gpunice" "$@" >"$scratch/out" || (($? == 1))
		echo $((($(date +%s%N) - start) / 1000000))
	done | sort -n | tail -n 1
}

"$gpunice" doctor --timeout 60s >/dev/null || (($? == 1)) # warms the compiler's cache
baseline=$(slowest_ms devices)
took=$(slowest_ms doctor --json)
grep -q '"slicing-works"' "$scratch/out" || { echo 'gpunice doctor sliced on no device, so its time means nothing'; exit 1; }
verdict=ok
((took < 5000)) || verdict=MISSED
printf '%-46s %10s %10s  %-12s %s\n' 'gpunice devices; gpunice doctor, warm (ms)' "$baseline" "$took" '< 5000' "$verdict"
[[ $verdict == ok ]]
