#!/bin/bash
# gpunice protect, with no service. A layer below gpunice counts what reaches the driver.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"
use_pocl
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

test_run_slices_a_program_that_draws_all_the_same() {
	expect 0 "$gpunice" protect on
	sends 4 "$gpunice" run "$load" draw
}

test_it_says_what_it_covers_and_what_needs_a_login() {
	expect 0 "$gpunice" protect off
	expect 0 "$gpunice" protect
	same "$(<"$out")" 'Protection is off.'
	expect 0 "$gpunice" protect on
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
