#!/bin/bash
# The targets for CUDA and HIP, by the stand-in's own log of what ran.
# Usage: cuda.sh BUILD_DIRECTORY [PART]...
set -euo pipefail
# shellcheck source=tests/common.sh
source "$(dirname "$0")/../common.sh"
# shellcheck source=tests/bench/rows.sh
source "$(dirname "$0")/rows.sh"
# shellcheck source=tests/cuda/stand_in.sh
source "$(dirname "$0")/../cuda/stand_in.sh"
shift

# share_row MICROSECONDS COUNT WAY FORM
share_row() {
	under --share 30 -- "$3" launches "$4" "$1" "$2" >/dev/null
	row "share of 30: $1 us, $4, $3 (%)" 100 "$(truth share)" '28 to 32' "$(truth share) >= 28 && $(truth share) <= 32"
}

share_rows() {
	for form in plain ex cooperative streams graph awaited varying threads; do share_row "$@" look-up "$form"; done
	share_row "$@" per-thread plain
	share_row "$@" hip stub
}

bench_short() { share_rows 20 30000; }
bench_medium() { share_rows 1000 600; }
# Whole rounds of "varying": a run that ended on its long kernel would not have paid for it.
bench_long() { share_rows 30000 80; }

bench_overhead() {
	local form plain ratio
	for form in plain awaited; do
		for _ in 1 2 3 4 5; do
			plain=$("$client" look-up launches "$form" 20 20000 | field seconds)
			echo "$plain $(under -- look-up launches "$form" 20 20000 | field seconds)"
		done >"$scratch/pairs"
		ratio=$(awk '{ print $2 / $1 }' "$scratch/pairs" | median)
		row "20 us launches at full share, $form (ratio)" "$plain s" "$(calc %.3f "$ratio")" '<= 1.05' "$ratio <= 1.05"
	done
}

bench_held() {
	local cpu growth
	cpu=$(under --share 30 -- look-up launches plain 20 45000 | field cpu-percent)
	row 'a held job of 20 us launches (% of a core)' - "$cpu" '< 5' "$cpu < 5"
	growth=$(under --hang-timeout 60s -- look-up launches plain 0.1 10000000 | field growth-kib)
	row 'growth over ten million timed launches (KiB)' - "$growth" '<= 512' "$growth <= 512"
}

(($# > 0)) || set -- short medium long overhead held
for part; do "bench_$part"; done
((missed == 0))
