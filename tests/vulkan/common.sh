# shellcheck shell=bash disable=SC2034,SC2154
# For scripts that run Vulkan programs. It comes after tests/common.sh.

vkload=$build/tests/vulkan/load
vulkan_tests=$(realpath "$(dirname "${BASH_SOURCE[0]}")")

# lavapipe alone, with one thread, so that the other cores are the host and this one is the device.
use_lavapipe() {
	VK_ICD_FILENAMES=$(echo /usr/share/vulkan/icd.d/lvp_icd.*json)
	export VK_ICD_FILENAMES LP_NUM_THREADS=1 XDG_RUNTIME_DIR=${XDG_RUNTIME_DIR:-$scratch}
}

# below engine | quirks | validation: puts that layer between gpunice's, which is implicit, and the driver.
below() {
	if [[ $1 == validation ]]; then
		unset VK_LAYER_PATH
		export VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
	else
		export VK_INSTANCE_LAYERS=VK_LAYER_GPUNICE_$1 VK_LAYER_PATH=$model/vulkan
	fi
}

# Of an ENGINE_MODEL_LOG on standard input: the share of the time from the first batch to the last, in percent.
engine_share() { awk '!first { first = $1 } { busy += $2; end = $1 + $2 } END { printf "%.1f\n", 100 * busy / (end - first) }'; }

# conda-forge's llama.cpp and lavapipe, as $llama/bin/*, and a small model as $llama_model.
use_llama() {
	llama=$("$vulkan_tests/../runtimes/fetch" llama)
	llama_model=$XDG_CACHE_HOME/tiny-llama.gguf
	[[ -s $llama_model ]] || /usr/bin/python3 "$vulkan_tests/../clients/tiny_llama.py" "$llama_model"
	VK_ICD_FILENAMES=$(echo "$llama"/share/vulkan/icd.d/lvp_icd.*json)
	# It passes over a CPU unless told. With cooperative matrices, one of lavapipe's work-groups takes half a second.
	export GGML_VK_VISIBLE_DEVICES=0 GGML_VK_DISABLE_COOPMAT=1 GGML_VK_DISABLE_COOPMAT2=1
}
