#!/bin/bash
# Real Vulkan programs on lavapipe: with every dispatch forced into pieces, and then as users would run them.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/../cli/harness.sh"
# shellcheck source=tests/vulkan/common.sh
source "$(dirname "$0")/../vulkan/common.sh"
here=$(realpath "$(dirname "$0")")
use_lavapipe

assert_sliced() {
	(($(reported slices <"$err") > 0)) || fail "nothing was sliced"
	lacks "$err" 'without gpunice|failed the slicing check|not valid'
	grep -E '^gpunice: (launches|slices|share)' "$err" | cut -c 10- | xargs echo "      "
}

assert_paced() {
	awk '/share reached/ { found = 1; if ($4 + 0 > 40) exit 1 } END { if (!found) exit 1 }' "$err" || fail "it was not paced"
}

# same_as_plain FILE COMMAND...: the command leaves its result in that file.
same_as_plain() {
	expect 0 "${@:2}"
	[[ -s $1 ]] || fail "there is no result"
	mv "$1" "$scratch/plain"
	GPUNICE_FORCE_SLICES=4 expect 0 "$gpunice" run --report -- "${@:2}"
	assert_sliced
	cmp "$scratch/plain" "$1"
	rm "$1"
	expect 0 "$gpunice" run --share 30 --report -- "${@:2}"
	assert_sliced
	assert_paced
	cmp "$scratch/plain" "$1"
}

# llama-results aborts unless the prompt comes to a multiple of four tokens.
test_llama_cpp_gives_the_same_logits() {
	use_llama
	same_as_plain "$scratch/logits" "$llama/bin/llama-results" -m "$llama_model" -ngl 99 -c 256 -o "$scratch/logits" \
		-p "$(printf 'nice%.0s' {1..14})"
}

test_llama_cpp_sees_the_memory_cap() {
	use_llama
	expect 0 "$gpunice" run --gpu-memory-max 300M -- "$llama/bin/llama-bench" --list-devices
	has "$out" 'Vulkan0: .*\(300 MiB, (300|[12][0-9]{2}) MiB free\)'
}

test_ffmpeg_gives_the_same_md5() {
	same_as_plain "$out" ffmpeg -nostdin -v error -init_hw_device vulkan=vk:0 -filter_hw_device vk \
		-f lavfi -i testsrc2=d=1:r=5:s=640x360 -vf format=yuv420p,hwupload,avgblur_vulkan,hwdownload,format=yuv420p -f md5 -
}

test_wgpu_gives_the_same_hash() {
	export DENO_WEBGPU_BACKEND=vulkan DENO_NO_UPDATE_CHECK=1 NO_COLOR=1
	same_as_plain "$out" "$("$here/../runtimes/fetch" deno)/bin/deno" run --unstable-webgpu "$here/wgpu_client.ts"
}

# It draws, so it runs whole, and it presents on a semaphore that only the layer's worker submits.
test_vkcube_is_paced_and_valid() {
	below validation
	expect 0 xvfb-run --auto-servernum "$gpunice" run --share 30 --report -- vkcube --c 100 --present_mode 0
	lacks "$out" Validation
	has "$err" 'GPU time: vkCmdBeginRenderPass, .* in 100 launches'
	assert_paced
}

# Mesa's OpenCL on Mesa's Vulkan. Were it paced twice, it would reach 9%.
test_opencl_on_vulkan_is_paced_once() {
	local zink=("$here/../runtimes/with" "$build" zink) rounds plain
	rounds=$("${zink[@]}" "$load" calibrate 0 200000)
	plain=$("${zink[@]}" "$load" launch 0 "$rounds" 4 1 | field checksum)
	expect 0 "${zink[@]}" "$gpunice" run --share 30 --report -- "$load" launch 0 "$rounds" 4 1
	same "$(field checksum <"$out")" "$plain"
	assert_sliced
	assert_paced
	has "$err" '^gpunice: launches: 4 '
	same "$(grep -c 'GPU time: ' "$err") $(grep -c 'share reached' "$err")" '1 1'
}

run_tests
