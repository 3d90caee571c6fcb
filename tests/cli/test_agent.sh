#!/bin/bash
# gpunice agent's notifications, between stand-ins for the service and for the desktop.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/desktop.sh
source "$(dirname "$0")/desktop.sh"

start_server() {
	start "$build/tests/vm/programs/notification-server" "$@" >"$out"
	server=$pid
	eventually is_owned session org.freedesktop.Notifications
}

start_service() {
	start_peer service system "$service_name"
	service=$pid
}

# signal DESTINATION 'ID|SUMMARY|BODY'
signal() { echo "emit|$1|/org/gpunice/Manager1|$service_name|Notice|sss|$2"; }
notice() { tell service "$(signal '' "$1")"; }
shows() { eventually grep -Fxq -- "$1" "$out"; }

test_a_notice_replaces_the_earlier_one_with_its_id() {
	begin
	start_server
	start_service
	start_agent
	notice 'a|The GPU hangs|<b>x</b> & é'
	shows '1|0|The GPU hangs|<b>x</b> & é'
	notice 'b|Another|text'
	shows '2|0|Another|text'
	notice 'a|The GPU is back|text'
	shows '1|1|The GPU is back|text'
	refuses 0 'already running' "$gpunice" agent
	stop_agent
}

test_the_service_and_the_server_come_and_go() {
	begin
	start_agent
	start_service
	notice 'a|Early|text'
	eventually grep -q 'cannot show a notification' "$err"
	start_server
	shows '1|0|Early|text'
	stop "$service" "$server"
	start_server --markup
	start_service
	notice 'a|Later|<a href="x">y</a> &amp;'
	shows '1|0|Later|&lt;a href="x"&gt;y&lt;/a&gt; &amp;amp;'

	kill -STOP "$server"
	notice 'b|Lost with its server|text'
	kill -KILL "$server"
	stop "$server"
	start_server
	shows '1|0|Lost with its server|text'
	stop_agent
}

test_only_the_owner_of_the_name_is_heard() {
	begin
	start_server
	start_service
	start_agent
	start_peer other system org.example.Other
	other=$(owner_of system org.example.Other)
	for name in $(dbus-send --system --print-reply --dest=org.freedesktop.DBus / org.freedesktop.DBus.ListNames |
		grep -o ':1\.[0-9]*'); do
		tell other "emit|$name|/org/freedesktop/DBus|org.freedesktop.DBus|NameOwnerChanged|sss|$service_name||$other" \
			"$(signal "$name" 'f|Forged|text')"
	done
	tell other "$(signal '' 'f|Forged|text')"
	settle system org.example.Other
	notice 'a|Real|text'
	shows '1|0|Real|text'
	stop_agent
}

test_a_storm_takes_five_notifications() {
	begin
	start_server
	start_service
	start_agent
	kill -STOP "$server"
	for i in {1..300}; do signal '' "$i|Reset $i|text"; done >"$here/service.in"
	settle system "$service_name"
	kill -CONT "$server"
	shows 'And 295 more; see gpunice incidents.'
	same "$(grep -c '^[0-9]*|0|' "$out")" 5
	stop_agent
}

test_it_says_what_it_lacks() {
	refuses 1 'cannot join the session bus' env DBUS_SESSION_BUS_ADDRESS="unix:path=$scratch/none" "$gpunice" agent
	refuses 2 'takes no argument' "$gpunice" agent now
}

run_tests
