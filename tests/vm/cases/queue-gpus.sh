#!/bin/bash
# Where queued jobs go, and what becomes of them when a GPU is reset.
# timeout: 400
# shellcheck disable=SC2016 # the jobs' shells expand these
# shellcheck source=tests/vm/guest/queue.sh
. /bed/guest/queue.sh
begin_queue_case <<'EOF'
[Watchdog]
ResetLimit=10
EOF
load_simgpu devices=1
open_session alice
mkfifo --mode 666 gate
wait_for 30 eval 'gpunice status | grep -q simgpu.0'

step 'The GPU without a display fills first'
guilty=$(by alice gpunice submit --gpu-fraction 0.5 -- sh -c \
	'exec 9<$0; [ $GPUNICE_ATTEMPT = 2 ] || read _ <gate; [ $GPUNICE_ATTEMPT = 1 ] && exec simgpu-client --fault hang $0
	gpunice status' "$SIMGPU")
innocent=$(by alice gpunice submit --gpu-fraction 0.5 -- sh -c \
	'[ $GPUNICE_ATTEMPT = 2 ] && exit; while [ ! -e reset ]; do sleep 0.5; done; exit 1')
third=$(by alice gpunice submit --wait --gpu-fraction 0.5 -- sh -c 'echo $GPUNICE_GPU')
expect_equal "$(by alice gpunice log "$third")" 0000:00:10.0
queued_is "$guilty" '.gpus == ["simgpu.0"]'
queued_is "$innocent" '.gpus == ["simgpu.0"]'

step 'After a reset both run again, with no retries to their name, and the named one with shorter slices'
echo >gate
wait_for 60 kernel_said 'GPU reset.* succeeded'
touch reset
by alice gpunice wait "$guilty" "$innocent"
by alice gpunice log "$guilty" | grep 'TimeSlice=1ms from --time-slice'
expect_equal "$(by alice gpunice log "$innocent")" 'gpunice: attempt 2'

step 'A job that hangs its GPU every time is given up'
exits 1 by alice gpunice submit --wait --device simgpu.0 -- simgpu-client --fault hang "$SIMGPU" >id
queued_is "$(<id)" '.attempts == 3 and (.reason | test("even with shorter slices"))'

step 'auto runs half idle jobs side by side, and remembers how many'
systemctl set-environment GPUNICE_SEARCH_WINDOW=100ms
systemctl restart gpunice
systemctl unset-environment GPUNICE_SEARCH_WINDOW
idle=(--gpu-fraction auto --device simgpu.0 -- counted-client "$SIMGPU" 20 20 600)
measured=$(by alice gpunice submit --array 1-9 "${idle[@]}")
wait_for 240 eval 'service_logged GPUNICE_EVENT=job-count-found || ! sleep 2'
queued_is "$measured" '.found | test("^[2-8] at once on simgpu.0, with .* times the throughput of one$")'
count=$(jq --raw-output '.jobs[0].found[0:1]' queue.json)
by alice gpunice cancel "$measured"
again=$(by alice gpunice submit --array 1-9 "${idle[@]}")
expect_queued "$again" ".counts.running == $count and (.found | test(\"as found before\"))"
by alice gpunice cancel "$again"

step 'A job waits for its GPU, and a machine with none has one place'
by alice gpunice pause --queue
patient=$(by alice gpunice submit -- sh -c 'echo $GPUNICE_GPU')
unbind_simgpu
echo 0000:00:10.0 >/sys/bus/pci/drivers/virtio-pci/unbind
wait_for 30 eval 'gpunice status | grep -q "There is no GPU"'
by alice gpunice resume --queue
plain=$(by alice gpunice submit --wait -- opencl-client version)
by alice gpunice log "$plain" | grep '^3\.'
queued_is "$patient" '.state == "queued"'
echo 0000:00:10.0 >/sys/bus/pci/drivers/virtio-pci/bind
by alice gpunice wait "$patient"
