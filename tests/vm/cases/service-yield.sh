#!/bin/bash
# Jobs step back for the user, for other programs, on battery and from heat. GNOME and the sensors are stand-ins.
# timeout: 500
# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh
begin_service_case <<'EOF'
[Rule cruncher]
Executable=cruncher
Priority=idle
Demote=always
AwayAfter=2s
ShareOnBattery=30%

[Rule layered]
Executable=share-watcher
ShareWhenAway=70%
AwayAfter=2s

[Rule capped]
Executable=capped
Share=20%
EOF
load_simgpu name=i915
copy_client cruncher
copy_client capped
copy_client game
monitor=org.gnome.Mutter.IdleMonitor
device=/sys/devices/platform/i915.0

finish() {
	umount --quiet --recursive /sys/class/power_supply || :
	umount --quiet --recursive --lazy "$device" || :
	end_service_case
}
trap finish EXIT

# has_share PID VALUE CAUSE [PATTERN]
has_share() {
	expect_job "$1" ".share.value == \"$2\" and .share.cause == \"$3\" and (.share.why | test(\"${4:-}\"))"
}

# uses PID LOWEST HIGHEST: in percent of the GPU, by the driver's count.
uses() {
	local percent
	percent=$(gpu_percent "$1" 2)

	step "$percent% of the GPU"
	((percent >= $2 && percent <= $3))
}

layer_is() {
	[[ $(grep ' at .*%$' /tmp/spawned-bob | tail -n 1) == "$1" ]]
}

mutter_fires() {
	echo "emit||/org/gnome/Mutter/IdleMonitor/Core|$monitor|WatchFired|u|$1" >/run/mutter
}
user_leaves() { mutter_fires 7; }
user_returns() { mutter_fires 8; }

step 'With nobody at a desktop, an idle job runs at full speed'
log_in bob
pid=$(spawn bob cruncher --seconds 600 "$SIMGPU")
has_share "$pid" 100% away nobody
wait_for 30 has_priority "$pid" -1023

step 'A desktop without an agent counts as in use'
switch_to_vt "$WESTON_VT"
systemd-run --quiet --collect --unit graphical-login --uid alice --property PAMName=login \
	--property "TTYPath=/dev/tty$WESTON_VT" --property StandardInput=tty --setenv XDG_SESSION_TYPE=wayland sleep infinity
has_share "$pid" 5% present 'no gpunice agent'
expect_job "$pid" '.share.state == "coarse" and .scope != null'
wait_for 30 uses "$pid" 0 20
advances gpu_time_ns "$pid"

step 'The agent starts with the graphical session, and the job speeds up once its user is away'
systemctl start "user@$(id -u alice).service"
mkfifo --mode 666 /run/mutter
exec {mutter}<>/run/mutter
echo 'answer|AddIdleWatch|u|7' >&"$mutter"
as_user alice bus-peer session "$monitor" <&"$mutter" >mutter.log &
as_user alice systemd-run --user --quiet --property Wants=graphical-session.target sleep infinity
has_share "$pid" 5% present 'user is present'
layered=$(spawn bob share-watcher)
wait_for 30 layer_is 'sliced at 100%'
user_leaves
wait_for 30 layer_is 'sliced at 70%'
as_user bob gpunice set "$layered" --priority idle
has_share "$pid" 100% away 'user is away'
wait_for 30 uses "$pid" 50 100
user_returns
has_share "$pid" 5% present 'user is present'
wait_for 30 layer_is 'sliced at 5%'
expect_job "$layered" '.share.state == "enforced" and .scope == null'
kill "$layered"

step 'Only the user at the seat speaks for it'
user_leaves
has_share "$pid" 100% away
mkfifo --mode 666 /run/bob
exec {bob}<>/run/bob
as_user bob bus-peer system <&"$bob" >bob.log &
echo 'call|org.gpunice.Manager1|/org/gpunice/Manager1|org.gpunice.Manager1|ReportPresence|st|active|0' >&"$bob"
wait_for 30 grep -x 'ReportPresence: done' bob.log
job_is "$pid" '.share.cause == "away"'
echo 'call|org.gpunice.Manager1|/org/gpunice/Manager1|org.gpunice.Manager1|ReportPresence|st|asleep|0' >&"$bob"
wait_for 30 grep 'InvalidArgs' bob.log

step 'An inhibitor counts as present, and a restarted service is told again'
systemd-inhibit --what idle sleep 600 &
inhibitor=$!
has_share "$pid" 5% present 'keeps the screen on'
kill "$inhibitor"
systemctl restart gpunice.service
has_share "$pid" 100% away 'user is away'

step 'It steps back for a game, and not for another low job or a program that only has the GPU open'
spawn bob game --stay --length 1 "$SIMGPU" >/dev/null
low=$(spawn bob gpunice run --share-when-away 60 --share 10 --away-after 1s -- simgpu-client --seconds 600 "$SIMGPU")
wait_for 30 pgrep --parent "$low" >low.pid
has_share "$(<low.pid)" 60% away
advances gpu_time_ns "$(<low.pid)"
job_is "$pid" '.share.cause == "away"'
game=$(spawn bob game --seconds 600 "$SIMGPU")
has_share "$pid" 5% other-program "game .$game."
has_share "$(<low.pid)" 10% other-program
kill "$game" "$low"

step "ShareWhenAway= is no way round an administrator's Share="
capped=$(spawn bob capped --stay --length 1 "$SIMGPU")
expect_job "$capped" '.rules == "capped" and .share == null'
refused 'would loosen Share=20%' as_user bob gpunice set "$capped" --share 10 --share-when-away 100
has_share "$pid" 100% away

step 'On battery'
mkdir -p /run/supplies/{AC,BAT0}
echo Mains >/run/supplies/AC/type
echo 0 >/run/supplies/AC/online
echo Battery >/run/supplies/BAT0/type
echo Discharging >/run/supplies/BAT0/status
mount --bind /run/supplies /sys/class/power_supply
has_share "$pid" 30% battery
echo 1 >/run/supplies/AC/online

step 'A missing sensor is named, and a hot GPU gets less work until it is cool'
as_user bob gpunice set "$pid" --temperature-max 70 --power-max 100W
expect_job "$pid" '.share.cause == "away" and (.settings.TemperatureMax | .state == "unavailable" and (.reason | test("no temperature sensor")))'
mkdir -p /run/gpu/{hwmon/hwmon0,drm}
cp -P "$device"/{driver,subsystem,uevent} /run/gpu
mount --bind "$device/drm" /run/gpu/drm
echo 110000 >/run/gpu/hwmon/hwmon0/temp1_input
mount --rbind /run/gpu "$device"
expect_job "$pid" '.share.cause == "temperature" and (.share.why | test("at 110C")) and .settings.TemperatureMax.state == "coarse" and
	.settings.PowerMax.state == "unavailable" and (.share.value | rtrimstr("%") | tonumber) < 50'
wait_for 30 uses "$pid" 0 50
echo 1000 >/run/gpu/cool
mv /run/gpu/cool /run/gpu/hwmon/hwmon0/temp1_input
has_share "$pid" 100% away

step 'An agent that dies leaves the user present'
as_user alice systemctl --user stop gpunice-agent.service
has_share "$pid" 5% present 'no gpunice agent'
switch_to_vt 1
has_share "$pid" 100% away nobody
gpunice status | grep 'Share in effect: 100%, as nobody is logged in'
