#!/bin/bash
# gpunice run with OpenCL programs.
# shellcheck disable=SC2016,SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"
use_pocl
export POCL_MAX_PTHREAD_COUNT=1

rounds=$("$load" calibrate 0 200000)
long_launch=("$load" launch 0 "$rounds" 1 1)
endless_launch=("$load" launch 1 4000000000 1 1)
checksum=$("${long_launch[@]}" | field checksum)
# So that no compiler is at work in the tests of the hang timeout.
"$gpunice" run -- "${long_launch[@]}" >/dev/null
"$gpunice" run -- "$load" user-event 0

assert_sliced() { (($(reported slices <"$err") >= 10)) || fail "too few slices"; }

test_the_canary_tries_the_gpu_that_it_is_given_and_no_other() {
	export OPENCL_LAYERS=$model/quirks.so QUIRKS=pci
	expect 0 "$build/gpunice-canary" 0000:03:00.0 0>"$scratch/told"
	same "$(<"$scratch/told")" '..!'
	refuses 0 'no OpenCL runtime offers' "$build/gpunice-canary" 0000:09:00.0
}

test_a_long_kernel_is_sliced_and_gives_the_same_result() {
	rm -f "$scratch/spy"
	SPY_FILE=$scratch/spy OPENCL_LAYERS=$model/spy.so expect 0 "$gpunice" run --share 70% --report -- "${long_launch[@]}"
	assert_sliced
	same "$(field checksum <"$out")" "$checksum"
	same "$("$load" spy "$scratch/spy" | field launches)" "$(reported slices <"$err")"
	has "$err" '^gpunice: APIs: OpenCL$'
	has "$err" '^gpunice: launches: 1 \(1 sliced, 0 whole\)$'
	has "$err" '^gpunice: longest slice: [0-9.]+ ms$'
	has "$err" '^gpunice: share reached: [0-9.]+% of device 0 \(70% asked'
}

test_the_report_says_what_ran_whole_and_why() {
	expect 0 "$gpunice" run --report -- "$load" launch 1 1 50 1
	has "$err" 'ran whole: heavy, [0-9]+ launch(es)?: its work-groups all run at once'
	has "$err" 'ran whole: heavy, [0-9]+ launches: it is shorter than a time slice'
	expect 0 "$gpunice" run --report -- true
	has "$err" 'no process of the job used a GPU'
}

test_children_are_covered_even_after_the_loader_has_split_the_layer_list() {
	LOAD_SHELL="${long_launch[*]@Q}" OPENCL_LAYERS=$model/quirks.so expect 0 "$gpunice" run --report -- \
		bash -c 'for fd in {3..20}; do eval "exec $fd>&-"; done; "$0" shell' "$load"
	assert_sliced
}

test_a_runtime_that_gets_slices_wrong_is_found_and_remembered() {
	export OPENCL_LAYERS=$model/quirks.so QUIRKS=bad-slices QUIRKS_FILE=$scratch/quirks
	export POCL_CACHE_DIR=$XDG_CACHE_HOME/pocl/kcache XDG_CACHE_HOME=$scratch/fresh-cache
	for probes_run in true false; do
		rm -f "$QUIRKS_FILE"
		expect 0 "$gpunice" run --report -- "${long_launch[@]}"
		same "$(field checksum <"$out") $(reported slices <"$err")" "$checksum 0"
		has "$err" 'gives wrong ids in slices, so its kernels run whole'
		has "$err" 'ran whole: heavy, 1 launch: the runtime failed the slicing check'
		same "$(tr -d '\0' <"$QUIRKS_FILE" | LC_ALL=C grep -aq '' && echo true || echo false)" "$probes_run"
	done
}

test_a_device_that_calls_itself_a_gpu_is_cut_below_the_estimated_wave() {
	OPENCL_LAYERS=$model/quirks.so QUIRKS=gpu expect 0 "$gpunice" run --report -- "$load" launch 64 $((rounds * 64)) 8 1
	assert_sliced
}

test_the_memory_cap_covers_all_processes_and_frees_up_when_one_dies() {
	expect 0 "$gpunice" run --gpu-memory-max 100M -- bash -c '
		"$0" allocate 60 60000 >"$1" &
		until [[ -s $1 ]]; do sleep 0.05; done
		"$0" allocate 60 0
		kill -KILL $!; wait
		"$0" allocate 60 0' "$load" "$scratch/holder"
	same "$(cat "$scratch/holder" "$out")" $'allocated 0\nallocated -4\nallocated 0'
}

test_forked_children_give_their_memory_back() {
	expect 0 "$gpunice" run --gpu-memory-max 100M -- "$load" forks 60
	same "$(xargs <"$out")" "allocated 1 allocated 1 allocated 1"
}

test_a_device_that_breaks_on_user_events_is_left_alone() {
	POCL_DEVICES=basic expect 0 timeout 120 "$gpunice" run -- "${long_launch[@]}"
	same "$(field checksum <"$out")" "$checksum"
	has "$err" 'basic device cannot hold work back'
}

test_time_spent_stopped_is_not_gpu_time() {
	"$gpunice" run --report -- bash -c 'echo $$ >"$0"; exec "$@"' "$scratch/stopped" "$load" launch 0 $((rounds * 10)) 1 1 >"$out" 2>"$err" &
	eventually test -s "$scratch/stopped"
	eventually bash -c 'grep -qx gpunice /proc/"$0"/task/*/comm' "$(<"$scratch/stopped")"
	sleep 0.2
	kill -STOP "$(<"$scratch/stopped")"
	sleep 3
	kill -CONT "$(<"$scratch/stopped")"
	wait $!
	has "$err" 'longest slice: [0-9.]+ ms$'
}

test_device_shows_one_device_by_index_or_address() {
	export POCL_DEVICES="basic pthread" OPENCL_LAYERS=$model/quirks.so QUIRKS=pci
	expect 0 "$gpunice" devices
	has "$out" '^1 +other +0000:04:00.0 +pthread'
	for device in 1 0000:04:00.0 04:00.0 00000000:04:00.0; do
		expect 0 "$gpunice" run --device "$device" -- "$load" devices
		has "$out" '^1 platforms, 1 devices, 1 in a context: pthread'
	done
	refuses 125 "'0000:09:00.0' is none of the 2" "$gpunice" run --device 0000:09:00.0 -- true
}

test_device_hides_the_other_platforms() {
	unset OCL_ICD_VENDORS
	export RUSTICL_ENABLE=llvmpipe ASAN_OPTIONS=detect_leaks=0 # rusticl leaks in code that it unloads
	local index
	index=$("$gpunice" devices | awk '/llvmpipe/ { print $1; exit }')
	expect 0 "$gpunice" run --device "$index" -- "$load" devices
	has "$out" '^1 platforms, 1 devices, 1 in a context: llvmpipe'
}

test_a_hang_ends_the_whole_job_and_names_the_kernel() {
	expect 124 "$gpunice" run --hang-timeout 500ms -- bash -c 'trap "" TERM; sleep 600 & echo $!; "$@"' - "${endless_launch[@]}"
	has "$err" 'kernel heavy of load \(pid [0-9]+\) has made no progress for 500ms'
	[[ ! -e /proc/$(<"$out") ]] || fail "a child outlived the job"
}

test_long_work_debt_and_user_events_are_no_hang() {
	expect 0 "$gpunice" run --hang-timeout 1s --report -- "$load" launch 0 $((rounds * 8)) 1 1
	assert_sliced
	expect 0 "$gpunice" run --hang-timeout 1s --share 2 -- "$load" launch 1 $((rounds * 800)) 2 2
	expect 0 "$gpunice" run --hang-timeout 1s -- "$load" user-event 1600
}

test_a_held_job_goes_on_when_the_supervisor_is_killed() {
	# At this share it would take minutes.
	"$gpunice" run --share 1 -- bash -c 'echo $$ >"$0"; exec "$@"' "$scratch/pid" "$load" launch 0 $((rounds * 8)) 1 1 >"$out" &
	eventually test -s "$scratch/pid"
	eventually bash -c 'grep -qx gpunice /proc/"$0"/task/*/comm' "$(<"$scratch/pid")"
	kill -KILL $!
	wait $! 2>/dev/null || :
	eventually grep -q checksum "$out"
}

# Runs the command until gpunice has said something.
expect_warning() {
	: >"$err" # or the wait below could see the last warning
	"$gpunice" run -- "${@:2}" "$load" allocate 1 60000 >"$out" 2>"$err" &
	eventually grep -q '^gpunice: load (pid' "$err"
	kill $!
	wait $! || :
	has "$err" "$1"
}

test_opencl_without_the_layer_is_told_with_cause_and_remedy() {
	expect_warning 'environment was cleared.*; pass on OPENCL_LAYERS' env -u OPENCL_LAYERS
	expect_warning 'did not load libgpunice.so.*; let it read' env OPENCL_LAYERS=/elsewhere/libgpunice.so

	mkdir -p "$scratch/bundle"
	LC_ALL=C sed s/OPENCL_LAYERS/OPENCL_NOTHIN/g "$(ldd "$load" | awk '/libOpenCL/ { print $3 }')" >"$scratch/bundle/libOpenCL.so.1"
	expect_warning 'own OpenCL loader.*; remove that copy' env LD_LIBRARY_PATH="$scratch/bundle"
}

test_cuda_beside_opencl_is_told() {
	cp "$model/spy.so" "$scratch/libcuda.so.1"
	expect_warning 'uses CUDA' env LD_PRELOAD="$scratch/libcuda.so.1" ASAN_OPTIONS="$ASAN_OPTIONS:verify_asan_link_order=0"
}

test_a_covered_job_gets_no_message() {
	expect 0 "$gpunice" run -- "$load" allocate 1 2500
	same "$(<"$err")" ""
}

# If the model let a frame in between slices that were all flushed at once, it would prove nothing.
test_the_engine_model_serves_in_order_of_arrival() {
	export OPENCL_LAYERS=$model/engine.so ENGINE_MODEL_FILE=$scratch/engine
	tickets() { od -An -tu4 -N4 "$ENGINE_MODEL_FILE"; }
	has_all_arrived() { [[ -s $ENGINE_MODEL_FILE ]] && (($(tickets) >= 100)); }
	"$load" by-hand $((rounds * 8)) 100 0 >/dev/null &
	eventually has_all_arrived
	expect 0 "$load" frames 1
	(($(od -An -tu4 -j4 -N4 "$ENGINE_MODEL_FILE") == 101)) || fail "the frame overtook a slice"
	wait $!
}

test_the_demo_draws_both_runs_and_names_the_model() {
	OPENCL_LAYERS=$model/engine.so ENGINE_MODEL_FILE=$scratch/demo-engine expect 0 "$gpunice" demo
	has "$out" 'no real GPU, but a model'
	has "$out" 'results are the same'
	awk '/frames on time/ { on_time[n++] = $4 + 0 } END { exit !(n == 2 && on_time[1] > on_time[0]) }' "$out" ||
		fail "no more frames on time with gpunice"
}

run_tests
