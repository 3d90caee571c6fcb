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
	'[ $GPUNICE_ATTEMPT = 2 ] && exec gpunice status; layered-client $0 20 hang exit & echo $! >pid; wait' "$SIMGPU")
bystander=$(by alice gpunice submit --gpu-fraction 0.5 -- sh -c 'read _ <gate; exit 1')
third=$(by alice gpunice submit --wait --gpu-fraction 0.5 -- sh -c 'echo $GPUNICE_GPU')
expect_equal "$(by alice gpunice log "$third")" 0000:00:10.0
queued_is "$guilty" '.gpus == ["simgpu.0"]'
queued_is "$bystander" '.gpus == ["simgpu.0"]'

step 'A job that hangs its GPU has failed whatever it exits with, and runs again with shorter slices'
wait_for 60 test -s pid
wait_for 60 eval 'gpunice status --json | jq --exit-status "any(.jobs[]; .layer == \"slicing\")" >/dev/null'
advances gpu_time_ns "$(<pid)"
kill -USR1 "$(<pid)"
by alice gpunice wait "$guilty"
by alice gpunice log "$guilty" | grep 'TimeSlice=1ms from --time-slice'

step 'One that fails afterwards with no work in flight does not'
echo >gate
exits 1 by alice gpunice wait "$bystander"
queued_is "$bystander" '.attempts == 1'

step 'Nor does one that hangs its GPU without the layer, though the service restarts before its end'
unsliced=$(by alice gpunice submit --device simgpu.0 -- sh -c \
	'simgpu-client --length 1000 --fault hang $0; echo >hung; read _ <gate; true' "$SIMGPU")
wait_for 60 test -e hung
wait_for 60 eval '(($(service_logged GPUNICE_EVENT=queued-job-lost-work | wc -l) == 2))'
systemctl restart gpunice
echo >gate
exits 1 by alice gpunice wait "$unsliced"
queued_is "$unsliced" '.attempts == 1 and .exit_status == 0 and (.reason | test("cannot slice"))'

step 'A job whose work waited behind the hang, and then ran, is done'
rm pid
replayed=$(by alice gpunice submit --device simgpu.0 -- sh -c \
	'layered-client $0 20 none go-on & echo $! >pid; read _ <gate; kill $!' "$SIMGPU")
wait_for 60 test -s pid
advances gpu_time_ns "$(<pid)"
exits 1 simgpu-client --fault hang --length 1000 "$SIMGPU"
advances gpu_time_ns "$(<pid)"
echo >gate
by alice gpunice wait "$replayed"
queued_is "$replayed" '.attempts == 1'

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
by alice gpunice log "$plain" | grep -E '^[0-9]+\.'
queued_is "$patient" '.state == "queued"'
echo 0000:00:10.0 >/sys/bus/pci/drivers/virtio-pci/bind
by alice gpunice wait "$patient"
