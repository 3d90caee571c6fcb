#!/bin/bash
# gpunice protect, with no service. A layer below gpunice counts what reaches the driver.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"
# shellcheck source=tests/vulkan/common.sh
source "$(dirname "$0")/../vulkan/common.sh"
use_pocl
use_lavapipe
unset OPENCL_LAYERS
export GPUNICE_FORCE_SLICES=4

# sends COUNT COMMAND...: it has the layer as a login gives it, and its one launch comes in that many pieces.
sends() {
	local layers=$model/spy.so:$model/quirks.so:$build/libgpunice.so

	rm -f "$scratch/spy"
	expect 0 env SPY_FILE="$scratch/spy" OPENCL_LAYERS="$layers" GPUNICE_LAYERS="$layers" "${@:2}" 64 16 1 1
	same "$("$load" spy "$scratch/spy" | field launches)" "$1"
	same "$(field checksum <"$out") $(<"$err")" "$("$load" launch 64 16 1 1 | field checksum) "
}

test_a_program_is_sliced_by_what_it_submits_whatever_its_name() {
	cp "$load" "$scratch/firefox"
	cp "$load" "$scratch/hashcat"
	sends 1 "$load" launch
	expect 0 "$gpunice" protect on
	sends 4 "$scratch/firefox" launch
	sends 1 "$scratch/hashcat" draw
	sends 1 env GPUNICE_PROTECT=0 "$load" launch
	expect 0 "$gpunice" protect off
	sends 1 "$load" launch
	same "$(find "$XDG_CONFIG_HOME" ! -type d)" ''
}

test_a_vulkan_program_that_computes_is_sliced_whatever_its_name() {
	batches() { ENGINE_MODEL_LOG=$scratch/$1.log "$scratch/firefox" long >"$scratch/$1" && wc -l <"$scratch/$1.log"; }
	ASAN_OPTIONS+=:detect_leaks=0 # lavapipe leaks, and is unloaded before a suppression could name it
	cp "$vkload" "$scratch/firefox"
	below engine
	expect 0 "$gpunice" protect off
	whole=$(batches plain)
	expect 0 "$gpunice" protect on
	(($(batches sliced) >= whole + 3)) || fail 'it was not sliced'
	has "$scratch/plain" checksum
	cmp "$scratch/plain" "$scratch/sliced"
	same "$(GPUNICE_PROTECT=0 batches exempt)" "$whole"
}

# It has a control page, and yet is not among the managed jobs, as a program that computes is.
test_vkcube_is_left_alone_whatever_its_name() {
	is_managed() { "$gpunice" status --prometheus >"$out" && grep -q "^gpunice_job_share_ratio{pid=\"$1\"" "$out"; }
	is_left_alone() { grep -qs memfd:gpunice "/proc/$1/maps" && ! is_managed "$1" && kill -0 "$1"; }
	export DBUS_SYSTEM_BUS_ADDRESS=unix:path=$scratch/no-bus
	cp "$(type -P vkcube)" "$scratch/hashcat"
	expect 0 "$gpunice" protect on
	# shellcheck disable=SC2016
	ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 timeout 120 xvfb-run --auto-servernum \
		sh -c 'echo $$ >"$0.pid"; LD_PRELOAD=$1 exec "$0" --width 64 --height 64' "$scratch/hashcat" \
		"$(ldd "$gpunice" | awk '/libasan/ { print $3 }')" >"$err" 2>&1 &
	"$vkload" busy ms=120000 >/dev/null &
	trap 'kill $! "$(<"$scratch/hashcat.pid")"; wait' EXIT
	eventually is_managed $!
	eventually test -s "$scratch/hashcat.pid"
	eventually is_left_alone "$(<"$scratch/hashcat.pid")"
}

test_run_slices_a_program_that_draws_all_the_same() {
	expect 0 "$gpunice" protect on
	sends 4 "$gpunice" run "$load" draw
}

test_it_says_what_it_covers_and_what_needs_a_login() {
	expect 0 "$gpunice" protect off
	expect 0 "$gpunice" protect
	same "$(<"$out")" 'Protection is off.'
	expect 0 "$gpunice" protect on
	has "$out" '^Covered now: Vulkan'
	has "$out" '^Needs a new login: OpenCL'
	has "$out" "^  export OPENCL_LAYERS='$build/libgpunice.so'$"
	expect 0 env OPENCL_LAYERS="$build/libgpunice.so" "$gpunice" protect
	has "$out" '^Covered now: OpenCL'
	lacks "$out" login
	refuses 2 'takes on or off' "$gpunice" protect yes
	refuses 2 'takes on or off' "$gpunice" protect on off
	touch "$scratch/file"
	refuses 1 'cannot write' env XDG_CONFIG_HOME="$scratch/file" "$gpunice" protect on
}

test_systemd_gives_the_next_session_the_layer() {
	expect 0 "$gpunice" protect on
	expect 0 /usr/lib/systemd/user-environment-generators/30-systemd-environment-d-generator
	has "$out" "^OPENCL_LAYERS=\"?$build/libgpunice.so\"?$"
}

run_tests
