#!/bin/bash
# Slices follow the display, under gpunice run alone: on sway, on an X server, and on made-up machines.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/desktop.sh
source "$(dirname "$0")/desktop.sh"
# shellcheck source=tests/cli/machines.sh
source "$(dirname "$0")/machines.sh"
export ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0
watcher=$build/tests/vm/programs/slice-watcher
panel=0000:00:02.0
discrete=0000:01:00.0

# start_job ADDRESS [FLAG]...: on the machine in $here/machine, whose files are then under $root.
start_job() {
	[[ -e $here/machine ]] || virtual mem null >"$here/machine"
	: >"$out"
	# shellcheck disable=SC2016
	start umockdev-run --device "$here/machine" -- sh -c 'echo "$$ $UMOCKDEV_DIR" >"$0" && exec "$@"' "$here/job" \
		"${tracer[@]}" "$gpunice" run --report --report-json "$here/report" "${@:2}" -- "$watcher" "$1" >"$out" 2>"$err"
	launcher=$pid
	eventually test -s "$out"
	read -r job root <"$here/job"
	started=("$job" "${started[@]}")
}
tracer=()

end_job() {
	kill "$(pgrep --parent "$(pgrep --parent "$job" --exact gpunice || echo "$job")")"
	wait "$launcher" || :
	started=("${started[@]:2}")
}

slice_is() { [[ $(tail -n 1 "$out") == "$1" ]]; }

no_helper_is_left() {
	local helper

	for helper in $(pgrep --exact --full 'gpunice-agent --write-modes'); do
		! grep -qzx "XDG_RUNTIME_DIR=$here" "/proc/$helper/environ" || return 1
	done
}

start_sway() {
	local as_user=()

	# It does not run as root.
	((EUID != 0)) || as_user=(setpriv --reuid nobody --regid nogroup --clear-groups)
	chmod a+x "$scratch"
	chmod a+rwx "$here"
	printf '%s\n' 'xwayland disable' 'swaybg_command -' >"$here/config"
	export SWAYSOCK=$here/sway
	WLR_BACKENDS=headless WLR_RENDERER=pixman start "${as_user[@]}" sway --config "$here/config" &>"$here/log"
	sway=$pid
	export WAYLAND_DISPLAY=wayland-1
	eventually test -S "$here/$WAYLAND_DISPLAY"
	eventually swaymsg --quiet --type get_version
}

sway_mode() { swaymsg --quiet -- output "HEADLESS-$1" mode --custom "320x200@$2Hz"; }

test_a_mode_change_on_wayland_reaches_a_running_job() {
	begin
	start_sway
	intel_laptop >"$here/machine"
	start_job $panel
	eventually slice_is 2000us
	sway_mode 1 143.98
	eventually slice_is 860us
	swaymsg --quiet create_output
	sway_mode 2 240
	eventually slice_is 520us
	sway_mode 2 30
	sway_mode 1 30
	eventually slice_is 4100us
	stop "$sway"
	eventually slice_is 2000us
	end_job
	has "$err" '^gpunice: time slice: 2ms on device 0, from an assumed refresh rate of 60 Hz$'
	lacks "$err" '^([^g]|g[^p])'
}

start_x_server() {
	start Xvfb -displayfd 1 -nolisten tcp -noreset -screen 0 640x480x24 >"$here/display" 2>"$here/log"
	eventually test -s "$here/display"
	DISPLAY=:$(<"$here/display")
	export DISPLAY
}

# A frame of a million pixels, so that megahertz are hertz.
x_mode() {
	xrandr --newmode "$1" "$1" 640 700 800 1000 480 500 600 1000
	xrandr --addmode screen "$1"
	xrandr --output screen --mode "$1"
}

test_a_mode_change_on_x11_reaches_a_job_on_a_card_that_hides_its_connectors() {
	begin
	start_x_server
	{
		pci $discrete 10de:2204 030000 nvidia 16/16 16.0/16.0
		printf '%s\n' "P: /devices/pci0000:00/$discrete/drm/card0" 'E: SUBSYSTEM=drm' "L: device=../../../$discrete" ''
	} >"$here/machine"
	start_job $discrete
	eventually slice_is 2000us
	x_mode 165
	eventually slice_is 750us
	end_job
	has "$err" "time slice: 750us on device 0, from the display's mode of 165 Hz$"
	same "$(jq -c '.devices[] | [.time_slice_ns, .time_slice_origin]' "$here/report")" \
		"[750000,\"the display's mode of 165 Hz\"]"
	eventually no_helper_is_left
}

test_an_opencl_gpu_follows_the_display_and_a_cpu_does_not() {
	begin
	use_pocl
	start_x_server
	x_mode 360
	OPENCL_LAYERS=$model/quirks.so QUIRKS=gpu expect 0 "$gpunice" run --report -- "$load" launch 0 1000 1 1
	has "$err" "time slice: 340us on device 0, from the display's mode of 360 Hz$"
	expect 0 "$gpunice" run --report -- "$load" launch 0 1000 1 1
	has "$err" 'time slice: 2ms on device 0, from an assumed refresh rate of 60 Hz$'
}

test_the_agent_tells_the_service_of_each_mode() {
	told() { [[ $(awk '$1 == "ReportRefreshRate" { hz = $2 } END { print hz }' "$here/service") == "$1" ]]; }
	begin
	start_peer service system "$service_name"
	service=$pid
	start_x_server
	start_agent
	x_mode 75
	eventually told 75
	stop "$service"
	start_peer service system "$service_name"
	eventually told 75
	stop_agent

	start_sway
	start_agent
	eventually told 60
	sway_mode 1 120
	eventually told 120
	stop_agent
}

# plug_in CONNECTOR: a monitor with 1920x1080 at 144 Hz.
plug_in() {
	{
		printf '\0\377\377\377\377\377\377\0'
		head -c 46 /dev/zero
		printf '\x5a\x87\x80\xa0\x70\x38\x4d\x40'
		head -c 66 /dev/zero
	} >"$1/edid"
	echo connected >"$1/status"
}

test_a_monitor_comes_and_goes_and_no_gpu_is_touched() {
	local connector

	begin
	hybrid_laptop 1002:73ff amdgpu >"$here/machine"
	# LeakSanitizer cannot work under a tracer.
	export ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0
	tracer=(strace --follow-forks --trace openat --output "$here/trace")
	start_job $discrete
	eventually slice_is 30000us
	connector=$root/sys/class/drm/card1-DP-1
	plug_in "$connector"
	eventually slice_is 860us
	echo disconnected >"$connector/status"
	eventually slice_is 30000us
	end_job
	has "$err" 'time slice: 30ms on device 0, from the lack of a display$'
	has "$here/trace" 'card1-DP-1/edid'
	lacks "$here/trace" '/dev/dri/'
	same "$(grep -oP "/$discrete/[^\"]*?\K[a-z_]+(?=\", O_(?!.*(O_DIRECTORY|O_PATH)))" "$here/trace" | sort -u | xargs)" \
		'boot_vga edid enabled status'
}

# gets SLICE ORIGIN ADDRESS [FLAG]...
gets() {
	start_job "${@:3}"
	eventually slice_is "$1"
	end_job
	has "$err" "time slice: .*, from $2$"
}

test_a_rate_or_a_length_can_be_stated() {
	begin
	gets 2000us 'an assumed refresh rate of 60 Hz' cpu
	gets 860us 'a stated refresh rate of 144 Hz' cpu --refresh-rate 144
	gets 30000us 'RefreshRate=off' cpu --refresh-rate off
	gets 7000us 'TimeSlice=' cpu --refresh-rate 144 --time-slice 7ms
	mkdir -p "$GPUNICE_CONFIG_DIRECTORY"
	printf '\xef\xbb\xbf[Rule remote]\r\nExecutable=slice-watcher\r\n  refreshrate = 119.88 hz \r\n' \
		>"$GPUNICE_CONFIG_DIRECTORY/gpunice.conf"
	gets 1000us 'a stated refresh rate of 120 Hz' cpu
	rm -r "$GPUNICE_CONFIG_DIRECTORY"
}

test_a_rate_that_makes_no_sense_is_refused_with_its_place() {
	local rate

	for rate in 0 -60 9 1001 fast 60% 60fps 1e2 16ms 59,94 infinity; do
		refuses 125 "refresh-rate '$rate' is not a refresh rate; use 10 to 1000" "$gpunice" run --refresh-rate="$rate" -- true
	done
	printf '[Rule x]\nExecutable=x\nRefreshRate=0\n' >"$scratch/rate.conf"
	expect 1 "$gpunice" check-config "$scratch/rate.conf"
	has "$err" "rate.conf:3: RefreshRate= '0' is not a refresh rate"
}

run_tests
