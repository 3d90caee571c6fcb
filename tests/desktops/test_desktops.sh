#!/bin/bash
# gpunice agent on real display servers with no screen, and with a real video player.
# shellcheck disable=SC2317
set -uo pipefail

# sway does not run as root, and the build directory may be closed to other users.
if ((EUID == 0)); then
	copy=$(mktemp -d)
	trap 'rm -rf "$copy"' EXIT
	(cd "$1" && cp --parents gpunice gpunice-agent tests/model/bus-peer "$copy")
	cp -r "$(dirname "$0")/.." "$copy/scripts"
	chown -R nobody "$copy"
	setpriv --reuid nobody --regid nogroup --clear-groups env -C "$copy" scripts/desktops/"${0##*/}" .
	exit
fi

# shellcheck source=tests/cli/desktop.sh
source "$(dirname "$0")/../cli/desktop.sh"
export GPUNICE_QUIET_MS=500 HOME=$scratch LIBGL_ALWAYS_SOFTWARE=1
unset XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME

count_of() { grep -c "^ReportPresence $1" "$here/service" || :; }
has_more() { (($(count_of "$1") > $2)); }

# comes_and_goes INPUT_COMMAND...
comes_and_goes() {
	server=$pid
	start_peer service system "$service_name"
	start_agent
	for _ in 1 2; do
		reports idle
		before=$(count_of active)
		"$@"
		eventually has_more active "$before"
	done
	reports idle
}

# Nobody touches anything, as when a playlist goes on.
video_counts_as_present() {
	start mpv --no-config --really-quiet --no-audio --vo="$1" av://lavfi:testsrc=size=64x64:rate=5
	eventually last_report_is_present
	sleep 3
	last_report_is_present || fail "it says $(last_report) while the video plays"
	stop "$pid"
	reports idle
}
last_report_is_present() { [[ $(last_report) =~ active|inhibited ]]; }

ends_with_its_display() {
	stop "$server"
	wait "$agent" && fail 'its exit status is 0'
	has "$err" 'the display is gone'
}

start_xvfb() {
	start Xvfb -displayfd 1 -nolisten tcp -noreset >"$here/display" 2>"$out"
	eventually test -s "$here/display"
	DISPLAY=:$(<"$here/display")
	export DISPLAY
}

test_bare_x11() {
	begin
	start_xvfb
	comes_and_goes xdotool key shift
	video_counts_as_present x11
	ends_with_its_display
}

test_an_agent_with_a_display_replaces_one_without() {
	begin
	start_peer service system "$service_name"
	start_agent
	reports unknown
	blind=$agent
	start_xvfb
	start_agent
	wait "$blind"
	reports idle
	refuses 0 'already running' "$gpunice" agent
}

test_sway() {
	begin
	echo 'xwayland disable' >"$here/config"
	WLR_BACKENDS=headless WLR_RENDERER=pixman start sway --config "$here/config" &>"$out"
	export WAYLAND_DISPLAY=wayland-1
	eventually test -S "$here/$WAYLAND_DISPLAY"
	comes_and_goes wtype -s 200 -k Shift_L
	video_counts_as_present wlshm
	ends_with_its_display
}

wiggle() { DISPLAY=$outer xdotool mousemove 100 100 mousemove 120 120; }

# Nested in Xvfb, which gives it input. A copy, as the original has a capability that a container may lack.
test_kwin() {
	begin
	start_xvfb
	outer=$DISPLAY
	cp "$(command -v kwin_wayland)" "$here"
	KWIN_COMPOSE=Q start "$here/kwin_wayland" --x11-display "$outer" --socket kwin --no-lockscreen &>"$out"
	unset DISPLAY
	export WAYLAND_DISPLAY=kwin
	eventually is_owned session org.kde.KWin
	comes_and_goes wiggle
	video_counts_as_present wlshm
	ends_with_its_display
}

test_mutter() {
	begin
	start_xvfb
	outer=$DISPLAY
	start mutter --nested --no-x11 --wayland-display mutter &>"$out"
	unset DISPLAY
	export WAYLAND_DISPLAY=mutter
	eventually is_owned session org.gnome.Mutter.IdleMonitor
	eventually test -S "$here/$WAYLAND_DISPLAY"
	comes_and_goes wiggle
	ends_with_its_display
}

run_tests
