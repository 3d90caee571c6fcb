#!/bin/bash
# Usage: run.sh BUILD_DIRECTORY SUITE...
set -euo pipefail
tests=$(dirname "$0")
# shellcheck source=tests/common.sh
source "$tests/common.sh"
shift

failed=()

# A test that hangs fails, so that CI still gets to say which.
run() {
	echo "== $suite: $*"
	timeout --kill-after 10 "${TEST_TIMEOUT:-600}" "$@" 2>&1 | { grep --line-buffered -Ev '^\[ RUN |generated\.$' || :; } ||
		failed+=("$suite: $*")
}

for suite; do
	case $suite in
	unit) for test in "$build"/tests/unit/test_*; do run "$test"; done ;;
	arm64)
		for test in "$build"/tests/unit/test_*; do TEST_EMULATED=1 run qemu-aarch64 "$test"; done
		run "$tests/portable/test_arm64.sh" "$build"
		;;
	pocl) (use_pocl && exec "$0" "$build" opencl hangs) || failed+=(pocl) ;;
	rusticl) (use_rusticl && exec "$0" "$build" opencl hangs) || failed+=(rusticl) ;;
	opencl) for test in "$build"/tests/opencl/test_*; do run "$test"; done ;;
	pocl-7 | intel-cpu | rusticl-25) "$tests/runtimes/with" "$build" "$suite" "$0" "$build" opencl hangs || failed+=("$suite") ;;
	intel-gpu) run "$tests/runtimes/with" "$build" intel-gpu "$tests/runtimes/test_intel_gpu.sh" "$build" ;;
	hangs) run "$tests/runtimes/test_hangs.sh" "$build" ;;
	cli) for test in "$tests"/cli/test_*.sh; do run "$test" "$build"; done ;;
	vulkan) for test in "$tests"/vulkan/test_*.sh; do run "$test" "$build"; done ;;
	vulkan-results) run "$tests/vulkan/test_results.sh" "$build" ;;
	# The validation layer is not instrumented, and has threads of its own.
	vulkan-threads) NO_VALIDATION=1 ONLY='threads|timeline|resubmit|wait' run setarch --addr-no-randomize "$tests/vulkan/test_results.sh" "$build" ;;
	cuda) run "$tests/cuda/test_cuda.sh" "$build" ;;
	cuda-safety) ONLY='context|fork|fault|memory|dlsym|hip_binds|driver_is' run "$tests/cuda/test_cuda.sh" "$build" ;;
	cuda-threads) ONLY='several_threads|capture' run setarch --addr-no-randomize "$tests/cuda/test_cuda.sh" "$build" ;;
	threads)
		# ThreadSanitizer cannot work in the wide address randomisation of newer kernels.
		for test in "$build"/tests/opencl/test_{queues,pacing,failures}; do
			run setarch --addr-no-randomize env OCL_ICD_VENDORS=pocl.icd "$test"
		done
		;;
	*) failed+=("$suite: no such suite") ;;
	esac
done
((${#failed[@]} == 0)) || { printf 'FAILED %s\n' "${failed[@]}"; exit 1; }
