#!/bin/bash
# gpunice incidents --from: linear time and constant memory, as ratios of 200 MB to 20 MB.
# Usage: incidents.sh BUILD_DIRECTORY
set -euo pipefail
# shellcheck source=tests/common.sh
source "$(dirname "$0")/../common.sh"
missed=0

# ordinary BYTES [DIRECTION]: a journal with one hang to a thousand lines.
ordinary() {
	awk -v size="$1" -v step="${2:-1}" 'BEGIN {
		gpu = "amdgpu 0000:03:00.0: amdgpu: "
		for (n = 5000000; size > 0; n += step) {
			text = "usb 1-2: new high-speed USB device number " n % 100 " using xhci_hcd"
			if (n % 1000 == 0) text = gpu "ring gfx timeout, signaled seq=" n ", emitted seq=" n
			if (n % 1000 == 1) text = gpu " Process job pid " n " thread job pid " n
			if (n % 1000 == 2) text = gpu "GPU reset(1) succeeded!"
			line = sprintf("Jan %02d %02d:%02d:%02d host kernel: %s", n / 86400 % 28 + 1, n / 3600 % 24, n / 60 % 60, n % 60, text)
			print line
			size -= length(line) + 1
		}
	}'
}

newest_first() { ordinary "$1" -1; }
one_line() { head -c "$1" /dev/zero | tr '\0' x; }
junk() { head -c "$1" /dev/urandom; }

# Prints the least processor time of three runs, and the peak memory in KiB.
measure() {
	"$1" "$2" >"$scratch/log"
	for _ in 1 2 3; do
		command time -f '%U %S %M' "$gpunice" incidents --json --from "$scratch/log" 2>&1 >/dev/null | tail -n 1
	done | awk '{ print $1 + $2, $3 }' | sort -g | head -n 1
}

printf '%-14s %19s %19s  %s\n' incidents '20 MB' '200 MB' 'at most 15 times the time, and 2 MiB more'
for kind in ordinary newest_first one_line junk; do
	read -r small_s small_kib < <(measure $kind 20000000)
	read -r large_s large_kib < <(measure $kind 200000000)
	verdict=ok
	# The clock counts in hundredths of a second.
	awk "BEGIN { exit !($large_s <= 15 * ($small_s + 0.01) && $large_kib <= $small_kib + 2048) }" ||
		{ verdict=MISSED; missed=1; }
	printf '%-14s %6.2f s %6d KiB %6.2f s %6d KiB  %s\n' $kind "$small_s" "$small_kib" "$large_s" "$large_kib" $verdict
done
((missed == 0))
