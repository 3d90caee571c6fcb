#!/bin/bash
# A user learns no more of another's program than ps would show, and its share of the GPU.
# timeout: 300
# shellcheck source=tests/vm/guest/watchdog.sh
. /bed/guest/watchdog.sh
begin_service_case <<'EOF'
[Watchdog]
OnIncident=sleep 60

[Rule secret-rule]
Executable=merger
Share=50%
HangTimeout=1h
EOF
load_simgpu devices=2
copy_client merger layered-client
trap 'mount -o remount,hidepid=0,gid=0 /proc; systemctl stop "gpunice-incident-*"; end_service_case' EXIT
busctl monitor --match type=signal,member=Notice >notices &

in_session alice gpunice submit --device simgpu.1 --wait -- true

# start_merger GPU
start_merger() {
	setpriv --reuid alice --regid alice --init-groups merger "$(simgpu_node "$1")" 20 hang go-on &
	pid=$!
	expect_job "$pid" '.layer != "absent" and .rules == "secret-rule"'
}

# all_shown_to USER
all_shown_to() {
	as_user "$1" sh -c 'gpunice status --json && gpunice status && gpunice status --prometheus &&
		gpunice queue --json && gpunice queue && gpunice queue --json 1' >shown
}

step "Others see a program's name and share, and not its rules, other settings or kernels"
start_merger 0
all_shown_to alice
grep -q secret-rule shown
all_shown_to bob
grep "^  $pid merger (alice)" shown
grep -x '    Share=50%' shown
expect_failure grep -E "secret-rule|$RULES|HangTimeout" shown
kill -USR1 "$pid"
expect_incident 0 hang recovered '.*' '.GPUNICE_KERNEL == "crunch"'
wait_for 30 grep 'simgpu.0 .* of merger' notices
wait_for 30 eval 'as_user bob systemctl show "gpunice-incident-*" >unit && test -s unit'
expect_failure grep crunch notices unit
kill "$pid"

step 'Under hidepid they see only that a share is taken, unless they are in the exempt group'
mount -o remount,hidepid=invisible /proc
start_merger 1
all_shown_to bob
grep -A 1 -xE "  Another user's program(, uses OpenCL)?(, [0-9]+% busy)?" shown | grep Share=50%
expect_failure grep -wE "merger|alice|$pid|$(id -u alice)" shown
all_shown_to alice
grep -q merger shown
kill -USR1 "$pid"
wait_for 30 grep simgpu.1 notices >notice
expect_failure grep -wE "merger|$pid" notice
mount -o "remount,hidepid=invisible,gid=$(id -g bob)" /proc
as_user bob gpunice status | grep merger

step "A service whose own /proc hides others gets no more"
mount -o remount,hidepid=0,gid=0 /proc
systemd-run --quiet --wait --pipe --uid bob --property ProtectProc=invisible gpunice status >shown
grep "Another user's program" shown
kill "$pid"

step 'Of a mistake in the rules, others get only the place'
chmod 600 "$RULES"
echo 'hunter2=1' >>"$RULES"
expect_failure systemctl reload gpunice
gpunice status | grep "$RULES:8: .*hunter2"
all_shown_to bob
grep "refused: $RULES:8: " shown
expect_failure grep hunter2 shown
