#!/bin/bash
# Usage: paces.sh BUILD_DIRECTORY COMMAND. An installed gpunice, and not the build's, paces a program of each API.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/../cli/harness.sh"
# shellcheck source=tests/vulkan/common.sh
source "$(dirname "$0")/../vulkan/common.sh"
# shellcheck source=tests/cuda/stand_in.sh
source "$(dirname "$0")/../cuda/stand_in.sh"
gpunice=$2
preloaded=(env "LD_PRELOAD=$(echo "${gpunice%/bin/*}"/lib*/gpunice/libgpunice-hip.so | cut -d ' ' -f 1)")

# slices PROGRAM...
slices() {
	local plain
	plain=$("$@" | grep checksum)
	GPUNICE_FORCE_SLICES=4 expect 0 "$gpunice" run --report -- "$@"
	(($(reported slices <"$err") >= 4)) || fail 'it was not sliced'
	same "$(grep checksum "$out")" "$plain"
}

test_opencl() {
	use_pocl
	slices "$load" launch 0 10 1 1
}

test_vulkan() {
	use_lavapipe
	slices "$vkload" count groups=64 rounds=10 count=1
}

test_cuda_and_hip() {
	for way in look-up dlsym hip; do
		expect 0 under --share 30 --report -- "$way" launches plain 2000 100
		same "$way $(reported launches <"$err")" "$way 100"
		(($(truth share | cut -d . -f 1) < 50)) || fail "a share of $(truth share)"
	done
}

ONLY='' run_tests
