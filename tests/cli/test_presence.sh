#!/bin/bash
# gpunice agent's reports, with stand-ins for the service, GNOME, KDE and logind. tests/desktops/ has real ones.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/desktop.sh
source "$(dirname "$0")/desktop.sh"
export GPUNICE_QUIET_MS=100
monitor=org.gnome.Mutter.IdleMonitor

start_mutter() {
	[[ -p $here/mutter.in ]] || mkfifo "$here/mutter.in"
	exec {keep}<>"$here/mutter.in"
	tell mutter 'answer|AddIdleWatch|u|7' 'answer|AddUserActiveWatch|u|8'
	start_peer mutter session "$monitor"
	mutter=$pid
	exec {keep}>&-
}

# fire WATCH [PEER]
fire() {
	tell "${2:-mutter}" \
		"emit|$(owner_of session org.gpunice.Agent1)|/org/gnome/Mutter/IdleMonitor/Core|$monitor|WatchFired|u|$1"
}

idle_ms() { awk '$2 == "idle" { us = $3 } END { print int(us / 1000) }' "$here/service"; }

test_gnome_and_the_service_come_and_go() {
	begin
	start_peer service system "$service_name"
	service=$pid
	start_agent
	reports unknown
	start_mutter
	reports active
	has "$here/mutter" '^AddIdleWatch 100$'

	start_peer other session org.example.Other
	fire 7 other
	settle session org.example.Other
	settle session org.gpunice.Agent1
	settle system "$service_name"
	same "$(last_report)" active

	fire 7
	reports idle
	eventually grep -q AddUserActiveWatch "$here/mutter"
	stop "$service"
	sleep 0.3
	start_peer service system "$service_name"
	reports idle
	(($(idle_ms) >= 400)) || fail "the new service was told of $(idle_ms) ms"
	fire 8
	reports active
	fire 7
	reports idle
	stop "$mutter"
	reports unknown
	stop_agent
}

test_an_inhibitor_counts_as_present() {
	begin
	start_peer service system "$service_name"
	start_peer logind system org.freedesktop.login1
	start_peer gnome session org.gnome.SessionManager
	start_peer kde session org.kde.Solid.PowerManagement
	kde=$pid
	start_mutter
	tell logind 'answer|Get|v|shutdown:sleep'
	start_agent
	reports active
	fire 7
	reports idle
	while read -r peer held released; do
		tell "$peer" "answer|$held"
		reports inhibited
		tell "$peer" "answer|$released"
		reports idle
	done <<-END
		logind Get|v|sleep:idle Get|v|
		gnome IsInhibited|b|1 IsInhibited|b|0
		kde HasInhibition|b|1 HasInhibition|b|0
	END
	has "$here/logind" '^Get org.freedesktop.login1.Manager BlockInhibited$'
	has "$here/gnome" '^IsInhibited 8$'
	has "$here/kde" '^HasInhibition 4$'

	kill -STOP "$kde"
	reports inhibited
	kill -CONT "$kde"
	stop_agent
}

test_a_display_that_cannot_be_reached_is_unknown() {
	begin
	start_peer service system "$service_name"
	WAYLAND_DISPLAY=none start_agent
	reports unknown
	has "$err" 'cannot connect to the display'
	stop_agent
}

test_without_a_service_run_counts_the_user_as_present() {
	use_pocl
	expect 0 "$gpunice" run --priority idle --share-when-away 80 --share-on-battery 9 --temperature-max 70 \
		--power-max 90 --report -- "$load" launch 1 1 3 1
	has "$err" 'Priority=idle holds the job to 5%'
	has "$err" '5% asked'
	for setting in ShareWhenAway=80% ShareOnBattery=9% TemperatureMax=70C PowerMax=90W; do
		has "$err" "$setting is not enforced: it needs the service"
	done
}

test_only_the_agent_links_the_desktops_libraries() {
	readelf -d "$build/gpunice-agent" >"$out"
	has "$out" 'libwayland-client'
	readelf -d "$gpunice" "$build/gpuniced" >"$out"
	lacks "$out" 'libwayland|libxcb'
}

run_tests
