#!/bin/bash
# A queued job's processes, and what goes on around them: a logout, a jump of the clock, a restart of the bus.
# timeout: 400
# shellcheck disable=SC2016 # the jobs' shells expand these
# shellcheck source=tests/vm/guest/queue.sh
. /bed/guest/queue.sh
begin_queue_case </dev/null
open_session alice
mkfifo --mode 666 gate

step 'On cancel every process has time to save its work, behind a wrapper or in a session of its own'
cat >save <<'END'
trap 'sleep 2; echo >"$1.saved"; exit' TERM
echo >"$1.up"
sleep 600 &
wait
END
id=$(by alice gpunice submit -- sh -c 'setsid sh save apart & sh save wrapped; echo never')
wait_for 60 test -e apart.up -a -e wrapped.up
by alice gpunice cancel "$id"
[[ -e apart.saved && -e wrapped.saved ]]

step 'A job lasts as long as any of its processes, and keeps its shared memory through a logout'
id=$(by alice gpunice submit -- sh -c \
	'echo kept >/dev/shm/of-job; ipcmk -S 1; (read _ <gate; ipcs -s | grep -c alice; cat /dev/shm/of-job) &')
wait_for 60 test -e /dev/shm/of-job
loginctl terminate-user alice
wait_for 60 eval '! loginctl show-user alice &>/dev/null'
queued_is "$id" '.state == "running"'

step 'A wait outlasts the bus, and a job keeps its length when the clock is set'
# The cases' runner needs the real bus, so the waiter gets a proxy that comes and goes.
start_proxy() {
	systemd-socket-activate --listen "$PWD/bus" /lib/systemd/systemd-socket-proxyd /run/dbus/system_bus_socket &
	proxy=$!
	wait_for 60 test -S bus
}
proxy_is_used() {
	busctl list --unique --no-legend | grep -w "$proxy" >/dev/null
}
start_proxy
DBUS_SYSTEM_BUS_ADDRESS=unix:path=$PWD/bus gpunice wait "$id" &
waiter=$!
# Past its first question, which checks the id.
wait_for 60 eval 'busctl call org.freedesktop.DBus /org/freedesktop/DBus org.freedesktop.DBus.Debug.Stats GetAllMatchRules |
	grep -c Finished >/dev/null'
kill "$proxy"
rm bus
sleep 1
start_proxy
wait_for 60 proxy_is_used
# Backwards, so that later cases find nothing from the future in the journal.
date --set '-3 days'
echo >gate
wait "$waiter" || waited=$?
queued_is "$id" '.submitted <= .started and .started < .ended and .ended <= now and .ended - .submitted < 400' || timed=$?
date --set '+3 days'
expect_equal "${waited:-0} ${timed:-0}" '0 0'
expect_equal "$(gpunice log "$id" | tail -n 2 | xargs)" '1 kept'
rm /dev/shm/of-job
ipcrm --all=sem
