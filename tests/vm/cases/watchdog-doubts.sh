#!/bin/bash
# A job is ended only when its work is known to be lost, and the rules are known to allow it.
# timeout: 400
# shellcheck source=tests/vm/guest/watchdog.sh
. /bed/guest/watchdog.sh
begin_service_case <<'EOF'
[Watchdog]
StallTimeout=1s

[Rule low]
Executable=low
Priority=low
EOF
load_simgpu devices=6
wait_for 30 gpu_is 5 ok
typo=/etc/gpunice/conf.d/a-typo.conf
journald=$(systemctl show --value --property MainPID systemd-journald)
trap 'kill -CONT "$journald"; rm -f "$typo"; end_service_case' EXIT

was_reset() { dmesg | grep "simgpu.$1: GPU reset.* succeeded" >/dev/null; }
has_worked() { grep -qs 'drm-engine-gfx:.[1-9]' -r "/proc/$1/fdinfo"; }

# start_run GPU ARGUMENT...: sets supervisor and pid.
start_run() {
	gpunice run layered-client "$(simgpu_node "$1")" "${@:2}" 2>"run-$1.log" &
	supervisor=$!
	wait_for 30 pgrep --parent "$supervisor" >child
	pid=$(<child)
	wait_for 30 has_worked "$pid"
}

# hang_beside GPU: another program hangs it. A neighbour's next launch waits meanwhile, and then runs.
hang_beside() { expect_failure simgpu-client --length 2000 --fault hang "$(simgpu_node "$1")" >/dev/null; }

# hang_unheard GPU PID: journald reads of its hang only when it is well into its next launch.
hang_unheard() {
	dmesg --clear
	sleep 5 # so that it is known how late the journal usually is
	kill -STOP "$journald"
	kill -USR1 "$2"
	wait_for 60 was_reset "$1"
	sleep 1
	echo 'a later line' >/dev/kmsg
	kill -CONT "$journald"
}

finishes_its_launch() { wait_for 60 exceeds $(($(gpu_time_ns "$1") + 5000000000)) gpu_time_ns "$1"; }

step 'A healthy launch that waited during a whole reset is held and reported, and then goes on'
start_client low 0 5000
innocent=$pid
start_client low 1 4500 hang go-on
hang_beside 0
wait_for 30 has_entry 0 GPUNICE_STEP=doubt "GPUNICE_PID=$innocent"
expect_job "$innocent" '.held | not'

step 'A late journal does not make the launch after a reset look like the one that was lost'
hang_unheard 1 "$pid"
finishes_its_launch "$pid"
wait_for 60 has_entry 1 GPUNICE_EVENT=incident-closed GPUNICE_ENGINE=gfx
expect_failure has_entry 1 GPUNICE_STEP={doubt,end}
expect_incident 0 hang recovered 'hold shorten doubt'
kill "$innocent" "$pid"
ended_with 143 "$innocent"

step 'Work that really never ends keeps its job held, until its owner resumes it'
start_client low 2 20 silent
kill -STOP "$pid"
simgpu-client --length 2000 --fault hang "$(simgpu_node 2)" >/dev/null 2>&1 &
wait_for 30 has_worked $!
kill -USR1 "$pid"
kill -CONT "$pid"
wait_for 30 has_entry 2 GPUNICE_STEP=doubt
wait_for 30 gpu_is 2 ok
expect_job "$pid" .held
gpunice resume --pid "$pid"
expect_job "$pid" '.held | not'
kill "$pid"

step 'While a file has a mistake nothing is ended or rebound, and the other files hold'
printf '[Watchdog]\nRecovery=hold\nRebind=nevre\n' >"$typo"
systemctl restart gpunice
start_client low 3 20 wedge
expect_job "$pid" '.settings.Priority.value == "low"'
kill -USR1 "$pid"
wait_for 60 has_entry 3 GPUNICE_STEP=give-up | grep 'does not allow'
expect_failure has_entry 3 GPUNICE_STEP={end,rebind}
rm "$typo"
systemctl reload gpunice
ended_with 143 "$pid"

step 'gpunice run alone is as careful'
systemctl stop gpunice
start_run 4 5000
innocent=$supervisor
start_run 5 4500 hang go-on
hang_beside 4
wait_for 30 grep 'kernel crunch .* may never finish' run-4.log
hang_unheard 5 "$pid"
finishes_its_launch "$pid"
kill "$innocent" "$supervisor"
ended_with 143 "$innocent"
ended_with 143 "$supervisor"
