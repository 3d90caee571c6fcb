#!/bin/bash
# NVIDIA's own runtime, and hashcat, on the stand-in for the driver.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/../cli/harness.sh"
# shellcheck source=tests/cuda/stand_in.sh
source "$(dirname "$0")/../cuda/stand_in.sh"
fetch=$(dirname "$0")/../runtimes/fetch

# check_cudart VERSION
check_cudart() {
	local hooks=$scratch/hooks
	expect 0 "$gpunice" run -- "$stand_ins/cudart" "$("$fetch" "cuda-$1")/lib/libcudart.so.$1"
	for name in cuLaunchKernel{,Ex}{,_ptsz} cuLaunchCooperativeKernel cuGraphLaunch{,_ptsz} cuStreamBeginCapture_v2 \
		cuStreamEndCapture cuDevicePrimaryCtx{Reset,Release} cuMem{Alloc_v2,AllocAsync,Free_v2,GetInfo_v2}; do
		has "$out" "^libcuda.so.1 $name\$"
	done
	nm --dynamic --defined-only "$build/libgpunice-cuda.so" | sed 's/.* /libgpunice-cuda-driver.so /' >"$hooks"
	has "$out" '^libgpunice-cuda-driver.so cuInit$'
	same "$(grep -Fxf "$hooks" "$out")" ''
}

test_cudart_12_gets_every_hook() { check_cudart 12; }
test_cudart_13_gets_every_hook() { check_cudart 13; }

test_hashcat() {
	# Only the compiler: the rest of that directory would replace the system's libraries.
	mkdir "$scratch/nvrtc"
	ln -s "$("$fetch" cuda-12)"/lib/libnvrtc* "$scratch/nvrtc"
	LD_LIBRARY_PATH+=:$scratch/nvrtc XDG_DATA_HOME=$scratch/data expect 4 "$gpunice" run --share 30 --report -- \
		hashcat --force -m 0 -a 3 -O --backend-ignore-opencl --backend-ignore-hip --self-test-disable --potfile-disable \
		--hwmon-disable --runtime 4 -n 8 -u 64 -T 64 "$(printf nice | md5sum | cut -c -32)" '?a?a?a?a?a?a?a'
	same "$(reported launches <"$err")" "$(truth launches)"
	echo "       $(truth launches) launches, a share of $(truth share)"
	awk "BEGIN { exit !($(truth launches) > 100 && $(truth share) < 33) }"
}

run_tests
