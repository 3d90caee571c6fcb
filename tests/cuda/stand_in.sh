# shellcheck shell=bash disable=SC2034,SC2154
# For scripts that run programs on the stand-ins for CUDA and HIP. It follows common.sh.

stand_ins=$build/tests/cuda
client=$stand_ins/client
export LD_LIBRARY_PATH=$stand_ins GPU_LOG=$scratch/gpu-log

# What "gpunice run" sets where /dev/kfd exists.
preloaded=(env "LD_PRELOAD=$build/libgpunice-hip.so" "ASAN_OPTIONS=verify_asan_link_order=0:$ASAN_OPTIONS")

# under [FLAG]... -- WAY SCENARIO [ARGUMENT]...: the client, under gpunice run.
under() {
	local flags=() wrapper=()
	while [[ $1 != -- ]]; do
		flags+=("$1")
		shift
	done
	[[ $2 != hip ]] || wrapper=("${preloaded[@]}")
	rm -f "$GPU_LOG"
	timeout --foreground 60 "$gpunice" run "${flags[@]}" -- "${wrapper[@]}" "$client" "${@:2}"
}

# A figure from the stand-in's own log of the last program.
truth() { field "$1" <"$GPU_LOG"; }
