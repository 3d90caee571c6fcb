#!/bin/bash
# gpunice top and the sensors of gpunice status, with the service and with a real driver's fdinfo.
# timeout: 400
# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh
begin_service_case <<'EOF'
[Rule cruncher]
Executable=cruncher
Share=40%
EOF
load_simgpu devices=1
copy_client cruncher
log_in alice

# The test driver has no sensors, so a stand-in with the same name supplies them.
export GPUNICE_SYSFS=/tmp/sensors
device=$GPUNICE_SYSFS/devices/simgpu.0 node=$(basename "$(realpath "$SIMGPU")")
rm -rf $GPUNICE_SYSFS /tmp/keys /tmp/screen
mkdir -p "$device/hwmon/hwmon0" "$GPUNICE_SYSFS/class/drm/$node"
ln -s "$device" "$GPUNICE_SYSFS/class/drm/$node/device"
ln -s amdgpu "$device/driver"
echo 38 >"$device/gpu_busy_percent"
echo 129500000 >"$device/hwmon/hwmon0/power1_average"
echo 250000000 >"$device/hwmon/hwmon0/power1_cap"

# start_top USER
start_top() {
	rm -f /tmp/keys
	mkfifo /tmp/keys
	as_user "$1" env TERM=vt100 script --quiet --return --command 'stty rows 30 cols 100; gpunice top' /dev/null \
		<>/tmp/keys >>/tmp/screen &
	top=$!
}

press() { printf %b "$1" 1<>/tmp/keys; }

# screen_has PATTERN [KEYS]: Control-L draws all anew. Movements of the cursor become spaces.
screen_has() {
	: >/tmp/screen
	press "${2:-}\f"
	sleep 1
	sed -E 's/\x1b\[[0-9;?]*[A-Za-z]/ /g' /tmp/screen | tr -c '[:print:]' ' ' | tr -s ' ' >screen
	grep -Eq -- "$1" screen
}

shows() { (wait_for 60 screen_has "$@") || fail "line ${BASH_LINENO[0]}: $(<screen)"; }

pid=$(spawn alice cruncher --seconds 600 "$SIMGPU")
expect_job "$pid" '.settings.Share.state == "coarse" and .counters.busy_ns > 0 and .counters.longest_slice_ns == null'

step 'status adds the sensors and the verdict'
gpunice status --json | jq --exit-status '.gpus[] | select(.name == "simgpu.0") | .verdict.state == "held" and
	.sensors.busy_percent == 38 and .sensors.power_watts == 129.5 and .sensors.temperature_celsius == null'
gpunice status | tee status
grep -x '  Busy 38%, power 130 of 250 W, memory load unknown, clock unknown' status
grep '^  Held by gpunice' status
gpunice status --prometheus >metrics
grep -x 'gpunice_service_up 1' metrics
grep -x "gpunice_job_share_ratio{pid=\"$pid\",name=\"cruncher\",user=\"alice\"} 0.4" metrics

step 'Another user sees the share reached, and may change nothing'
start_top bob
shows "$pid alice cruncher [0-9] - normal 40% [1-6][0-9]% "
shows 'Last incident: unknown, as only the group'
shows "cannot pause $pid" p
press q
wait $top

step "The owner's keys change the share, pause and resume"
start_top alice
shows "$pid alice cruncher"
press --
expect_job "$pid" '.settings.Share.value == "30%"'
press 's12,\177.5\r'
expect_job "$pid" '.settings.Share.value == "12.5%"'
press +p
expect_job "$pid" '.settings.Share.value == "15%" and .pause != null'
shows ' paused 0% '
press r
expect_job "$pid" '.pause == null'

step 'Without the service it goes on from fdinfo'
systemctl stop gpunice
shows "Busy >[0-9]+% .* $pid alice cruncher [0-9] - - - ([5-9][0-9]|100)% .*Service: not running"
kill "$pid"
start_service
in_session alice gpunice submit --array 1-2 --wait -- true
shows 'Queue: 2 done'
press q
wait $top

step 'The last incident shows'
expect_failure simgpu-client --fault hang "$SIMGPU"
start_top root
shows 'Last incident: .* hang .*recovered'
press q
wait $top
