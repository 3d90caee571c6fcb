#!/bin/bash
# The one function in assembly, the dlsym() of the front end for HIP, under qemu-user.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/../cli/harness.sh"
stand_ins=$build/tests/cuda

# loads PRELOADS SYMBOL
loads() {
	qemu-aarch64 -E "LD_LIBRARY_PATH=$stand_ins" -E "LD_PRELOAD=$build/libgpunice-hip.so:$1" -E LD_DEBUG=bindings \
		"$stand_ins/loader" libamdhip64.so.5 "$2"
}

test_dlsym_finds_what_it_would_without_us() {
	expect 0 loads "$stand_ins/next.so" hipMalloc
	has "$err" 'loader .* to .*libgpunice-hip.so .*dlsym'
	has "$out" '^next none$'
	has "$out" '^allocation 0$'
	expect 1 loads '' hipNothing
	has "$out" '^not found$'
}

run_tests
