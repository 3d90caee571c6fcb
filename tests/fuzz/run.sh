#!/bin/bash
# Runs each fuzzer for FUZZ_SECONDS. The corpus, and any input that fails, stay in the build directory.
# Usage: run.sh BUILD_DIRECTORY [FUZZER]...
set -euo pipefail
build=$1
fuzzers=("${@:2}")
((${#fuzzers[@]})) || fuzzers=(log fdinfo settings)

# Each string of some C files, one to a line.
strings_of() { grep -ohE '"([^"\\]|\\.)+"' "$@" | sed 's/^"//; s/"$//; s/\\n/\n/g; s/\\t/\t/g'; }

seed_log() {
	local driver
	for driver in $(grep -l 'log_signature signatures' drm/*.c | xargs basename -s .c); do
		strings_of "drm/$driver.c" |
			sed -E "s/%D/0000:01:00/; s/%[dxpX]/13/g; s/%[a-zN]/a/g; s/[|]//g; s/^/[1.5] $driver 0000:01:00.0: /" >"$1/$driver"
	done
	strings_of tests/unit/test_incidents.c | split -l 4 - "$1/prefixes-"
	printf '{\n"MESSAGE":[65],"_BOOT_ID":"1"}\n__REALTIME_TIMESTAMP=1\nMESSAGE\n\1\0\0\0\0\0\0\0a\n' >"$1/entries"
}

seed_fdinfo() { strings_of tests/unit/test_drm_fdinfo.c | grep drm- | split -l 12 - "$1/lines-"; }

seed_settings() {
	cp conf/*.conf "$1"
	sed -nE 's/^#? ?(\[.*\]$|[A-Za-z]+=)/\1/p' conf/gpunice.conf | tee "$1/template" | split -l 8 - "$1/template-"
	awk -v to="$1/example-" '/^```/ { n++; next } n % 2 { print > (to n) }' man/gpunice.conf.5.scd
}

for fuzzer in "${fuzzers[@]}"; do
	corpus=$build/corpus/$fuzzer
	mkdir -p "$corpus"
	"seed_$fuzzer" "$corpus"
	if ! nice "$build/tests/fuzz/$fuzzer" -max_total_time="${FUZZ_SECONDS:-60}" -max_len=4096 -timeout=10 \
		-artifact_prefix="$build/$fuzzer-" "$corpus" 2>"$build/$fuzzer.log"; then
		tail -n 40 "$build/$fuzzer.log"
		exit 1
	fi
	echo "$fuzzer: $(tail -n 1 "$build/$fuzzer.log")"
done
