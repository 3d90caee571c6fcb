#!/bin/bash
# What needs no service: gpunice run under the rules, the commands' input, and make install.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"
use_pocl
export DBUS_SYSTEM_BUS_ADDRESS=unix:path=$scratch/no-bus
top=$(realpath "$(dirname "$0")/../..")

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

test_run_says_what_needs_the_service() {
	rules '[Rule script]' 'CommandLine=exit 4' MemoryMax=1G
	expect 4 "$gpunice" run --cpu-quota 50 --share 50 -- sh -c 'exit 4'
	has "$err" 'CPUQuota=50% is not enforced: it needs the service'
	has "$err" 'MemoryMax=1G is not enforced'
	lacks "$err" Share
}

test_run_goes_on_after_a_mistake_in_the_rules() {
	rules '[Rule a]' Shaer=5%
	refuses 0 'gpunice.conf:2: .*shipped rules alone' "$gpunice" run -- true
	rules ''
}

test_a_second_copy_of_the_layer_stays_out() {
	cp "$build/libgpunice.so" "$scratch/installed.so"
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

# "-o all" installs the programs as they are, where another PREFIX would rebuild them.
installer() {
	expect 0 env -u MAKEFLAGS make -C "$top" -o all "$1" BUILD="$build" DESTDIR="$scratch/a root" PREFIX=/opt/g
}

test_uninstall_removes_all_but_the_administrators_changes() {
	local root="$scratch/a root"

	install -D /dev/stdin "$root/etc/security/pam_env.conf" <<<'EDITOR DEFAULT=vi'
	installer install
	has "$root/opt/g/lib/systemd/system/gpunice.service" '^ExecStart=/opt/g/lib/gpunice/gpuniced$'
	same "$(<"$root/etc/OpenCL/layers/gpunice.lay")" /opt/g/lib/gpunice/libgpunice.so
	expect 0 "$root/opt/g/bin/gpunice" --version
	echo '# mine' >>"$root/etc/gpunice/gpunice.conf"
	installer install
	same "$(grep -c ^OPENCL_LAYERS "$root/etc/security/pam_env.conf")" 1
	installer uninstall
	same "$(cd "$root" && find . -type f | sort | xargs)" './etc/gpunice/gpunice.conf ./etc/security/pam_env.conf'
	has "$root/etc/gpunice/gpunice.conf" '# mine'
	same "$(<"$root/etc/security/pam_env.conf")" 'EDITOR DEFAULT=vi'
}

test_the_layer_links_libc_alone() {
	same "$(readelf -d "$build/libgpunice.so" | sed -n 's/.*NEEDED.*\[\(.*\)\]/\1/p' | grep -v 'san\.so')" libc.so.6
}

run_tests
