#!/bin/bash
# What the kernel does not report, what is no hang at all, and the watchdog without its full powers.
# timeout: 400
# shellcheck source=tests/vm/guest/watchdog.sh
. /bed/guest/watchdog.sh
begin_service_case <<'EOF'
[Rule low]
Executable=low
Priority=low

[Rule impatient]
Executable=impatient
HangTimeout=3s
EOF
load_simgpu devices=7 display=1
wait_for 30 gpu_is 6 ok
canary=/usr/local/lib/gpunice/gpunice-canary
# Emulation makes its first start so slow that it could pass for starved.
"$canary" simgpu.0
# Root is the compositor if it is master of a card with a display.
sleep infinity <>/dev/dri/by-path/platform-simgpu.0-card &
expect_job $! .compositor
systemctl start "user@$(id -u alice).service"
as_user alice notification-server >notices &
as_user alice systemctl --user start gpunice-agent.service

step 'A long kernel and a pause begin'
start_client low 1 30000
long=$pid
start_client impatient 2 20
paused=$pid
gpunice pause "$paused"

step 'The canary runs unprivileged, and a runtime that lacks the GPU decides nothing'
start_client low 0 3000
wait_for 60 journalctl --quiet --since "@$CASE_START" --grep 'no OpenCL runtime offers GPU simgpu.0' \
	--output json SYSLOG_IDENTIFIER=gpunice-canary >canary.json
(($(jq -r ._UID canary.json) > 60000))
kill "$pid"

step 'A silent hang passes its HangTimeout='
start_client impatient 3 20 silent
silent=$pid
start_client impatient 4 20 deaf
deaf=$pid
gpunice run --hang-timeout 3s layered-client "$(simgpu_node 5)" 20 silent 2>run.log &
supervisor=$!
wait_for 30 job_is '.pid' ".supervisor == $supervisor and .layer != \"absent\""
kill -USR1 "$silent" "$deaf" "$(pgrep --parent "$supervisor")"
expect_incident 3 hang recovered end ".GPUNICE_PID == \"$silent\" and .GPUNICE_KERNEL == \"crunch\""
ended_with 143 "$silent"
ended_with 124 "$supervisor"
grep 'kernel crunch of layered-client .* no progress for 3s' run.log || fail "$(<run.log)"
expect_incident 5 hang recovered end
wait_for 30 grep 'GPU work has hung|GPU simgpu.3 .* work of impatient' notices

step 'A process that cannot die is reported'
expect_incident 4 hang failed 'end kill unkillable'
gpu_is 4 ok

step 'The long kernel was reported, and neither it nor the pause was acted on'
wait_for 60 exceeds 31000000000 gpu_time_ns "$long"
expect_equal "$(entries 1 PRIORITY={3,4,5} | jq -r 'map(.GPUNICE_EVENT + " " + .GPUNICE_KERNEL) | join(",")')" 'stall crunch'
expect_failure has_entry 2 PRIORITY={3,4,5}
gpunice resume "$paused"
advances gpu_time_ns "$paused"

step 'Suspend and resume is no hang'
echo freezer >/sys/power/pm_test
systemctl suspend
wait_for 60 kernel_said 'PM: suspend exit'
echo none >/sys/power/pm_test
advances gpu_time_ns "$paused"
expect_failure has_entry 2 PRIORITY={3,4,5}
kill "$long" "$paused"

# No OpenCL runtime drives the test driver, so from here on a script is the canary.
cat >stand-in <<'EOF'
#!/bin/sh
printf . >&0
simgpu-client --length 1 "/dev/dri/by-path/platform-$1-render" >/dev/null && printf '!' >&0
EOF
chmod 755 stand-in
mount --bind stand-in "$canary"
trap 'umount --lazy "$canary"; end_service_case' EXIT

step 'A stall that starves the canary holds further work until the GPU answers'
start_client low 0 20 silent
kill -USR1 "$pid"
wait_for 60 gpu_is 0 held
expect_job "$pid" .held
kill "$pid"
expect_incident 0 hang recovered 'hold shorten' ".GPUNICE_PID == \"$pid\""
gpu_is 0 ok

step 'A program with no rule that starves the desktop is named, with a rule that works'
systemctl restart gpunice
start_client hog 0 900
wait_for 90 has_entry 0 GPUNICE_EVENT=desktop-starved "GPUNICE_PID=$pid"
expect_job "$pid" '.settings == {}'
entries 0 GPUNICE_EVENT=desktop-starved | jq -r '.[0].GPUNICE_RULE' >>"$RULES"
printf '[Watchdog]\nRecovery=log\n' >>"$RULES"
systemctl reload gpunice
expect_job "$pid" '.settings.Priority.value == "low"'
kill "$pid"

step 'Recovery=log only logs'
start_client low 6 20 hang
kill -USR1 "$pid"
expect_incident 6 hang recovered log-only
expect_job "$pid" '.settings.TimeSlice | .value and (.origin | test("watchdog") | not)'
kill "$pid"

step 'With no service, gpunice run ends a program that is stuck after a reset, and no other'
systemctl stop gpunice
rm "$RULES"
unbind_simgpu 4
gpunice run layered-client "$(simgpu_node 2)" 20000 &
healthy=$!
gpunice run layered-client "$(simgpu_node 1)" 20 hang 2>run.log &
supervisor=$!
wait_for 30 pgrep --parent "$supervisor" >child
wait_for 30 grep -qs 'drm-engine-gfx:.[1-9]' -r "/proc/$(<child)/fdinfo"
kill -USR1 "$(<child)"
ended_with 124 "$supervisor"
grep 'kernel crunch of layered-client .* lost in a GPU reset' run.log
kill "$healthy"
ended_with 143 "$healthy"
