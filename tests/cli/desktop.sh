# shellcheck shell=bash disable=SC2034
# Private buses and stand-ins around gpunice agent. What a test starts ends with it.

# shellcheck source=tests/cli/harness.sh
source "$(dirname "${BASH_SOURCE[0]}")/harness.sh"
unset DISPLAY WAYLAND_DISPLAY WAYLAND_SOCKET XDG_SESSION_TYPE
service_name=org.gpunice.Manager1

# start COMMAND...: in the background, with its pid in $pid.
start() {
	"$@" <&0 &
	pid=$!
	started=("$pid" "${started[@]}")
}

stop() {
	kill "$@" 2>/dev/null || :
	wait "$@" 2>/dev/null || :
}

# Unlike the session's usual configuration, this starts no program of the machine's on demand.
start_bus() {
	cat >"$here/$1.conf" <<-END
		<busconfig><listen>unix:path=$here/$1</listen><policy context="default">
		<allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/></policy></busconfig>
	END
	start dbus-daemon --nofork --config-file "$here/$1.conf" 2>/dev/null
	eventually test -S "$here/$1"
}

begin() {
	started=()
	trap 'stop "${started[@]}"' EXIT
	here=$(mktemp -dp "$scratch")
	export DBUS_SYSTEM_BUS_ADDRESS=unix:path=$here/system DBUS_SESSION_BUS_ADDRESS=unix:path=$here/session
	export XDG_RUNTIME_DIR=$here
	start_bus system
	start_bus session
}

# owner_of system|session NAME
owner_of() {
	dbus-send "--$1" --print-reply=literal --dest=org.freedesktop.DBus / org.freedesktop.DBus.GetNameOwner \
		"string:$2" | tr -d ' '
}
is_owned() { owner_of "$@" &>/dev/null; }

# settle system|session NAME: returns when that program has dealt with all that it was sent.
settle() { dbus-send "--$1" --print-reply --dest="$2" / org.freedesktop.DBus.Peer.Ping >/dev/null; }

# start_peer LABEL system|session [NAME]...: a bus-peer that "tell LABEL" talks to and that logs to $here/LABEL.
start_peer() {
	[[ -p $here/$1.in ]] || mkfifo "$here/$1.in"
	start "$model/bus-peer" "${@:2}" <>"$here/$1.in" >"$here/$1"
	(($# < 3)) || eventually is_owned "$2" "${!#}"
}

tell() { printf '%s\n' "${@:2}" >"$here/$1.in"; }

# It takes its name once it listens.
start_agent() {
	start "$gpunice" agent 2>"$err"
	agent=$pid
	eventually is_owned session org.gpunice.Agent1
}

# The exit status also tells of what the sanitizers found.
stop_agent() {
	kill "$agent"
	wait "$agent" || fail "the agent's exit status is $?"
}

last_report() { awk '$1 == "ReportPresence" { state = $2 } END { print state }' "$here/service"; }
last_report_is() { [[ $(last_report) == "$1" ]]; }
reports() { eventually last_report_is "$1"; }
