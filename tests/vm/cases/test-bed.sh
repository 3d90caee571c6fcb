#!/bin/bash
# The bed itself: each kind of login, the compositor and OpenCL.
# timeout: 300
# shellcheck source=tests/vm/guest/lib.sh
. /bed/guest/lib.sh
begin_case

card_has_master() {
	awk '$4 == "y" { found = 1 } END { exit !found }' /sys/kernel/debug/dri/0000:00:10.0/clients
}

step 'A session outlasts the others, so that the user manager starts once'
pid=$(start_in_session alice sleep infinity)
grep '/user-1000.slice/session-.*\.scope$' "/proc/$pid/cgroup"
expect_equal "$(in_session alice id -un)" alice
expect_failure in_session alice false

step 'SSH and console logins are logind sessions'
# shellcheck disable=SC2016 # the user's shell expands this
describe='loginctl show-session "$XDG_SESSION_ID" --value -p Service'
expect_equal "$(over_ssh alice "$describe")" sshd
expect_equal "$(on_console alice "$describe -p TTY" | xargs)" "tty$CONSOLE_VT login"
expect_failure on_console alice false

step 'Weston takes the card in a session scope'
start_weston alice session
grep '/session-.*\.scope$' "/proc/$WESTON_PID/cgroup"
card_has_master
stop_weston

step 'Weston takes the card in a user unit'
start_weston alice user-unit
grep '/user@1000.service/.*weston.service$' "/proc/$WESTON_PID/cgroup"
card_has_master
stop_weston

step 'polkit refuses an ordinary user'
expect_failure in_session alice systemctl --no-ask-password start ssh.service
systemctl is-active polkit.service

step 'PoCL has a device'
clinfo --list | grep 'Device #0'
