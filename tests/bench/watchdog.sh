#!/bin/bash
# Measures how soon the watchdog logs a hang, in the test guest: make bench-service. It asserts no figure.
# timeout: 400
# shellcheck source=tests/vm/guest/watchdog.sh
. /bed/guest/watchdog.sh
begin_service_case <<'EOF'
[Rule impatient]
Executable=impatient
HangTimeout=3s
EOF
load_simgpu devices=5
wait_for 30 gpu_is 4 ok

# logged_us GPU: when the journal got the GPU's latest incident.
logged_us() {
	entries "$1" GPUNICE_EVENT=incident | jq -r '.[-1].__REALTIME_TIMESTAMP'
}

# Polling would take the only CPU, so these sleep.
times=()
for gpu in {0..4}; do
	sleep 4
	start_us=$((${EPOCHREALTIME/./} + 1000000))
	simgpu-client --length 1000 --fault hang "$(simgpu_node "$gpu")" &>/dev/null || :
	sleep 1
	times+=($((($(logged_us "$gpu") - start_us) / 1000)))
done
echo "From a hang that the kernel reports to the journal's entry, with the client's start: ${times[*]} ms (target: 200)"

times=()
for gpu in {0..4}; do
	start_client impatient "$gpu" 20 silent
	sleep 1
	start_us=$((${EPOCHREALTIME/./} + 3000000))
	kill -USR1 "$pid"
	sleep 6
	times+=($((($(logged_us "$gpu") - start_us) / 1000)))
done
echo "From the HangTimeout= of a silent one: ${times[*]} ms (target: 500)"
