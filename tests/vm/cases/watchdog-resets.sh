#!/bin/bash
# What the kernel reports: each event gives one incident and the right steps. The GPUs go wrong side by side.
# timeout: 400
# shellcheck source=tests/vm/guest/watchdog.sh
. /bed/guest/watchdog.sh
begin_service_case <<'EOF'
[Watchdog]
KeepDumps=3
OnIncident=env >"/tmp/incident-$GPUNICE_GPU"

[Rule low]
Executable=low*
Priority=low

[Rule spared]
Executable=spared
Priority=low
Recovery=hold
EOF
load_simgpu devices=8 display=1
wait_for 30 gpu_is 7 ok

step 'A forged line is no incident'
start_client low 1 20 hang
hanger=$pid
forged=("simgpu simgpu.1: ring gfx timeout, signaled seq=1, emitted seq=2" 'simgpu simgpu.1: GPU reset begin!'
	"simgpu simgpu.1: Process information: process low pid $hanger thread low pid $hanger"
	'simgpu simgpu.1: GPU reset(1) failed')
for line in "${forged[@]}"; do
	echo "<3>$line" >/dev/kmsg
	printf 'MESSAGE=%s\nSYSLOG_FACILITY=0\nSYSLOG_IDENTIFIER=kernel\n_TRANSPORT=kernel\n' "$line" | logger --journald
done
journalctl --sync
advances gpu_time_ns "$hanger"
expect_failure service_logged GPUNICE_EVENT=incident

step 'Six GPUs go wrong'
# shellcheck disable=SC2016 # a name that must stay text
start_client 'low $(x) %n "' 1 20 none go-on
bystander=$pid
start_client low 2 20 failed-reset
failer=$pid
start_client low 3 20 wedge
wedger=$pid
start_client low 4 1000
orphan=$pid
start_client spared 5 20 hang
spared=$pid
start_client unruled 5 20
unruled=$pid
start_client low 0 20 wedge exit
kill -USR1 "$hanger" "$failer" "$wedger" "$spared" "$pid"
unbind_simgpu 4

step 'After a reset the stuck program is ended, and its neighbour goes on'
expect_incident 1 hang recovered 'hold shorten end' ".GPUNICE_PID == \"$hanger\" and .GPUNICE_PROCESS == \"low\" and
	.GPUNICE_KERNEL == \"crunch\" and .GPUNICE_DRIVER == \"simgpu\" and .GPUNICE_RESETS == \"1\" and
	(.GPUNICE_HOLDERS | contains(\"(pid $bystander)\")) and .MESSAGE_ID == \"a7d43e91c05b4e28b6f19c3d7e52a084\""
ended_with 143 "$hanger"
gpu_is 1 ok
advances gpu_time_ns "$bystander"
wait_for 30 grep -sx GPUNICE_OUTCOME=recovered /tmp/incident-simgpu.1
# shellcheck disable=SC2016
grep '^GPUNICE_HOLDERS=' /tmp/incident-simgpu.1 | grep -F 'low $(x) %n " (pid'
journalctl --update-catalog
journalctl --catalog --since "@$CASE_START" GPUNICE_EVENT=incident-closed >explained
grep 'ended with outcome "recovered"' explained

step 'A failed reset takes the GPU out of service, until its driver is bound again'
# Work is held only until the line about the failure has been read.
expect_incident 2 hang failed '(hold )?shorten end give-up'
ended_with 143 "$failer"
gpu_is 2 given-up
unbind_simgpu 2
bind_simgpu 2
wait_for 30 gpu_is 2 ok

step 'A wedged GPU is rebound, unless it drives a display'
expect_incident 3 hang recovered '(hold )?shorten end rebind'
ended_with 143 "$wedger"
wait_for 30 simgpu-client "$(simgpu_node 3)"
wait_for 30 gpu_is 3 ok
wait_for 60 has_entry 0 GPUNICE_STEP=give-up | grep 'does not allow'
expect_failure simgpu-client "$(simgpu_node 0)"

step 'A GPU that vanishes is lost'
expect_incident 4 lost failed end ".GPUNICE_HOLDERS == \"low (pid $orphan)\""
ended_with 143 "$orphan"

step 'Recovery=hold spares a program, and one with no rule is never touched'
expect_incident 5 hang recovered 'hold shorten'
expect_job "$spared" '.settings.TimeSlice | .value == "4ms" and (.origin | test("watchdog"))'
expect_job "$unruled" '.settings == {}'
kill "$spared" "$unruled"

step 'A storm is one incident, after which low-priority work waits for gpunice resume'
start_client low 6 20 none go-on
waiter=$pid
# shellcheck disable=SC2016 # the inner shell expands it
bash -c 'for _ in {1..6}; do simgpu-client --fault hang "$0" & done; wait' "$(simgpu_node 6)"
wait_for 60 has_entry 6 GPUNICE_EVENT=incident-closed GPUNICE_RESETS=6
expect_equal "$(entries 6 GPUNICE_EVENT=incident | jq length)" 1
has_entry 6 GPUNICE_STEP=give-up MESSAGE_ID=c94a17e05d3b4f86b2e79a6c08d1f535
simgpu-client "$(simgpu_node 6)"

step 'Unbinding an idle GPU is no incident'
unbind_simgpu 5
wait_for 30 has_entry 5 GPUNICE_EVENT=gpu-removed

step 'Dumps are for root, and few'
expect_equal "$(stat --format '%a %U' /var/lib/gpunice/dumps/* | xargs)" '600 root 600 root 600 root'
grep '^simgpu dump' "$(entries 6 GPUNICE_EVENT=incident-closed | jq -r '.[0].GPUNICE_DUMP')"

step 'A restart repeats nothing, misses nothing and forgets nothing'
kill_service
expect_failure simgpu-client --fault hang "$(simgpu_node 7)"
old=$(journalctl --quiet --dmesg --output cat | sed -n 's/^simgpu simgpu.7: Process.* pid //p' | tail -n 1)
# Its pid goes to a healthy program with a rule and a long kernel.
node=$(simgpu_node 7)
run_heir() {
	wait_for 120 systemctl --quiet is-active gpunice
	exec low "$node" 6000
}
(echo $((old - 1)) >/proc/sys/kernel/ns_last_pid && { run_heir 9<>"$node" & echo $! >heir; })
expect_equal "$(<heir)" "$old"
start_service
expect_incident 7 hang recovered hold ".GPUNICE_PID == \"$old\" and .GPUNICE_HOLDERS == null"
expect_incident 1 hang recovered 'hold shorten end'
expect_job "$waiter" '.held'
wait_for 30 stands_still gpu_time_ns "$waiter"
kill "$old"

step 'Resuming a GPU is for administrators'
refused administrator as_user alice gpunice resume --device simgpu.6
refused 'none of the' gpunice resume --device 99
gpunice resume --device simgpu.6
advances gpu_time_ns "$waiter"

step 'gpunice incidents lists each once'
gpunice incidents --json --since "@$CASE_START" >listed.json
expect_equal "$(jq -r 'map(.kind + ":" + .outcome) | sort | join(" ")' listed.json)" \
	'hang:failed hang:failed hang:recovered hang:recovered hang:recovered hang:recovered hang:recovered lost:failed'
