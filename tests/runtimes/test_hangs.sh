#!/bin/bash
# The hang timeout on the runtime that the environment chooses: it ends a kernel that spins, and no compiler.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/../cli/harness.sh"

# Empties the runtimes' caches, and keeps the layer's verdicts.
go_cold() {
	POCL_CACHE_DIR=$(mktemp -d -p "$scratch")
	export POCL_CACHE_DIR MESA_SHADER_CACHE_DIR=$POCL_CACHE_DIR
}

test_a_kernel_that_spins_is_ended_in_its_first_launch_and_after_short_ones() {
	for after in 0 1 30; do
		go_cold
		expect 124 timeout --signal KILL 200 "$gpunice" run --hang-timeout 1s -- "$odd" spin "$after"
		has "$err" 'kernel k of odd .* has made no progress'
	done
}

test_a_slow_compiler_is_no_hang() {
	local lines=150 # a second or two of compiling
	[[ ${OCL_ICD_VENDORS:-} != *pocl* ]] || lines=100
	go_cold
	expect 0 "$gpunice" run --hang-timeout 500ms --report -- "$odd" compile "$lines"
	has "$err" 'launches: 1 '
}

run_tests
