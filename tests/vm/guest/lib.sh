# shellcheck shell=bash
# What test cases share. A case runs as root, in an empty directory, and starts with:
#	. /bed/guest/lib.sh
#	begin_case

TEST_USERS=(alice bob)
DISPLAY_CARD=/dev/dri/by-path/pci-0000:00:10.0-card
WESTON_VT=7
CONSOLE_VT=3

# From here on, any failed command fails the case and is named in its log.
begin_case() {
	set -eEuo pipefail
	CASE_START=$EPOCHSECONDS
	trap 'echo "${BASH_SOURCE[0]##*/}:$LINENO: status $? from: $BASH_COMMAND" >&2' ERR
}

# step TEXT: marks a place in the case's log.
step() {
	echo "[$SECONDS s] $*"
}

fail() {
	echo "$*" >&2
	exit 1
}

# expect_equal ACTUAL EXPECTED
expect_equal() {
	[[ $1 == "$2" ]] || fail "line ${BASH_LINENO[0]}: got \"$1\", expected \"$2\""
}

# expect_failure COMMAND...: needed because set -e ignores "! COMMAND".
expect_failure() {
	if "$@"; then
		fail "line ${BASH_LINENO[0]}: this should have failed: $*"
	fi
}

# wait_for SECONDS COMMAND...: repeats the command until it succeeds.
wait_for() {
	local deadline_us=$((${EPOCHREALTIME/./} + $1 * 1000000))

	until "${@:2}"; do
		((${EPOCHREALTIME/./} < deadline_us)) || fail "line ${BASH_LINENO[0]}: not within $1 s: ${*:2}"
		sleep 0.1
	done
}

# kernel_said PATTERN: true if the kernel itself, not a writer to /dev/kmsg, has logged a match in this case.
kernel_said() {
	journalctl --quiet --since "@$CASE_START" --grep "$1" _TRANSPORT=kernel SYSLOG_FACILITY=0 >/dev/null
}

# in_session USER COMMAND...: runs the command in a new logind session.
in_session() {
	systemd-run --quiet --wait --pipe --collect --uid "$1" --property PAMName=login \
		--working-directory "/home/$1" -- "${@:2}" </dev/null
}

# Waits until PAM has put a unit's process in a session, and prints its pid. Type=exec would be simpler, but
# together with PAMName= it never finishes starting in systemd 252.
session_leader_of() {
	local pid

	pid=$(systemctl show --value --property MainPID "$1")
	wait_for 60 grep -qs '/session-.*\.scope$' "/proc/$pid/cgroup"
	echo "$pid"
}

# start_in_session USER COMMAND...: as in_session, but in the background; prints the pid.
start_in_session() {
	local unit=session-command-$SRANDOM

	systemd-run --quiet --collect --unit "$unit" --uid "$1" --property PAMName=login \
		--working-directory "/home/$1" -- "${@:2}" && session_leader_of "$unit"
}

# as_user USER COMMAND...: outside any session, but able to reach the user's manager if one runs.
as_user() {
	setpriv --reuid "$1" --regid "$1" --init-groups --reset-env \
		env "XDG_RUNTIME_DIR=/run/user/$(id -u "$1")" "${@:2}"
}

# over_ssh USER SHELL_COMMAND
over_ssh() {
	systemctl start ssh.service &&
		ssh -n -i /etc/ssh/test_key -o BatchMode=yes -o StrictHostKeyChecking=accept-new \
			-o LogLevel=ERROR -o KexAlgorithms=curve25519-sha256 "$1@localhost" "$2"
}

# on_console USER SHELL_COMMAND: by way of agetty, login and the user's profile, on a virtual terminal.
on_console() {
	local home=/home/$1

	rm -f "$home"/console.{out,status}
	printf '. ~/.profile\n(%s) >~/console.out 2>&1\necho $? >~/console.status\nexit\n' "$2" \
		>"$home/.bash_profile"
	systemd-run --quiet --wait --collect --property "TTYPath=/dev/tty$CONSOLE_VT" \
		--property StandardInput=tty --property StandardOutput=tty \
		agetty --autologin "$1" --noclear - linux
	rm "$home/.bash_profile"
	cat "$home/console.out" && return "$(<"$home/console.status")"
}

switch_to_vt() {
	busctl call org.freedesktop.login1 /org/freedesktop/login1/seat/seat0 org.freedesktop.login1.Seat \
		SwitchTo u "$1"
}

weston_serves() {
	[[ -e /proc/$WESTON_PID ]] || fail "Weston has ended: $(journalctl --identifier weston --lines 10)"
	[[ -S $1 ]]
}

# start_weston USER session|user-unit [WRAPPER...]: starts the compositor on virtio-gpu, waits until it serves,
# and sets WESTON_PID. It runs in the session's scope, as sway does, or in a user unit, as GNOME's does.
start_weston() {
	local user=$1 runtime session leader
	local seat=(--quiet --collect --unit graphical-login --uid "$user"
		--property PAMName=login --property "TTYPath=/dev/tty$WESTON_VT" --property StandardInput=tty
		--property StandardOutput=journal --setenv XDG_SESSION_TYPE=wayland)

	wait_for 60 test -e "$DISPLAY_CARD"
	# The kiosk shell starts no clients of its own, which saves seconds under emulation.
	local weston=(weston --backend=drm-backend.so --use-pixman --continue-without-input --idle-time=0
		--shell=kiosk-shell.so --socket=wayland-test "--drm-device=$(basename "$(realpath "$DISPLAY_CARD")")")
	weston=("${@:3}" "${weston[@]}")
	runtime=/run/user/$(id -u "$user")
	rm -f "$runtime/wayland-test"
	switch_to_vt "$WESTON_VT"

	case $2 in
	session)
		systemd-run "${seat[@]}" -- "${weston[@]}"
		WESTON_PID=$(session_leader_of graphical-login)
		;;
	user-unit)
		systemd-run "${seat[@]}" -- sleep infinity
		leader=$(session_leader_of graphical-login)
		session=$(sed -n 's/.*session-\(.*\)\.scope$/\1/p' "/proc/$leader/cgroup")
		systemctl start "user@$(id -u "$user").service"
		as_user "$user" systemd-run --user --quiet --collect --unit weston --service-type exec \
			--setenv "XDG_SESSION_ID=$session" -- "${weston[@]}"
		WESTON_PID=$(as_user "$user" systemctl --user show --value --property MainPID weston)
		;;
	*) fail "start_weston: \"$2\" is neither session nor user-unit" ;;
	esac
	wait_for 60 weston_serves "$runtime/wayland-test"
}

stop_weston() {
	kill "$WESTON_PID"
	wait_for 20 test ! -e "/proc/$WESTON_PID"
	systemctl stop graphical-login.service 2>/dev/null || :
}

# load_simgpu [PARAMETER=VALUE...]: sets SIMGPU to the first device's render node. See docs/testing.md.
load_simgpu() {
	SIMGPU_DRIVER=simgpu
	if [[ $* =~ name=([^ ]+) ]]; then
		SIMGPU_DRIVER=${BASH_REMATCH[1]}
	fi
	SIMGPU_SLOT=$SIMGPU_DRIVER
	if [[ $* =~ slot=([^ ]+) ]]; then
		SIMGPU_SLOT=${BASH_REMATCH[1]}
	fi
	SIMGPU=$(simgpu_node 0)
	modprobe gpu-sched
	insmod /bed/simgpu.ko "$@"
	wait_for 30 test -e "$SIMGPU"
}

# simgpu_node N
simgpu_node() {
	echo "/dev/dri/by-path/platform-$SIMGPU_SLOT.$1-render"
}

# These two take a device's number, 0 by default.
# shellcheck disable=SC2120
unbind_simgpu() {
	echo "$SIMGPU_SLOT.${1:-0}" >"/sys/bus/platform/drivers/$SIMGPU_DRIVER/unbind"
	udevadm settle
}

# shellcheck disable=SC2120
bind_simgpu() {
	echo "$SIMGPU_SLOT.${1:-0}" >"/sys/bus/platform/drivers/$SIMGPU_DRIVER/bind"
	wait_for 30 test -e "$(simgpu_node "${1:-0}")"
}

# fdinfo_value PID KEY: prints the key's value, without unit, for each descriptor that has it.
fdinfo_value() {
	grep --no-filename --no-messages "^$2:" "/proc/$1"/fdinfo/* | awk '{ print $2 }'
}

nobody_is_logged_in() {
	! pgrep --uid "$(IFS=,; echo "${TEST_USERS[*]}")" >/dev/null
}

unload_simgpu() {
	local dump device

	# A waiting dump holds a reference on its device.
	for dump in /sys/class/devcoredump/devcd*/data; do
		[[ ! -e $dump ]] || echo 1 >"$dump"
	done
	# Only this frees a client that cannot be killed.
	for device in /sys/module/simgpu/drivers/*/*.[0-9]; do
		[[ ! -e $device ]] || echo "${device##*/}" >"${device%/*}/unbind"
	done
	[[ ! -d /sys/module/simgpu ]] || rmmod simgpu
}

# Runs between cases. A subshell, as a failed wait exits.
reset_guest() (
	for user in "${TEST_USERS[@]}"; do
		slice=/sys/fs/cgroup/user.slice/user-$(id -u "$user").slice
		if [[ -d $slice ]]; then
			echo 1 >"$slice/cgroup.kill"
			# Else logind takes the user's manager for running for 10 s more, and then stops the next case's.
			loginctl terminate-user "$user" 2>/dev/null || :
			systemctl stop "${slice##*/}"
		fi
	done
	wait_for 30 nobody_is_logged_in
	wait_for 10 unload_simgpu
	[[ -e $DISPLAY_CARD ]] || echo 0000:00:10.0 >/sys/bus/pci/drivers/virtio-pci/bind
	wait_for 30 test -e "$DISPLAY_CARD"
)
