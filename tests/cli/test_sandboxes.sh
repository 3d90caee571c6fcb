#!/bin/bash
# Jobs in other namespaces, in bubblewrap and in a container. tests/integrations has the real engines.
# shellcheck disable=SC2016,SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"
# shellcheck source=tests/vulkan/common.sh
source "$(dirname "$0")/../vulkan/common.sh"
use_pocl
export POCL_MAX_PTHREAD_COUNT=1 XDG_RUNTIME_DIR=$scratch/run ENGINE_STATE=$scratch/engine
mkdir "$XDG_RUNTIME_DIR" "$ENGINE_STATE" "$scratch"/{bin,echo}

if ! bwrap --unshare-all --dev-bind / / true; then
	echo "Skipped: this machine lets no user make namespaces"
	exit 0
fi

rounds=$("$load" calibrate 0 200000)
checksum=$("$load" launch 0 "$rounds" 1 1 | field checksum)
"$gpunice" run -- "$load" launch 0 "$rounds" 1 1 >/dev/null

for name in podman docker flatpak sudo; do
	install /dev/stdin "$scratch/echo/$name" <<<$'#!/bin/sh\ncase "$*" in *"ps --quiet"*) ;; *) printf "%s\\n" "$@" ;; esac'
done
ln -s "$(realpath "$(dirname "$0")/engine.sh")" "$scratch/bin/docker"
PATH=$scratch/bin:$PATH
mkfifo "$ENGINE_STATE/requests"
docker daemon &
daemon=$!
trap 'kill "$daemon"; rm -rf "$scratch"' EXIT

# The programs and the caches, but none of gpunice's libraries at the host's path.
container=(--rm "--volume=$build/tests:/app:ro" "--volume=$XDG_CACHE_HOME:/cache" --env=XDG_CACHE_HOME=/cache)
for name in OCL_ICD_VENDORS POCL_MAX_PTHREAD_COUNT; do container+=("--env=$name=${!name}"); done
container+=(--env=ASAN_OPTIONS=detect_leaks=0:verify_asan_link_order=0 image)
unshared=(unshare --user --map-user 77 --pid --net --fork --mount-proc)
wrapped=(bwrap --unshare-all --ro-bind / / --proc /proc --dev /dev --tmpfs "$scratch"
	--bind "$XDG_CACHE_HOME"{,} --ro-bind "$XDG_RUNTIME_DIR/gpunice"{,})

# in_each FUNCTION: calls it with a command that starts a sandbox, and with $load and $odd as they are there.
in_each() {
	"$1" "${unshared[@]}"
	"$1" "${wrapped[@]}"
	load=/app/bench/load odd=/app/bench/odd "$1" docker run "${container[@]}"
}

# find_program NAME MARK: sets $pid to the process that has the mark as its last argument.
find_program() { pid=$(pgrep --oldest -f "^[^ ]*/$1 .* $2\$"); }

test_work_inside_is_sliced_counted_and_held_to_the_share() {
	check() {
		expect 0 "$gpunice" run --share 50 --report-json "$scratch/json" -- "$@" "$load" launch 0 "$rounds" 2 1
		same "$(field checksum <"$out")" "$checksum"
		lacks "$err" 'cannot reach|without gpunice|has loaded'
		expect 0 jq --exit-status '.launches.count == 2 and .slices >= 10 and
			.devices[0].share_reached_percent < 65' "$scratch/json"
	}
	in_each check
}

test_vulkan_is_sliced_in_a_container() {
	use_lavapipe
	local work=(count groups=1024 count=1 "rounds=$(ASAN_OPTIONS=detect_leaks=0 "$vkload" calibrate groups=1024 ms=200 | field rounds)")
	expect 0 "$gpunice" run --report -- docker run "--env=VK_ICD_FILENAMES=$VK_ICD_FILENAMES" --env=LP_NUM_THREADS=1 \
		"${container[@]}" /app/vulkan/load "${work[@]}"
	has "$err" 'APIs: Vulkan$'
	(($(reported slices <"$err") >= 5)) || fail "too few slices"
}

test_cuda_and_hip_are_paced_in_a_container_that_has_its_own_library_path() {
	local machine=(bwrap --bind / / --dev /dev) image=(docker run --env=LD_LIBRARY_PATH=/app/cuda "${container[@]}")
	expect 0 env "LD_LIBRARY_PATH=$build/tests/cuda" "$gpunice" run --report -- \
		"${image[@]}" /app/cuda/client look-up launches plain 500 40
	has "$err" 'APIs: CUDA$'
	has "$err" 'launches: 40 '
	expect 0 "${machine[@]}" --bind /dev/null /dev/kfd "$gpunice" run --gpu-memory-max 1M -- "${image[@]}" /app/cuda/linked-hip
	has "$out" '^allocation 2$'
	lacks "$err" 'ld\.so'
}

test_the_memory_cap_holds_inside() {
	check() {
		expect 0 "$gpunice" run --gpu-memory-max 8M -- "$@" "$load" allocate 16 0
		has "$out" 'allocated -'
	}
	in_each check
}

test_a_hang_inside_ends_the_program_inside() {
	check() {
		expect 124 "$gpunice" run --hang-timeout 500ms -- "$@" "$odd" spin 3
		has "$err" 'kernel k of odd .* has made no progress'
		[[ ! -e /proc/$(sed -n 's/.* of odd (pid \([0-9]*\)).*/\1/p' "$err")/exe ]] || fail "it still runs"
	}
	in_each check
}

table_of() { table=$(awk '/SYSV/ { print $5 }' "/proc/$1/maps") && [[ $table ]]; }

test_a_job_inside_takes_turns_with_one_outside() {
	local outside mark=$((600000 + $$ % 100000))
	start() {
		((++mark))
		"$gpunice" run -- "$@" "$load" busy "$rounds" "$mark" >/dev/null 2>&1 &
		eventually find_program load "$mark"
		pids+=("$pid")
		trap 'kill -KILL "${pids[@]}"; wait 2>/dev/null' EXIT
		eventually table_of "$pid"
	}
	start
	outside=$table
	start "${unshared[@]}"
	same "$table" "$outside"
	load=/app/bench/load start docker run "${container[@]}"
	same "$table" "$outside"
}

test_a_job_inside_is_paused_and_resumed() {
	local mark=$((700000 + $$ % 100000)) socket
	items() { "$model/steer" "$socket" "$@" | field items; }
	passes() { (($(items) > $1)); }
	stands_still() {
		local before
		before=$(items)
		sleep 0.5
		! passes "$before"
	}
	check() {
		((++mark))
		"$gpunice" run -- "$@" "$load" busy "$rounds" "$mark" >/dev/null 2>&1 &
		eventually find_program load "$mark"
		trap 'kill -KILL "$pid"; wait 2>/dev/null' EXIT
		socket=$(tr '\0' '\n' <"/proc/$(pgrep -P $!)/environ" | sed -n 's/^GPUNICE_SOCKET=//p')
		eventually passes 0
		items pause >/dev/null
		eventually stands_still
		eventually passes "$(items resume)"
		kill -KILL "$pid"
		wait $! 2>/dev/null || :
		trap - EXIT
	}
	in_each check
}

test_the_job_lasts_as_long_as_a_detached_container() {
	expect 0 "$gpunice" run --report -- docker run --detach "${container[@]}" \
		sh -c 'sleep 1; exec "$0" launch 1 1 3 1' /app/bench/load
	has "$err" 'launches: 3 '
}

test_only_its_own_job_gets_the_page_from_the_shared_directory() {
	"$gpunice" run --gpu-memory-max 8M -- sh -c 'echo "$GPUNICE_SOCKET"; exec sleep 600' >"$scratch/name" &
	trap 'kill $!; wait' EXIT
	eventually test -s "$scratch/name"
	[[ -S $XDG_RUNTIME_DIR/$(<"$scratch/name") ]] || fail "there is no socket"
	GPUNICE_SOCKET=$(<"$scratch/name") OPENCL_LAYERS=$build/libgpunice.so expect 0 "${wrapped[@]}" "$load" allocate 16 0
	has "$out" 'allocated 0'
	has "$err" 'cannot reach gpunice run'
}

test_a_sandbox_that_hides_the_socket_is_told_the_step() {
	expect 0 "$gpunice" run -- "${wrapped[@]}" --tmpfs "$XDG_RUNTIME_DIR" "$load" allocate 1 0
	has "$err" 'cannot reach gpunice run.*read .XDG_RUNTIME_DIR/gpunice'
}

test_a_container_that_gpunice_does_not_get_into_is_named() {
	expect 0 "$gpunice" run -- docker run --env=OPENCL_LAYERS= "${container[@]}" /app/bench/load allocate 1 0
	has "$err" 'no program under docker has loaded gpunice.*glibc 2.34.*ocl-icd'
	PATH=$scratch/echo:$PATH expect 0 "$gpunice" run -- docker compose run service
	same "$(xargs <"$out")" 'compose run service'
	has "$err" 'only docker run takes gpunice along'
}

test_options_go_after_run_and_before_the_users_own() {
	PATH=$scratch/echo:$PATH
	for start in 'podman' 'podman --root /run -r container' 'sudo docker --debug -H=x'; do
		# shellcheck disable=SC2086
		expect 0 "$gpunice" run -- $start run --rm image run ''
		[[ $(xargs <"$out") == "${start#* }"* || $start == podman ]] || fail "its start has changed"
		same "$(grep -m 1 -A 1 -x run "$out" | cut -d = -f 1 | xargs) $(tail -n 4 "$out" | tr '\n' ,)" \
			'run --label --rm,image,run,,'
	done
	has "$out" '^--ipc=host$'
	expect 0 bwrap --bind / / --dev /dev "$gpunice" run -- podman run --rm image
	lacks "$out" ipc=host
	for option in --ipc=private --shm-size --pod; do
		expect 0 "$gpunice" run -- docker run --rm "$option" x image
		lacks "$out" ipc=host
	done
}

test_a_chosen_gpu_is_passed_on_by_index_only_where_all_are_seen() {
	export PATH=$scratch/echo:$PATH GPUNICE_GPU=0000:04:00.0 CUDA_VISIBLE_DEVICES=1 ROCR_VISIBLE_DEVICES=
	# shellcheck disable=SC2086
	passed() { "$gpunice" run -- docker run --rm $1 image 2>"$err" | grep -e _GPU= -e _DEVICES= | xargs; }
	for options in '--gpus all' --gpus=all '--device nvidia.com/gpu=all' --device=/dev/dri --privileged; do
		same "$(passed "$options")" "--env=GPUNICE_GPU=$GPUNICE_GPU --env=CUDA_VISIBLE_DEVICES=1 --env=ROCR_VISIBLE_DEVICES="
	done
	for options in '--gpus device=1 --cap-drop all' '--device /dev/dri/renderD129'; do
		same "$(passed "$options")" "--env=GPUNICE_GPU=$GPUNICE_GPU"
	done
}

test_cgroup_limits_become_the_engines_or_are_named() {
	PATH=$scratch/echo:$PATH
	expect 0 "$gpunice" run --memory-max 1G --cpu-quota 105 --io-weight 20 -- podman run --rm image
	same "$(grep -e --memory -e --cpus "$out" | xargs)" '--memory=1073741824 --cpus=1.0500'
	same "$(grep -o '[^ ]* is not enforced' "$err")" 'IOWeight=20 is not enforced'
}

test_flatpak_gets_two_directories_to_read_and_no_other_permission() {
	PATH=$scratch/echo:$PATH expect 0 "$gpunice" run -- flatpak run org.example.App
	same "$(grep -v ^--env= "$out" | sed "s|=$XDG_CACHE_HOME/gpunice/sandbox/[^:]*||" | xargs)" \
		'run --filesystem:ro --filesystem:ro org.example.App'
	cmp "$build/libgpunice.so" "$(sed -n 's/^--env=OPENCL_LAYERS=//p' "$out")"
}

test_nothing_is_left_but_what_a_kept_container_needs_to_start_again() {
	export XDG_CACHE_HOME=$scratch/cache PATH=$scratch/echo:$PATH
	umask 077
	expect 0 "$gpunice" run -- true
	expect 0 "$gpunice" run -- podman run --rm image
	same "$(find "$XDG_CACHE_HOME/gpunice/sandbox" -mindepth 1 -maxdepth 1 ! -name 'lib-*')" ''
	expect 0 "$gpunice" run -- podman run image
	same "$(find "$XDG_CACHE_HOME" "$XDG_RUNTIME_DIR" -type s)" ''
	same "$(stat -c %a "$XDG_CACHE_HOME"/gpunice/sandbox{,/*} | xargs)" '700 755 755'
}

run_tests
