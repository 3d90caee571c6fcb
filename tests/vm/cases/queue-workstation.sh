#!/bin/bash
# The queue of a shared machine: wide jobs, limits, drained GPUs, hours, sleep, and what a user is told.
# timeout: 600
# shellcheck disable=SC2016 # the jobs' shells expand these
# shellcheck source=tests/vm/guest/queue.sh
. /bed/guest/queue.sh
hours_from() { echo "$(date --date "$1 hours" +%H:%M)-$(date --date "$2 hours" +%H:%M)"; }
later=$(hours_from 2 3)
begin_queue_case <<EOF
[Queue]
GPUsPerUser=2

[Watchdog]
ResetLimit=1

[Rule nightly]
Executable=nightly
Hours=$later
EOF
# As i915 it has a compute runtime, which the display adapter, number 0, has not.
load_simgpu name=i915 devices=3
copy_client nightly
open_session alice
open_session bob
mkfifo --mode 666 gate
wait_for 30 eval 'gpunice status | grep -q i915.2'

is_kept_awake() { systemd-inhibit --list --no-pager | grep -q 'Queued GPU jobs'; }

step 'A wide job gets its GPUs, and shows its command, log and GPUs'
wide=$(by alice gpunice submit --wait --gpus 2 -- sh -c 'echo $GPUNICE_GPU')
expect_equal "$(by alice gpunice log "$wide")" i915.0,i915.1
by alice gpunice queue --state=done | tee listing
grep -E "done .* [0-9]{2}:[0-9]{2} +sh -c 'echo \\\$GPUNICE_GPU'$" listing
grep -x ' *on i915.0, i915.1' listing
grep -x " *log /var/log/gpunice/1000/$wide.log" listing
expect_equal "$(by alice gpunice queue --state failed,running)" 'No job is in that state.'
service_logged GPUNICE_EVENT=settings-changed GPUNICE_PROCESS=dash
expect_failure service_logged GPUNICE_EVENT=settings-changed GPUNICE_PROCESS=gpunice

step "The manual's polkit rule lets a program outside a login submit"
refused 'outside a login' as_user bob gpunice submit -- true
sed -n '/^polkit.addRule/,/^});/{s/"render"/"bob"/;p}' /usr/local/share/doc/gpunice/queue.md >/etc/polkit-1/rules.d/50-gpunice.rules
status=0
(wait_for 60 as_user bob gpunice submit --wait -- true) || status=$?
rm /etc/polkit-1/rules.d/50-gpunice.rules
expect_equal "$status" 0

step 'A job on a GPU that was given by number runs through a restart of the service'
worker=$(by alice gpunice submit --device 2 -- sh -c \
	'for half in 1 2; do simgpu-client --jobs 40 --length 50 $0; echo >half$half; read _ <gate; done; true' "$(simgpu_node 1)")
wait_for 90 test -e half1
queued_is "$worker" '.device == "i915.1"'
systemctl restart gpunice
echo >gate
wait_for 90 test -e half2

step 'Meanwhile the machine stays awake, but not on its battery'
wait_for 30 is_kept_awake
mkdir -p /run/queue-supplies/BAT0
echo Battery >/run/queue-supplies/BAT0/type
echo Discharging >/run/queue-supplies/BAT0/status
mount --bind /run/queue-supplies /sys/class/power_supply
wait_for 30 eval '! is_kept_awake'
umount /sys/class/power_supply
wait_for 30 is_kept_awake

step "A user's limit holds back her jobs and no other's"
refused 'GPUsPerUser=2' by alice gpunice submit --gpus 3 -- true
limited=$(by alice gpunice submit --gpus 2 -- true)
by bob gpunice submit --wait --gpus 2 -- true
by alice gpunice queue "$limited" | grep 'waits for .*GPUsPerUser=2'
echo >gate
by alice gpunice wait
wait_for 30 eval '! is_kept_awake'

step 'A drain outlasts the service, and its end tells of the hold that it lifts too'
refused 'for an administrator' by alice gpunice pause --device 1
gpunice pause --device 1
systemctl restart gpunice
gpunice status | grep drained
pinned=$(by alice gpunice submit --device i915.0 -- true)
expect_queued "$pinned" '.waiting_for | test("not drained")'
for _ in 1 2; do exits 1 simgpu-client --fault hang "$(simgpu_node 0)"; done
wait_for 60 eval 'gpunice status --json | jq --exit-status ".gpus[1].watchdog.state == \"given-up\"" >/dev/null'
gpunice resume --device 1 2>&1 | grep "watchdog's hold"
by alice gpunice wait "$pinned"

# For the last step.
soon_s=$(((EPOCHSECONDS / 60 + 2) * 60))
window=$(date --date "@$soon_s" +%H:%M)-$(date --date '1 hour' +%H:%M)
soon=$(by alice gpunice submit --hours "$window" -- true)
patient=$(start_in_session bob simgpu-client --stay "$(simgpu_node 2)")
expect_job "$patient" '.gpus != []'
by bob gpunice set "$patient" --hours "$window"

step 'A job past its time fails, whatever it does with SIGTERM'
polite=$(by alice gpunice submit --name polite --time 3s -- sh -c 'trap "exit 0" TERM; sleep 600 & wait')
deaf=$(by bob gpunice submit --name deaf --time 3s -- sh -c 'trap "" TERM; sleep 600')
exits 124 by alice gpunice wait "$polite"
exits 124 by bob gpunice wait "$deaf"
queued_is "$deaf" '.state == "failed" and .time_limit_ns == 3e9 and (.reason | test("time limit"))'

step 'A pause does not use up its time, whether it is frozen or held by the layer'
rm -f pid
frozen=$(by alice gpunice submit --time 20s -- sh -c 'echo >frozen; sleep 600')
held=$(by alice gpunice submit --time 20s --device 2 -- sh -c \
	'echo $$ >pid; exec layered-client $0 20 none go-on' "$(simgpu_node 1)")
wait_for 60 test -e frozen -a -s pid
advances gpu_time_ns "$(<pid)"
by alice gpunice pause --queue
sleep 22
by alice gpunice resume --queue
sleep 1
expect_failure grep 'time limit' "/var/log/gpunice/1000/$frozen.log" "/var/log/gpunice/1000/$held.log"
exits 124 by alice gpunice wait "$frozen" "$held"

step 'A job that passes its memory limit says so'
large=$(by alice gpunice submit --memory-max 30M -- sh -c 'until [ -e limited ]; do sleep 0.2; done; exec tail /dev/zero')
wait_for 60 grep -qx 31457280 "/sys/fs/cgroup/gpunice.slice/gpunice-1000.slice/gpu-queue-$large-0-1.service/memory.max"
touch limited
exits 137 by alice gpunice wait "$large"
queued_is "$large" '.reason | test("out of memory")'
by alice gpunice log "$large" | grep 'ran out of memory'

step 'Outside its hours a queued job waits, and a running program gets a trickle'
flagged=$(by alice gpunice submit --hours "$later" -- true)
ruled=$(by alice gpunice submit -- nightly --jobs 1 "$SIMGPU")
by alice gpunice submit --wait -- true
queued_is "$flagged" ".waiting_for == \"its hours, ${later/-00:00/-24:00}\""
queued_is "$ruled" '.state == "queued"'
pid=$(start_in_session bob nightly --seconds 300 "$SIMGPU")
expect_job "$pid" '.share.value == "5%" and .share.cause == "hours"'
refused 'would loosen Hours=' by bob gpunice set "$pid" --hours "$(hours_from -1 1)"
by alice gpunice wait "$soon"
queued_is "$soon" ".started >= $soon_s"
wait_for 90 job_is "$patient" '.share.value == "100%"'
