#!/bin/bash
# What needs no service: gpunice run under the rules, the commands' input, and make install.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"
use_pocl
export DBUS_SYSTEM_BUS_ADDRESS=unix:path=$scratch/no-bus

rules() {
	mkdir -p "$GPUNICE_CONFIG_DIRECTORY"
	printf '%s\n' "$@" >"$GPUNICE_CONFIG_DIRECTORY/gpunice.conf"
}

test_run_starts_from_the_matching_rule() {
	rules '[Rule small]' Executable=load GPUMemoryMax=8M
	expect 0 env PATH="${load%/*}:$PATH" "$gpunice" run -- load allocate 16 0
	has "$out" 'allocated -'
	rules '[Rule small]' Executable=another GPUMemoryMax=8M
	expect 0 "$gpunice" run -- "$load" allocate 16 0
	has "$out" 'allocated 0'
}

test_usage_names_its_mistakes() {
	refuses 2 "'soon' is not a time" "$gpunice" usage --since soon
	refuses 2 "'host' is none of" "$gpunice" usage --by host
	refuses 3 'cannot reach the service' "$gpunice" usage --by GPU --since Today
}

test_run_says_what_needs_the_service() {
	rules '[Rule script]' 'CommandLine=exit 4' MemoryMax=1G
	expect 4 "$gpunice" run --cpu-quota 50 --share 50 -- sh -c 'exit 4'
	has "$err" 'CPUQuota=50% is not enforced: it needs the service'
	has "$err" 'MemoryMax=1G is not enforced'
	lacks "$err" Share
}

test_run_goes_on_after_a_mistake_in_the_rules() {
	rules '[Rule a]' Shaer=5%
	mkdir "$GPUNICE_CONFIG_DIRECTORY/conf.d"
	printf '[Rule small]\nExecutable=load\nGPUMemoryMax=8M\n' >"$GPUNICE_CONFIG_DIRECTORY/conf.d/good.conf"
	expect 0 "$gpunice" run -- "$load" allocate 16 0
	has "$err" 'gpunice.conf:2: .*without that file'
	has "$out" 'allocated -'
	rm -r "$GPUNICE_CONFIG_DIRECTORY/conf.d"
	rules ''
}

test_a_rule_may_name_a_symbolic_link() {
	ln -s "$load" "$scratch/linked"
	for pattern in linked "$scratch/linked"; do
		rules '[Rule small]' "Executable=$pattern" GPUMemoryMax=8M
		expect 0 env PATH="$scratch:$PATH" "$gpunice" run -- linked allocate 16 0
		has "$out" 'allocated -'
	done
	rules ''
}

test_a_second_copy_of_the_layer_stays_out() {
	cp "$build/libgpunice.so" "$scratch/installed.so"
	cp "$build"/libgpunice-core-*.so "$scratch"
	expect 0 "$gpunice" run --report -- "$load" launch 1 1 3 1
	once=$(reported launches <"$err")
	expect 0 env OPENCL_LAYERS="$scratch/installed.so" "$gpunice" run --report -- "$load" launch 1 1 3 1
	same "$(reported launches <"$err")" "$once"
}

test_without_a_service_the_layer_says_nothing() {
	expect 0 env GPUNICE_SERVICE_SOCKET="$scratch/none" OPENCL_LAYERS="$build/libgpunice.so" \
		LOAD_SHELL="! grep memfd:gpunice /proc/\$PPID/maps" "$load" shell
	same "$(cat "$out" "$err")" ''
}

test_commands_refuse_bad_input_before_they_look_for_the_service() {
	refuses 2 'takes one pid or name' "$gpunice" set --share 20
	refuses 2 'takes one pid or name' "$gpunice" pause a b
	refuses 2 'nothing to set' "$gpunice" set hashcat
	refuses 2 "share '0' is out of range" "$gpunice" set hashcat --share 0
	refuses 2 "'--share' is not an option of resume" "$gpunice" resume 5 --share 5
	refuses 3 'systemctl enable --now gpunice' "$gpunice" set hashcat --share 20
	refuses 3 'systemctl enable --now gpunice' "$gpunice" set --share 20 hashcat
	refuses 3 'systemctl enable --now gpunice' "$gpunice" status --json
}

test_what_loads_into_programs_links_libc_and_the_core_alone() {
	same "$(readelf -d "$build"/libgpunice{,-core-*}.so | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p' |
		grep -v -e 'san\.so' -e ^libgpunice-core- | sort -u)" libc.so.6
}

test_the_core_exports_no_name_that_a_program_could_have() {
	same "$(nm -D --defined-only "$build"/libgpunice-core-*.so | grep -v ' gpunice_')" ''
}

run_tests
