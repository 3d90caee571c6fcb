# shellcheck shell=bash disable=SC2154,SC2317
# The part of gpu-check.sh for CUDA and HIP, on the first GPU that each shows. No check provokes a fault or a wait,
# takes over 4 GiB or changes a setting. ROUNDS is the client's length for a kernel of a millisecond.

cuda_client=$build/tests/cuda/client
frameworks=(python3 "$tests/cuda/frameworks.py")

# steady FORM KERNEL_MICROSECONDS TOTAL_MILLISECONDS [WRAPPER]...: prints the seconds that it took.
steady() {
	"${@:4}" "$cuda_client" look-up launches "$1" "$(calc %.3f "$ROUNDS * $2 / 1000")" $(($3 * 1000 / $2)) | field seconds
}

# speed_row WHAT SHARE PLAIN_SECONDS HELD_SECONDS
speed_row() {
	local speed
	speed=$(calc %.1f "100 * ${3:-0} / ${4:-1e9}")
	row "speed of $1 at share $2 (%)" 100 "$speed" "$(($2 - 6)) to $(($2 + 3))" "$speed >= $2 - 6 && $speed <= $2 + 3"
}

# The highest answer of nvidia-smi while the command runs.
nvml_peak() {
	local watcher
	nvidia-smi --id=0 --query-gpu="$1" --format=csv,noheader,nounits --loop-ms=200 >"$scratch/nvml" 2>/dev/null &
	watcher=$!
	"${@:2}"
	kill "$watcher" 2>/dev/null
	echo "NVML's $1: $(head -n 1 "$scratch/nvml") at first, $(median <"$scratch/nvml") in the middle, $(sort -g "$scratch/nvml" | tail -n 1) at most"
}

# same_under_gpunice COMMAND...: leaves the report in $scratch/report.
same_under_gpunice() {
	local plain ours
	plain=$("$@") || { echo "it fails even without gpunice: $plain" && return 1; }
	ours=$("$gpunice" run --share 80 --report -- "$@" 2>"$scratch/report")
	grep -E '^gpunice: (APIs|launches|the program|the driver|GPU fault)' "$scratch/report"
	echo "without gpunice: ${plain//$'\n'/, }; with it: ${ours//$'\n'/, }"
	[[ $(field checksum <<<"$plain") == "$(field checksum <<<"$ours")" ]] && (($(reported launches <"$scratch/report") > 0))
}

check_launch_counts() {
	local way form count
	"$cuda_client" dlsym facts
	for way in dlsym look-up per-thread; do
		for form in plain ex cooperative graph; do
			count=$("$gpunice" run --share 80 --report -- "$cuda_client" "$way" launches "$form" 1 100 2>&1 | reported launches)
			row "launches counted: $form, $way" 100 "$count" 100 "${count:-0} == 100"
		done
	done
}

check_runtime() {
	nvcc -arch=native "$@" -o "$scratch/program" "$tests/cuda/one_kernel.cu" && same_under_gpunice "$scratch/program" &&
		(($(reported launches <"$scratch/report") == 100))
}

check_framework() {
	same_under_gpunice "${frameworks[@]}" "$@"
}

check_expandable_segments() {
	export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True
	check_framework torch results && check_memory_cap torch
}

check_shares() {
	local plain share total=$(($1 < 10000 ? 400 : 2000))
	plain=$(steady plain "$1" "$total")
	for share in 20 50 80; do
		speed_row "$1 us kernels" "$share" "$plain" "$(steady plain "$1" "$total" "$gpunice" run --share "$share" --)"
	done
}

check_training() {
	local plain held
	plain=$("${frameworks[@]}" torch train | field seconds)
	held=$(nvml_peak utilization.gpu "$gpunice" run --share 50 -- "${frameworks[@]}" torch train)
	grep NVML <<<"$held"
	speed_row 'a training loop' 50 "$plain" "$(field seconds <<<"$held")"
}

# event_time WHAT MICROSECONDS TOTAL_MILLISECONDS
event_time() {
	steady plain "$2" "$3" "$gpunice" run --hang-timeout 60s --report -- 2>&1 | sed -n "s/^gpunice: GPU time: spin,/by events, $1:/p"
}

check_launch_rates() {
	local plain sampled
	plain=$(steady plain 20 400)
	sampled=$(steady plain 20 400 "$gpunice" run --)
	echo "seconds for 20,000 launches: $plain bare, $(steady plain 20 400 "$gpunice" run -- env -u GPUNICE_SOCKET) idle," \
		"$sampled sampled, $(steady plain 20 400 "$gpunice" run --hang-timeout 60s --) all timed"
	row '20 us launches at full share (ratio)' 1 "$(calc %.2f "$sampled / $plain")" '<= 1.05' "$sampled / $plain <= 1.05"
	ROUNDS=0 event_time 'empty kernels' 1 1
	event_time 'a first launch of 1 ms' 1000 1
	event_time '1 ms kernels' 1000 500
	steady plain 1000 2000 >/dev/null &
	event_time '1 ms kernels beside another process' 1000 500
	wait $!
}

check_memory_cap() {
	local output held
	output=$(nvml_peak memory.used "$gpunice" run --gpu-memory-max 2G -- "${frameworks[@]}" "$1" fill 2>&1)
	grep -E '^(gpunice|refused|NVML)' <<<"$output"
	held=$(field held-mib <<<"$output")
	row 'held under a cap of 2 GiB (MiB)' - "$held" '1024 to 2048' "${held:-0} >= 1024 && ${held:-0} <= 2048"
}

check_pause_and_release() {
	"$gpunice" run -- "$cuda_client" look-up pause || return
	# At this share the work would take 100 s.
	{ steady plain 1000 1000 timeout --foreground --signal KILL 3 "$gpunice" run --share 1 --; } >"$scratch/seconds" 2>/dev/null
	row 'a job whose supervisor dies at 3 s ends at (s)' - "$(<"$scratch/seconds")" '< 6' "$(<"$scratch/seconds") + 0 < 6"
}

frames_beside_cuda() {
	steady plain "$1" "$2" "${@:3}" >/dev/null &
	sleep 1
	"$vkload" frames count=120 | field p99-ms
	wait $!
}

check_frame_waits() {
	local length
	"$vkload" frames count=120 | sed -n 's/^p99-ms/with no job, the p99 of a frame in ms:/p' | grep . || return
	for length in 1000 100000; do
		echo "beside $length us kernels: $(frames_beside_cuda "$length" 4000) unpaced," \
			"$(frames_beside_cuda "$length" 1300 "$gpunice" run --share 30 --) at share 30"
	done
}

has_module() {
	python3 -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))' "$1" 2>/dev/null
}

check_frameworks() {
	for name in torch jax cupy; do
		has_module "$name" || { echo "not installed: $name" && continue; }
		check framework "$name" results
		check memory_cap "$name"
	done
	has_module torch || return 0
	check training
	check expandable_segments
	! has_module triton || check framework torch triton
}

# Prints the API whose driver works here, if one does.
find_cuda_or_hip() {
	if timeout --kill-after 5 30 "$cuda_client" dlsym facts >/dev/null 2>&1; then
		echo CUDA
	elif [[ -e /dev/kfd ]]; then
		echo HIP
	fi
}

check_cuda_or_hip() {
	export API=$1 ROUNDS=1000
	printf '\n== %s\n' "$API"
	# The client's one kernel is for NVIDIA's GPUs.
	[[ $API == CUDA ]] || { check_frameworks && return; }
	ROUNDS=$(calc %.3f "1000 * 0.2 / $(steady plain 1000 200 timeout --kill-after 5 30 | grep . || echo 1000)")
	check launch_counts
	for length in 10 1000 100000; do check shares "$length"; done
	check launch_rates
	check pause_and_release
	if command -v nvcc >/dev/null; then
		for option in --cudart={static,shared} --default-stream=per-thread; do check runtime "$option"; done
	fi
	check_frameworks
	check frame_waits
}
