#!/bin/bash
# gpunice doctor on made-up machines. PoCL plays the GPU that OpenCL sees, and runtime.so the bad runtimes.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"
# shellcheck source=tests/cli/machines.sh
source "$(dirname "$0")/machines.sh"
# shellcheck source=tests/vulkan/common.sh
source "$(dirname "$0")/../vulkan/common.sh"
export DBUS_SYSTEM_BUS_ADDRESS=unix:path=$scratch/no-bus
export ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0
unset OPENCL_LAYERS RUSTICL_ENABLE
vendors=$scratch/vendors
refusal='kfd kfd: amdgpu: skipped device 1002:687f, PCI rejects atomics'

# runtimes NAME...: pocl, or else a copy of runtime.so.
runtimes() {
	local name
	rm -rf "$vendors"
	mkdir "$vendors"
	for name; do
		if [[ $name == pocl ]]; then
			cp /etc/OpenCL/vendors/pocl.icd "$vendors"
		else
			cp "$model/runtime.so" "$vendors/lib$name.so"
			echo "$vendors/lib$name.so" >"$vendors/$name.icd"
		fi
	done
}

# on_machine STATUS COMMAND...: with the machine on standard input. $seen holds PoCL's quirks.
on_machine() {
	cat >"$scratch/machine"
	grep -q kmsg "$scratch/machine" || kernel_log '6,1,1,-;Linux version' >>"$scratch/machine"
	OCL_ICD_VENDORS=$vendors OPENCL_LAYERS=$model/quirks.so${layers:-} QUIRKS=${seen:-} \
		expect "$1" umockdev-run --device "$scratch/machine" -- "${@:2}"
	# A sanitizer's report ends in status 1 too.
	same "$(wc -c <"$err")" 0
}

doctor=("$gpunice" doctor --json --timeout 60s)
examine() { on_machine "$1" "${doctor[@]}" "${@:2}"; }

powerless=()
((EUID != 0)) || powerless=(setpriv '--bounding-set=-dac_override,-dac_read_search')

# with_parameter FILE VALUE: examines a broken machine that has this below /sys/module, with $mode.
with_parameter() {
	# shellcheck disable=SC2016
	on_machine 1 "${powerless[@]}" sh -c 'file=$UMOCKDEV_DIR/sys/module/$1 && mkdir -p "${file%/*}" &&
		echo "$2" >"$file" && chmod "$3" "$file" && shift 3 && exec "$@"' - "$1" "$2" "${mode:-444}" "${doctor[@]}"
}

# Writes a line for each finding, for found and lacks to search.
findings() { jq -r '.findings[] | "\(.severity) \(.id) \(.subject): \(.cause) $ \(.command)"' "$out"; }
found() { has <(findings) "^$1"; }
not_found() { lacks <(findings) "^$1"; }
broken_are() { same "$(findings | awk '$1 == "broken" { print $2, $3 }' | xargs)" "$*"; }

test_intel_laptop() {
	runtimes pocl
	seen=gpu layers=:$build/libgpunice.so examine 0 < <(intel_laptop)
	found 'ok gpu-seen 0000:00:02.0'
	found 'ok slicing-works .* 4 slices'
	found 'ok layer-reaches'
	found 'note display 0000:00:02.0: .*no other GPU'
	found 'note gpu-enforcement 0000:00:02.0: .*i915 is enforced'
	found 'note gpu-hang-timeout 0000:00:02.0: .*640ms to 7500ms'
	found 'note service-absent'
	not_found '\w+ (link|gpu-no)-'
	same "$(jq .broken "$out")" false
}

test_intel_laptop_without_its_runtime() {
	runtimes
	on_machine 1 "$gpunice" doctor < <(HEARTBEAT=0 intel_laptop)
	has "$out" '^broken +0000:00:02.0: OpenCL does not see'
	has "$out" '^ +\$ sudo apt install intel-opencl-icd$'
	has "$out" '^warning .*heartbeat is off'
	has "$out" '^1 thing is broken'
}

use_vulkan() {
	use_lavapipe
	below quirks
	export VULKAN_QUIRKS=$1
}

test_intel_laptop_with_vulkan_alone() {
	runtimes
	use_vulkan gpu
	examine 0 < <(intel_laptop)
	found 'warning gpu-no-runtime 0000:00:02.0'
	found 'ok slicing-works 0000:01:00.0: .* 4 slices on llvmpipe.* through Vulkan'
	found 'note layer-out-of-reach Vulkan'
	XDG_DATA_DIRS=$build examine 0 < <(intel_laptop)
	found 'ok layer-reaches Vulkan'
}

test_vulkan_where_the_layer_is_off_or_the_driver_is_wrong() {
	runtimes
	use_vulkan ''
	GPUNICE_VULKAN_DISABLE=1 examine 1 </dev/null
	found 'broken layer-not-loaded Vulkan: The Vulkan loader'
	VULKAN_QUIRKS=wrong-base XDG_CACHE_HOME=$scratch/fresh-cache examine 0 </dev/null
	found 'warning slicing-off Vulkan: .*failed the slicing check'
	VULKAN_QUIRKS=lose=1 examine 1 </dev/null
	found 'broken device-fails Vulkan: .*\(-4\)'
}

test_render_node_out_of_reach() {
	runtimes igdrcl
	# shellcheck disable=SC2016
	on_machine 1 "${powerless[@]}" sh -c 'chmod 0 "$UMOCKDEV_DIR/dev/dri/renderD128" && exec "$@"' - \
		"${doctor[@]}" < <(intel_laptop)
	broken_are node-denied 0000:00:02.0:
	found 'broken node-denied .*/dev/dri/renderD128.* \$ sudo '
}

test_four_vegas_as_root() {
	runtimes pocl
	# shellcheck disable=SC2016
	seen=gpu,pci on_machine 1 sh -c 'slot=$UMOCKDEV_DIR/sys/bus/pci/slots/5 && mkdir -p "$slot" &&
		echo 0000:04:00 >"$slot/address" && exec "$@"' - "${doctor[@]}" < <(
		four_vegas 03:1
		kernel_log "6,900,5,-;$refusal" ' SUBSYSTEM=kfd'
	)
	broken_are 'gpu-no-atomics 0000:'{06,0b,11}:00.0:
	found 'ok gpu-seen 0000:03:00.0'
	found 'ok slicing-works 0000:03:00.0'
	found 'broken .* 0000:06:00.0: .*slot 5, and root port 0000:00:1c.0 does not complete'
	found 'broken .* 0000:0b:00.0: .*bridge 0000:08:08.0 does not route'
	found 'broken .* 0000:11:00.0: .*bridge 0000:0d:00.0 is set to block'
	found 'warning link-narrow 0000:06:00.0: .* x1 at 0000:00:1c.0, .* x16'
	found 'note link-slow 0000:06:00.0: .*0000:00:1c.0 allows 5 GT/s'
	not_found '\w+ link-.* 0000:(03|0b|11):00.0:'
	found '\w+ layer-out-of-reach|ok layer-reaches .*own list'
}

test_four_vegas_with_what_a_user_can_read() {
	runtimes amdocl64
	examine 1 < <(
		CONFIG_BYTES=64 four_vegas 03:1
		kernel_log "6,900,5,-;$refusal 0<0"
	)
	found 'broken gpu-no-atomics 0000:06:00.0: .*would stop at root port 0000:00:1c.0, whose'
	found 'broken gpu-no-atomics 0000:0b:00.0: .*0000:00:01.1 or bridge 0000:07:00.0 or bridge 0000:08:08.0,'
	not_found 'broken gpu-no-atomics 0000:03:00.0'
}

test_atomics_are_blamed_only_where_the_chip_or_the_kernel_asks_for_them() {
	runtimes amdocl64
	# A line from user space, and one about another chip.
	examine 1 < <(
		four_vegas 03:1 06:13
		kernel_log "14,900,5,-;$refusal" "6,901,5,-;${refusal/687f/67df}"
	)
	not_found '\w+ gpu-no-atomics'
	found 'broken gpu-refused 0000:0b:00.0: .*bridge 0000:08:08.0 does not route.*ask no PCIe atomics'
	found 'broken gpu-unseen 0000:06:00.0'
	found 'note link-no-atomics 0000:06:00.0: .*root port 0000:00:1c.0'

	ROCR_VISIBLE_DEVICES=0 examine 1 < <(CHIP=1002:67df four_vegas 03:1)
	broken_are 'gpu-no-atomics 0000:'{06,0b,11}:00.0:
	found 'warning gpu-hidden 0000:03:00.0: .* \$ unset ROCR_VISIBLE_DEVICES'
}

test_a_sleeping_nvidia_card_is_left_asleep() {
	runtimes pocl nvidia
	# LeakSanitizer cannot work under strace.
	seen=gpu ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 on_machine 0 \
		strace -f --seccomp-bpf -e trace=open,openat -o "$scratch/opened" "${doctor[@]}" < <(hybrid_laptop 10de:25a2 nvidia)
	found 'note gpu-asleep 0000:01:00.0'
	found "note runtime-skipped $vendors/nvidia.icd"
	found 'ok gpu-seen 0000:00:02.0'
	found 'ok slicing-works'
	found 'note better-gpu 0000:01:00.0: .* \$ gpunice run --device 0000:01:00.0 '
	has "$scratch/opened" '0000:01:00.0/power/runtime_status'
	lacks "$scratch/opened" 'libnvidia|/dev/(dri/|nvidia)|0000:0(0:01|1:00).0/(config|[a-z]+_link_)'

	runtimes nvidia
	examine 1 --wake < <(hybrid_laptop 10de:25a2 nvidia)
	[[ -e $vendors/libnvidia.so.loaded ]]
	found 'warning link-narrow 0000:01:00.0'
}

test_runtimes_that_open_every_node_are_kept_from_a_sleeping_radeon() {
	runtimes igdrcl rusticl
	RUSTICL_ENABLE=radeonsi examine 0 < <(hybrid_laptop 1002:73ff amdgpu)
	same "$(compgen -G "$vendors/*.loaded")" ''
	found 'note gpu-not-tried 0000:00:02.0'
	found "note runtime-skipped $vendors/igdrcl.icd: .*wake 0000:01:00.0"
}

test_a_driver_that_is_told_not_to_recover() {
	runtimes amdocl64
	with_parameter amdgpu/parameters/lockup_timeout 10000,-1 < <(four_vegas 03:1)
	found 'note gpu-hang-timeout 0000:03:00.0: .*lockup_timeout=10000,-1 is set'
	found 'warning gpu-no-recovery 0000:03:00.0'
}

test_gpus_that_are_not_for_compute() {
	runtimes
	examine 1 < <(
		pci 0000:00:03.0 1a03:2000 030000 ast 1/1 2.5/2.5
		pci 0000:00:04.0 10de:2204 030000 vfio-pci 16/16 2.5/16.0
		pci 0000:00:05.0 10de:2204 030000 '' 16/16 2.5/16.0
	)
	found 'note gpu-no-compute 0000:00:03.0'
	found 'note gpu-set-aside 0000:00:04.0'
	broken_are gpu-no-driver 0000:00:05.0:
}

test_no_gpu() {
	runtimes
	examine 0 < <(server_without_gpu)
	found 'note no-gpu'
	found 'warning no-runtime .* \$ unset OCL_ICD_VENDORS'
	found 'ok config-valid'
}

test_bad_runtimes_are_named_and_the_others_checked() {
	runtimes crash exit chatter pocl
	echo libgone.so >"$vendors/it's gone.icd"
	echo libm.so.6 >"$vendors/other.icd"
	printf '%s\r\n' "$vendors/libchatter.so" >"$vendors/windows.icd"
	: >"$vendors/empty.icd"
	examine 1 < <(server_without_gpu)
	found "broken runtime-crashes $vendors/crash.icd: .*crashed \(Aborted\) after printing \"assertion failed\""
	found "broken runtime-crashes $vendors/exit.icd: .*ended the program"
	found "note runtime-no-device $vendors/chatter.icd: .*printed \".x1b\[2Jasked"
	found "broken runtime-unloadable $vendors/it's gone.icd: .*libgone.so.* sudo mv '$vendors/it'.''s gone.icd' "
	found "broken runtime-unloadable $vendors/other.icd: .*no OpenCL runtime"
	found "broken runtime-unloadable $vendors/windows.icd: .*white space"
	found "broken runtime-unloadable $vendors/empty.icd"
	found "ok slicing-works $vendors/pocl.icd"

	OCL_ICD_VENDORS=$vendors/crash.icd refuses 1 'runtime crashed.*gpunice doctor' "$gpunice" devices
}

test_a_runtime_that_hangs() {
	runtimes hang
	# On a busy machine it may not have got as far as its sleep.
	OCL_ICD_VENDORS=$vendors "$gpunice" doctor --json --timeout 500ms >"$out" || true
	found "(broken runtime-hangs|warning deadline-passed) $vendors/hang.icd: .*deadline of 500ms.* \\$ gpunice doctor --timeout"
}

test_a_runtime_that_is_only_slow_is_not_broken() {
	runtimes igdrcl-spin
	on_machine 0 "$gpunice" doctor --json --timeout 300ms < <(intel_laptop)
	found "warning deadline-passed $vendors/igdrcl-spin.icd: .*300ms.* \\$ gpunice doctor --timeout"
	found 'warning gpu-not-tried 0000:00:02.0'
	on_machine 0 "$gpunice" doctor --timeout 300ms < <(server_without_gpu)
	has "$out" '^Not all could be checked in time'
}

# advises STATUS FINDING COMMAND: the GPU's one finding of that kind ends in just this command.
advises() {
	examine "$1"
	found "$2.* \\$ $3$"
}

test_intel_chips_get_the_runtime_of_their_generation() {
	runtimes igdrcl
	advises 1 'broken gpu-unseen .*Gen9.*dropped' 'sudo apt install intel-opencl-icd-legacy' < <(CHIP=8086:5917 intel_laptop)
	advises 1 'broken gpu-no-runtime .*Gen7.5.*no current runtime' 'sudo apt install pocl-opencl-icd' < <(CHIP=8086:0416 intel_laptop)
	advises 1 'broken gpu-unseen .*Xe-LPG' 'sudo apt install mesa-opencl-icd && export RUSTICL_ENABLE=iris' < <(CHIP=8086:7d55 intel_laptop)

	runtimes igdrcl_legacy1
	advises 1 'broken gpu-no-runtime .*Gen12.*other generations' 'sudo apt install intel-opencl-icd' < <(intel_laptop)

	runtimes igdrcl igdrcl_legacy1 rusticl
	RUSTICL_ENABLE=radeonsi advises 1 'broken gpu-unseen .*Gen11' 'export RUSTICL_ENABLE=radeonsi,iris' < <(CHIP=8086:8a52 intel_laptop)
	RUSTICL_ENABLE=iris advises 1 'broken gpu-unseen .*Gen11' 'apt list .*' < <(CHIP=8086:8a52 intel_laptop)
}

test_old_cards_get_what_can_serve_them() {
	runtimes amdocl64 rusticl
	advises 1 'broken gpu-refused .*GCN 1.*does not support' 'export RUSTICL_ENABLE=radeonsi' < <(desktop 1002:6798 amdgpu)
	advises 1 'broken gpu-refused .*Polaris' 'export RUSTICL_ENABLE=radeonsi' < <(desktop 1002:67df amdgpu)
	advises 1 'broken gpu-no-runtime .*TeraScale' 'sudo apt install pocl-opencl-icd' < <(desktop 1002:68b8 radeon)
	advises 1 'broken gpu-no-driver .*Kepler' 'sudo apt install nvidia-tesla-470-driver' < <(desktop 10de:128b '')
	runtimes nvidia
	advises 1 'broken gpu-no-runtime .*nouveau has taken' "echo 'blacklist nouveau' .*" < <(desktop 10de:2204 nouveau)
}

# logging ID DRIVER MESSAGE...
logging() {
	local messages=("${@:3}")
	desktop "$1" "$2"
	nvidia_nodes
	kernel_log "${messages[@]/#/4,1,1,-;}"
}

test_the_kernels_log_gives_the_reason() {
	local card=0000:00:03.0
	local action="NVRM: Xid (PCI:0000:00:03): 154, GPU recovery action changed from"
	runtimes nvidia
	advises 1 'broken gpu-unseen .*mismatch.* module has the version 1.2' 'sudo systemctl reboot' < <(
		logging 10de:2204 nvidia "NVRM: API mismatch: the client 'a' (pid 1)\\x0aNVRM: has the version 1.3, but this kernel module has\\x0aNVRM: the version 1.2."
	)
	advises 1 'broken gpu-unseen .*has failed.*fallen off the bus' 'sudo systemctl reboot' < <(
		logging 10de:2204 nvidia "NVRM: GPU $card: GPU has fallen off the bus."
	)
	advises 1 'broken gpu-no-driver .*Pascal.*open kernel module does not' 'sudo apt install nvidia-kernel-dkms' < <(
		logging 10de:1b80 '' "NVRM: The NVIDIA GPU $card (PCI ID: 10de:1b80)\\x0aNVRM: installed in this system is not supported by open" \
			"nvidia $card: probe with driver nvidia failed with error -1"
	)
	advises 1 'broken gpu-no-driver .*lacks firmware.*amdgpu/a.bin' 'sudo apt install firmware-amd-graphics' < <(
		logging 1002:744c '' "amdgpu $card: Direct firmware load for amdgpu/a.bin failed with error -2" "amdgpu $card: Fatal error during GPU init"
	)
	advises 1 'broken gpu-no-driver .*command line' 'sudoedit .*' < <(logging 1002:744c '' 'Kernel command line: ro nomodeset')
	advises 1 'broken gpu-no-driver .*Xe2.*does not support' 'sudo journalctl .*' < <(
		logging 8086:e20b '' "xe $card: Your graphics device e20b is not officially supported"
	)

	# Trouble that is over, and another card's. The nodes are there, so nvidia-modprobe has nothing to do.
	advises 1 'broken gpu-unseen .*a runtime for it loads' 'sudo modprobe -r nvidia_uvm .*' < <(
		logging 10de:2204 nvidia "$action 0x0 (None) to 0x1 (Reset)" "$action 0x1 (Reset) to 0x0 (None)" \
			'NVRM: GPU 0000:09:00.0: RmInitAdapter failed! (0x1:0x2:3)'
	)
	advises 1 'broken gpu-unseen .*no /dev/nvidia-uvm' 'sudo nvidia-modprobe .*' < <(
		desktop 10de:2204 nvidia
		virtual misc nvidiactl 'N: nvidiactl=00'
	)
}

test_nvidias_versions_are_compared_where_the_log_is_silent() {
	runtimes nvidia
	mv "$vendors"/libnvidia.so{,.550.2}
	ln -s libnvidia.so.550.2 "$vendors/libnvidia.so"
	with_parameter nvidia/version 550.1 < <(logging 10de:2204 nvidia 'Linux version')
	found 'broken gpu-unseen .*library is 550.2, and the module 550.1.* reboot$'
	with_parameter nvidia/version 550.2 < <(logging 10de:2204 nvidia 'NVRM: API mismatch: the client has the version 1.0')
	not_found 'broken .*mismatch'
}

test_nvidia_without_modesetting() {
	runtimes
	examine 1 < <(pci 0000:00:03.0 10de:2204 030000 nvidia 16/16 8.0/8.0 'A: boot_vga=1\n')
	found 'note gpu-no-modeset 0000:00:03.0: .*nvidia-drm.modeset=1'
	examine 1 < <(desktop 10de:2204 nvidia)
	not_found 'note gpu-no-modeset'
}

test_wsl() {
	runtimes nvidia
	on_machine 1 "$gpunice" doctor --timeout 60s < <(wsl)
	has "$out" '^broken +This is WSL 2'
	lacks "$out" 'Nothing is broken'
	runtimes pocl
	seen=gpu examine 0 < <(wsl)
	found 'ok gpu-seen .*WSL 2'
}

test_parameters_that_only_root_can_read_are_not_called_fine() {
	runtimes
	mode=0 with_parameter i915/parameters/reset 0 < <(intel_laptop)
	found 'note gpu-hang-timeout .*i915.request_timeout_ms=0.*Only root can read'
	with_parameter i915/parameters/reset 0 < <(intel_laptop)
	found 'warning gpu-no-recovery .*i915.reset=0'
	not_found 'note .*Only root'
}

test_a_layer_that_does_not_load_is_noticed() {
	mkdir "$scratch/bin"
	cp "$gpunice" "$scratch/bin"
	: >"$scratch/bin/libgpunice.so"
	runtimes pocl
	on_machine 1 "$scratch/bin/gpunice" "${doctor[@]:1}" < <(server_without_gpu)
	broken_are layer-not-loaded "$vendors/pocl.icd:"
}

test_a_runtime_that_miscomputes_slices_is_noticed() {
	runtimes pocl
	seen=bad-slices examine 0 < <(server_without_gpu)
	found 'warning slicing-off .*failed the slicing check'
}

test_mistakes_in_the_rules_and_the_flags() {
	runtimes
	mkdir -p "$scratch/bad"
	printf '%s\n' '[Rule a]' Shaer=5% >"$scratch/bad/gpunice.conf"
	GPUNICE_CONFIG_DIRECTORY=$scratch/bad examine 1 < <(server_without_gpu)
	found 'broken config-invalid .*gpunice.conf:2: '
	refuses 2 "timeout 'soon'" "$gpunice" doctor --timeout soon
	refuses 2 "timeout '0'" "$gpunice" doctor --timeout 0
}

test_an_installed_sandbox_is_named_with_the_command_that_reaches_it() {
	runtimes
	install -D /bin/true "$scratch/bin/flatpak"
	on_machine 0 env PATH="$scratch/bin" "${doctor[@]}" < <(server_without_gpu)
	found 'note sandbox-out-of-reach flatpak: .* gpunice run -- flatpak run'
	not_found 'note sandbox-out-of-reach (docker|podman)'
}

test_the_manual_lists_every_finding() {
	local top id count=0
	top=$(dirname "$0")/../..
	while read -r id; do
		has "$top/docs/doctor.md" "^\| .*\`$id\`"
		count=$((count + 1))
	done < <(grep -hozP 'FOUND\(findings,[^,]*' "$top"/cli/doctor/*.c |
		grep -aoP '(?<=")[a-z2-]+(?=")')
	((count > 50))
}

run_tests
