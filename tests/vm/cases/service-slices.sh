#!/bin/bash
# Under the service, slices follow the monitors, the programs that render, the session's mode and the user.
# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh
begin_service_case <<'EOF'
[Rule watcher]
Executable=slice-watcher
Priority=low
AwayAfter=2s
EOF
load_simgpu name=i915 devices=2 display=1
copy_client game

# has_slice NUMBER MICROSECONDS VALUE ORIGIN: on its page, and in the status.
has_slice() {
	wait_for 30 sh -c "tail -n 1 /tmp/slices-$1 | grep -qx $2us"
	expect_job "${pids[$1]}" ".settings.TimeSlice | .value == \"$3\" and (.origin | test(\"$4\"))"
}

# reports USER METHOD|SIGNATURE|ARGUMENT...
reports() { echo "call|org.gpunice.Manager1|/org/gpunice/Manager1|org.gpunice.Manager1|$2" >"/run/reports-$1"; }

log_in alice
log_in bob
pids=()
for gpu in 0 1; do
	pids[gpu]=$(spawn bob sh -c "exec slice-watcher i915.$gpu >/tmp/slices-$gpu 9<>$(simgpu_node "$gpu")")
done

step 'Only the first GPU has a monitor, and nobody sits at it'
has_slice 0 30000 30ms away
has_slice 1 30000 30ms 'lack of a display'
gpunice status | grep 'TimeSlice=30ms from the lack of a display'

step 'The user at the seat tells the mode, and nobody else'
switch_to_vt "$WESTON_VT"
systemd-run --quiet --collect --unit graphical-login --uid alice --property PAMName=login \
	--property "TTYPath=/dev/tty$WESTON_VT" --property StandardInput=tty --setenv XDG_SESSION_TYPE=wayland sleep infinity
expect_job "${pids[0]}" '.settings.TimeSlice.origin | test("fastest mode of [0-9]+ Hz")'
for user in alice bob; do
	mkfifo --mode 666 "/run/reports-$user"
	as_user "$user" bus-peer system <>"/run/reports-$user" >"$user.log" &
done
reports bob 'ReportRefreshRate|u|500'
wait_for 30 grep -x 'ReportRefreshRate: done' bob.log
reports alice 'ReportRefreshRate|u|144'
has_slice 0 860 860us "display's mode of 144 Hz"
reports alice 'ReportRefreshRate|u|120'
has_slice 0 1000 1ms "display's mode of 120 Hz"

step 'The second GPU follows the display while another program has it open'
game=$(spawn alice game --stay --length 1 "$(simgpu_node 1)")
has_slice 1 1000 1ms 120
kill "$game"
has_slice 1 30000 30ms 'lack of a display'

step 'Slices are long while the user is away, unless a game goes on'
reports alice 'ReportPresence|st|idle|0'
has_slice 0 30000 30ms away
game=$(spawn alice game --seconds 600 "$SIMGPU")
has_slice 0 1000 1ms 120
kill "$game"
has_slice 0 30000 30ms away
reports alice 'ReportPresence|st|active|0'
has_slice 0 1000 1ms 120

step 'A rate can be stated for a running job'
as_user bob gpunice set "${pids[1]}" --refresh-rate 240
has_slice 1 520 520us 'stated refresh rate of 240 Hz'

step 'Without the service, gpunice run takes over, and knows of programs that render too'
reports alice 'ReportPresence|st|idle|0'
supervisor=$(spawn alice sh -c "exec gpunice run -- slice-watcher i915.0 >/tmp/slices-2")
pids[2]=$(wait_for 30 pgrep --parent "$supervisor")
has_slice 2 30000 30ms away
systemctl stop gpunice
wait_for 30 sh -c 'tail -n 1 /tmp/slices-2 | grep -vx 30000us'
wait_for 30 sh -c 'tail -n 1 /tmp/slices-0 | grep -x 0us'
pids[3]=$(spawn alice sh -c "exec gpunice run -- slice-watcher i915.1 >/tmp/slices-3")
wait_for 30 sh -c 'tail -n 1 /tmp/slices-3 | grep -x 30000us'
game=$(spawn alice game --stay --length 1 "$(simgpu_node 1)")
wait_for 30 sh -c 'tail -n 1 /tmp/slices-3 | grep -vx 30000us'
kill "$game" "${pids[@]}"
