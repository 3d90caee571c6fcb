#!/bin/bash
# The front ends for CUDA and HIP, on the stand-ins. These runs are short, so shares have wide bounds;
# tests/unit/test_wait.c and the benchmark have narrow ones.
# shellcheck disable=SC2317,SC2016
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/../cli/harness.sh"
# shellcheck source=tests/cuda/stand_in.sh
source "$(dirname "$0")/stand_in.sh"
# shellcheck source=tests/cli/machines.sh
source "$(dirname "$0")/../cli/machines.sh"

holds() { awk "BEGIN { exit !($1) }" || fail "not true: $1"; }

# paced [FLAG]... -- WAY SCENARIO [ARGUMENT]...: it succeeds, and its last 200 ms of work are held to a share of 50.
paced() {
	local start=$EPOCHREALTIME
	expect 0 under --share 50 --report "$@"
	holds "$EPOCHREALTIME - $start > 0.3 && $(truth records) >= 200"
	lacks "$err" 'fault|not limited|no events'
}

# check_share WAY FORM
check_share() {
	expect 0 under --share 30 --report -- "$1" launches "$2" 500 240
	same "$1 $2 $(reported launches <"$err") $(truth launches)" "$1 $2 240 240"
	holds "$(truth share) < 50"
}

test_each_form_of_launch_is_paced() {
	for form in plain ex cooperative streams graph awaited varying; do check_share look-up "$form"; done
	has "$err" 'APIs: CUDA$'
	has "$err" 'ran whole: spin, 240 launches: CUDA and HIP kernels are paced whole'
}

test_each_way_to_find_a_function_is_paced() {
	for form in plain ex cooperative graph; do check_share per-thread "$form"; done
	check_share dlsym plain
	check_share old-look-up plain
}

test_several_threads_have_one_share() {
	for way in dlsym per-thread hip; do check_share "$way" threads; done
}

test_hip_is_paced() {
	for form in plain ex cooperative stub graph streams; do check_share hip "$form"; done
	has "$err" 'APIs: HIP$'
}

test_a_deep_queue_of_long_kernels_stays_in_the_program() {
	expect 0 under -- dlsym launches plain 15000 20
	holds "$(truth deepest-ms) < 65"
}

test_launches_are_sampled_unless_each_matters() {
	expect 0 under --report -- dlsym launches plain 20 5000
	same "$(reported launches <"$err")" 5000
	holds "$(truth records) < 5000"
	expect 0 under --hang-timeout 60s -- dlsym launches plain 20 500
	same "$(truth records)" 1000
}

test_a_kernel_may_wait_for_a_later_launch() {
	# With holds that grow from round to round, this would take years.
	for share in 100 90 30; do expect 0 under --share "$share" -- dlsym waiter 100; done
	for way in dlsym hip; do paced -- "$way" persistent; done
}

test_a_locked_context_does_not_block_the_others() {
	paced -- dlsym ranks
}

test_a_capture_is_left_alone() {
	for way in dlsym per-thread hip; do paced -- "$way" capture 20; done
	# Nor can the work that ends meanwhile be seen to end.
	paced --hang-timeout 1s -- dlsym capture 1500
}

test_a_stream_may_be_destroyed_early_or_named_as_legacy() {
	for way in dlsym per-thread hip; do paced -- "$way" odd-streams; done
}

test_collectives_are_neither_held_nor_charged() {
	for name in ncclKernel_AllReduce _Z21ncclDevKernel_GenericP11ncclDevComm; do
		expect 0 under --share 1 --report -- dlsym collective "$name"
		same "$(reported launches <"$err") $(truth records)" '20 0'
	done
	expect 0 under --share 1 --report -- hip collective ncclDevKernel_Generic
	same "$(reported launches <"$err") $(truth records)" '20 0'
	expect 0 under --share 90 --report -- dlsym collective spin_not_nccl
	same "$(truth records)" 40
	has "$err" 'GPU time: spin_not_nccl'
}

test_fork() {
	for way in dlsym hip; do paced --gpu-memory-max 64M -- "$way" fork; done
	CLIENT_FORKS_FIRST=1 check_share dlsym plain
}

test_a_context_may_end_with_work_in_flight() {
	for how in cuDevicePrimaryCtx{Reset,Release}{,_v2} cuCtxDestroy_v2 standInResetUnseen; do
		paced --gpu-memory-max 64M -- dlsym reset "$how"
	done
	paced --gpu-memory-max 64M -- hip reset hipDeviceReset
}

test_dlclose() {
	for way in dlsym hip; do paced -- "$way" dlclose; done
}

test_exit_with_work_in_flight() {
	expect 0 under --share 30 -- dlsym exit
	same "$(<"$err")" ''
}

test_results_and_last_errors_are_unchanged() {
	for way in dlsym hip; do
		"$client" "$way" errors >"$scratch/plain"
		paced -- "$way" errors
		same "$(<"$out")" "$(<"$scratch/plain")"
	done
	has "$out" '^400 400$'
}

test_work_passes_where_it_cannot_be_timed() {
	GPU_NO_EVENTS=1 expect 0 under --share 1 -- dlsym launches plain 10000 10
	same "$(grep -c 'gives no events' "$err") $(truth launches)" '1 10'
}

test_a_fault_is_told_once() {
	for flags in --share=50 --share=100; do
		for way in dlsym hip; do
			for how in abort idle launch; do
				expect 0 under "$flags" -- "$way" fault "$how"
				same "$(wc -l <"$err")" 1
				has "$err" '^gpunice: GPU fault in kernel fault( or a later one, up to spin)?: (CUDA_ERROR_ILLEGAL_ADDRESS|hipErrorIllegalAddress) \(700\)'
			done
		done
	done
}

test_a_hang_ends_the_job() {
	for way in dlsym hip; do
		expect 124 under --hang-timeout 300ms -- "$way" hang
		has "$err" 'kernel wait of client .* no progress'
	done
}

test_a_pause_or_a_yield_holds_even_a_sampled_launch() {
	for way in dlsym hip; do
		expect 0 under -- "$way" pause
		holds "$(field items <"$out") > 0"
	done
}

test_the_job_goes_on_when_its_supervisor_dies() {
	# At this share it would take 100 seconds.
	"$gpunice" run --share 1 -- sh -c 'echo $PPID >"$0"; exec "$@"' "$scratch/pid" \
		"$client" dlsym launches plain 2000 500 >"$out" 2>"$err" &
	eventually test -s "$scratch/pid"
	eventually grep -qs gpunice-core "/proc/$(pgrep -P $!)/maps"
	disown
	kill -KILL $!
	eventually grep -q seconds "$out"
}

test_the_memory_cap_holds_for_each_kind() {
	for way in dlsym look-up per-thread hip; do
		expect 0 under --gpu-memory-max 64M --report -- "$way" memory
		same "$(grep -c 'was refused' "$err") $(reported 'peak memory' <"$err")" '1 42.0'
	done
}

test_an_old_driver_is_paced_and_lacks_what_it_lacked() {
	local symbols=(dlsym symbols cuLaunchKernel cuLaunchKernelEx cuGetProcAddress_v2 cuMemAllocAsync cuInit cuNothing)
	export LD_LIBRARY_PATH=$stand_ins/old
	check_share dlsym streams
	has "$err" 'GPU time: \(unnamed\)'
	paced --gpu-memory-max 64M -- dlsym reset cuDevicePrimaryCtxRelease
	expect 0 under --gpu-memory-max 64M -- dlsym memory
	expect 0 under -- "${symbols[@]}"
	has "$out" '^cuLaunchKernelEx 0 1$'
	same "$(<"$out")" "$("$client" "${symbols[@]}")"
}

test_an_unknown_version_passes_untouched() {
	expect 0 under -- dlsym future
	same "$(grep -c 'a version of cuLaunchKernel.* does not know' "$err")" 1
}

test_outside_a_job_nothing_is_timed() {
	expect 0 "$gpunice" run -- env -u GPUNICE_SOCKET "$client" dlsym launches plain 20 100
	same "$(truth launches) $(truth records) $(<"$err")" '100 0 '
}

test_with_no_rule_a_hook_makes_no_system_call() {
	ASAN_OPTIONS+=:detect_leaks=0 expect 0 "$gpunice" run -- strace -o "$scratch/calls" -e 'trace=!clock_gettime' \
		"$client" look-up unmanaged
	same "$(sed -n '/^getppid/,/^getppid/s/(.*//p' "$scratch/calls" | xargs) $(truth records)" 'getppid getppid 0'
}

test_what_an_opencl_runtime_asks_of_cuda_is_left_to_the_layer() {
	use_pocl
	expect 0 "$gpunice" run --gpu-memory-max 1M -- "$stand_ins/loader" libnvidia-opencl.so.1 main
	has "$out" '^allocation 0$'
	expect 0 "$gpunice" run --gpu-memory-max 1M -- "$stand_ins/loader" cuda-plug-in.so main
	has "$out" '^allocation 2$'
}

test_a_device_that_is_given_by_address_is_the_only_one_for_cuda() {
	use_pocl
	export OPENCL_LAYERS=$model/quirks.so QUIRKS=pci
	desktop 10de:2206 nvidia | sed s/0000:00:03.0/0000:03:00.0/g >"$scratch/machine"
	ASAN_OPTIONS+=:verify_asan_link_order=0 expect 0 umockdev-run --device "$scratch/machine" -- \
		"$gpunice" run --device 03:00.0 -- printenv CUDA_VISIBLE_DEVICES GPUNICE_GPU
	same "$(xargs <"$out")" '0 0000:03:00.0'
}

test_doctor_names_the_driver() {
	OCL_ICD_VENDORS=$scratch "$gpunice" doctor --json >"$out" || :
	has "$out" "paces kernels whole, in front of .*libcuda.so.1"
}

test_a_linked_program_and_the_short_name_are_reached() {
	expect 0 "$gpunice" run --gpu-memory-max 1M -- "$stand_ins/linked-cuda"
	has "$out" '^allocation 2$'
	CLIENT_LIBRARY=libcuda.so check_share dlsym plain
}

test_the_driver_is_the_one_that_the_job_would_load() {
	local show='echo "$LD_LIBRARY_PATH"; readlink "${LD_LIBRARY_PATH%%:*}/libgpunice-cuda-driver.so"'
	mkdir "$scratch/a driver (new)"
	ln -s "$stand_ins/old/libcuda.so.1" "$scratch/a driver (new)"
	cd "$scratch"
	LD_LIBRARY_PATH="/missing:a driver (new):$stand_ins" expect 0 "$gpunice" run -- "$gpunice" run -- sh -c "$show"
	has "$out" "^$XDG_CACHE_HOME/gpunice/cuda-[0-9a-f]{16}:/missing:a driver \(new\):$stand_ins\$"
	has "$out" "^$scratch/a driver \(new\)/libcuda.so.1\$"
}

test_a_damaged_directory_is_mended_and_a_useless_one_passed_over() {
	export XDG_CACHE_HOME=$scratch/cache
	check_share dlsym plain
	rm "$XDG_CACHE_HOME"/gpunice/cuda-*/libgpunice-cuda-driver.so
	check_share dlsym plain
	XDG_CACHE_HOME=/dev/null HOME=$scratch/with:colon XDG_RUNTIME_DIR=$scratch check_share dlsym plain
	compgen -G "$scratch/gpunice/cuda-*/libcuda.so.1" >/dev/null || fail 'the runtime directory was not used'
}

test_a_machine_with_neither_driver_sees_no_change() {
	unset LD_LIBRARY_PATH
	[[ ! -e /dev/kfd && $(/sbin/ldconfig -p) != *libcuda.so.1* ]] || return 0
	expect 0 "$gpunice" run -- env
	lacks "$out" '^LD_(LIBRARY_PATH|PRELOAD)='
}

test_a_path_to_the_driver_is_told_once() {
	CLIENT_LIBRARY=$stand_ins/libcuda.so.1 "$gpunice" run --share 30 -- "$client" dlsym hang 2>"$err" &
	eventually grep -q 'uses CUDA without gpunice' "$err"
	kill $!
	wait $! || :
	same "$(wc -l <"$err")" 1
}

# check_binding: on whichever libamdhip64.so.5 the loader finds.
check_binding() {
	local plain
	for program in "linked-hip" "loader $stand_ins/plug-in.so main" "loader libamdhip64.so.5 hipMalloc"; do
		read -ra command <<<"$stand_ins/$program"
		plain=$("${command[@]}")
		expect 0 "$gpunice" run --gpu-memory-max 1G -- "${preloaded[@]}" "${command[@]}"
		same "$(<"$out")" "$plain"
		expect 0 "$gpunice" run --gpu-memory-max 1M -- "${preloaded[@]}" "${command[@]}"
		has "$out" '^allocation 2$'
		has "$err" 'was refused'
	done
}

test_hip_binds_linked_in_a_plug_in_and_by_dlopen() {
	check_binding
	unset LD_LIBRARY_PATH # for Debian's, which needs no GPU to load
	check_binding
}

test_the_preloaded_dlsym_changes_nothing_else() {
	expect 0 "${preloaded[@]}" "LD_PRELOAD=$build/libgpunice-hip.so:$stand_ins/next.so" "$stand_ins/loader" \
		libamdhip64.so.5 hipMalloc
	has "$out" '^next none$'
	for pair in 'libamdhip64.so.5 hipGraphLaunch_spt' 'libc.so.6 hipMalloc' ' hipMalloc'; do
		expect 1 "${preloaded[@]}" "$stand_ins/loader" "${pair% *}" "${pair#* }"
		has "$out" '^not found$'
	done
}

test_hip_is_preloaded_where_its_node_exists() {
	printf '%s\n' 'P: /devices/virtual/kfd/kfd' 'N: kfd' 'E: SUBSYSTEM=kfd' 'E: DEVNAME=/dev/kfd' >"$scratch/machine"
	ASAN_OPTIONS=verify_asan_link_order=0:$ASAN_OPTIONS expect 0 umockdev-run --device "$scratch/machine" -- \
		"$gpunice" run --gpu-memory-max 1M -- "$stand_ins/linked-hip"
	has "$out" '^allocation 2$'
}

test_ffmpeg() {
	# It cannot load a library that is built with sanitizers.
	[[ $(ldd "$client") != *lib?san* ]] || return 0
	expect 0 "$gpunice" run --share 30 --report -- ffmpeg -nostdin -v error -init_hw_device cuda -f lavfi \
		-i testsrc=d=4:s=64x64 -vf format=yuv420p,hwupload_cuda,scale_cuda=32:32 -f null -
	same "$(reported launches <"$err")" "$(truth launches)"
	holds "$(truth launches) >= 100 && $(truth share) < 50"
}

run_tests
