#!/bin/bash
# Measures the queue in the test guest: make bench-queue. It prints figures, and fails only if a job is lost or
# runs twice.
# timeout: 3000
# shellcheck disable=SC2016 # the jobs' shells expand these
# shellcheck source=tests/vm/guest/queue.sh
. /bed/guest/queue.sh
begin_queue_case </dev/null
load_simgpu devices=1
open_session alice
wait_for 30 eval 'gpunice status | grep -q simgpu.0'

median() {
	sort -n | awk '{ values[NR] = $1 } END { print values[int((NR + 1) / 2)] }'
}

# microseconds COMMAND...: the median of five runs.
microseconds() {
	local start_us

	for _ in 1 2 3 4 5; do
		start_us=${EPOCHREALTIME/./}
		"$@" >/dev/null
		echo $((${EPOCHREALTIME/./} - start_us))
	done | median
}

ratio() {
	awk "BEGIN { printf \"%.3f\", $1 / $2 }"
}

# A machine with no desktop counts as one whose user is away.
bench_speed() {
	local client=(simgpu-client --length 50 --jobs 300 "$SIMGPU") alone queued id
	local timed=(bash -c 'start=${EPOCHREALTIME/./}; "$@" >/dev/null; echo $((${EPOCHREALTIME/./} - start))' -)

	alone=$(by alice "${timed[@]}" "${client[@]}")
	id=$(by alice gpunice submit --wait --priority idle -- "${timed[@]}" "${client[@]}")
	queued=$(by alice gpunice log "$id" | tail -n 1)
	echo "An idle job with the user away: $(ratio "$alone" "$queued") of its speed alone (target: 0.98)"
}

# From one command's end to the next one's start. systemd's part is the same for units that a shell starts.
bench_start() {
	local stamp=(bash -c 'echo ${EPOCHREALTIME/./} >>"$0"') id queued plain own

	id=$(by alice gpunice submit --wait --device simgpu.0 --array 1-21 -- "${stamp[@]}" queued)
	for _ in {1..11}; do
		systemd-run --quiet --wait --collect --same-dir --uid alice -- "${stamp[@]//\$/\$\$}" plain
	done
	queued=$(awk 'NR > 1 { print int(($1 - last) / 1000) } { last = $1 }' queued | median)
	plain=$(awk 'NR > 1 { print int(($1 - last) / 1000) } { last = $1 }' plain | median)
	own=$(journalctl --quiet --since "@$CASE_START" --output json --grep "gpu-queue-$id-" _PID=1 + \
		GPUNICE_EVENT=queued-job-ended | jq '[(._SOURCE_REALTIME_TIMESTAMP | tonumber), .MESSAGE] | @tsv' -r |
		sort -n | awk '/Deactivated/ { end = $1 } /Started/ && end { print int(($1 - end) / 1000) }' | median)
	echo "From a unit's end until systemd has started the next: $own ms (target: 100, plus systemd's own time)"
	echo "From job to job: $queued ms in the queue, $plain ms for a loop of systemd-run"
}

# As root, whom the service does not slow down.
bench_size() {
	local submit_us=() list_us=() size have=0

	by alice gpunice clean
	gpunice pause --queue
	for size in 1000 10000; do
		submitter $((size - have)) 2000
		have=$((size + 5))
		submit_us[size]=$(microseconds gpunice submit -- true)
		list_us[size]=$(microseconds gpunice queue)
		echo "With $size jobs: submit $((submit_us[size] / 1000)) ms, queue $((list_us[size] / size)) us a job," \
			"$(awk '$1 == "VmHWM:" { print $2 }' "/proc/$(service_pid)/status") KiB resident at most," \
			"$(awk '$1 == "Anonymous:" { print $2 }' "/proc/$(service_pid)/smaps_rollup") KiB private (target: 10240)"
	done
	echo "10,000 against 1,000: submit $(ratio "${submit_us[10000]}" "${submit_us[1000]}")," \
		"queue $(ratio "${list_us[10000]}" $((10 * list_us[1000]))) for each job (target: 2)"
	refused 'may have 20000 jobs' gpunice submit --array 1-10000 -- true
	systemctl stop gpunice
	rm -r "$STORE"
	systemctl start gpunice
}

# bench_auto NAME IDLE_MILLISECONDS
bench_auto() {
	local client=("/usr/local/bin/$1" "$SIMGPU" 40 "$2") turns=() best=0 count id i

	copy_client "$1" counted-client
	for count in {1..8}; do
		turns[count]=$(for ((i = 0; i < count; i++)); do
			GPUNICE_SERVICE_SOCKET='' gpunice run -- "${client[@]}" 10 2>/dev/null &
		done | awk '{ sum += $1 } END { print sum }')
		((turns[count] <= best)) || best=${turns[count]}
	done
	id=$(by alice gpunice submit --gpu-fraction auto --device simgpu.0 --array 1-9 -- "${client[@]}" 3000)
	until queued_is "$id" .found; do sleep 15; done
	count=$(jq --raw-output '.jobs[0].found[0:1]' queue.json)
	by alice gpunice cancel "$id"
	echo "auto, $1: $count at once, $(ratio "${turns[count]}" "$best") of the best fixed count (target: 0.95);" \
		"turns at each count: ${turns[*]}"
}

bench_autos() {
	systemctl set-environment GPUNICE_SEARCH_WINDOW=2s
	systemctl restart gpunice
	bench_auto compute-bound 0
	bench_auto half-idle 40
	bench_auto mostly-idle 160
}

bench_kills() {
	RANDOM=1
	survive_kills 200 2500 1
}

for name in ${BENCHES:-speed start size autos kills}; do
	"bench_$name"
done
