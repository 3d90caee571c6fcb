#!/bin/bash
# Who may do what, and who counts as the compositor.
# timeout: 400
# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh
begin_service_case <<'EOF'
[Rule cruncher]
Executable=cruncher
Priority=low
Demote=always
Share=50%
EOF
load_simgpu name=i915
copy_client cruncher
log_in alice

is_master() {
	awk -v pid="$1" '$2 == pid && $4 == "y" { found = 1 } END { exit !found }' \
		/sys/kernel/debug/dri/0000:00:10.0/clients
}

# Weston draws on virtio-gpu, which has no priorities. A file on the test driver shows what it is given.
with_simgpu=(sh -c "exec \"\$\$@\" 9<>$SIMGPU" -)

step 'A user lowers their own program, and neither raises it nor touches that of another'
pid=$(spawn alice cruncher --stay "$SIMGPU")
plain=$(spawn alice simgpu-client --stay "$SIMGPU")
wait_for 30 has_priority "$pid" -1023
expect_job "$plain" '.settings == {}'
as_user alice gpunice set "$plain" --priority low
expect_job "$plain" '.warnings[0] | test("keeps its normal priority")'
has_priority "$plain" 0
as_user alice gpunice set "$plain" --demote always
wait_for 30 has_priority "$plain" -1023
as_user alice gpunice set "$plain" --priority normal
wait_for 30 has_priority "$plain" 0
refused 'for the administrator' as_user alice gpunice set "$plain" --priority high
refused 'for the administrator' as_user alice gpunice run --priority high true
refused "would loosen Priority=low, which is set in $RULES:3" as_user alice gpunice set "$pid" --priority normal
refused 'would loosen Demote=always' as_user alice gpunice set "$pid" --demote sliced
refused "another user's program" as_user bob gpunice set "$pid" --share 1
refused "another user's program" as_user bob gpunice pause "$pid"
refused 'none of your GPU clients' as_user bob gpunice pause cruncher
refused 'is no GPU client' as_user alice gpunice pause 1
refused 'denied' as_user alice busctl call org.gpunice.Manager1 /org/gpunice/Manager1 org.gpunice.Manager1 Reload
has_priority "$plain" 0
has_priority "$pid" -1023
expect_job "$pid" '.pause == null and .settings.Share.value == "50%"'
as_user bob gpunice status --json | expect_failure grep /usr/local/bin

step "What an administrator sets is not the owner's to undo, and polkit can make one"
gpunice pause "$pid"
refused 'an administrator has paused it' as_user alice gpunice resume "$pid"
gpunice set "$plain" --priority high
wait_for 30 has_priority "$plain" 1023
cat >/etc/polkit-1/rules.d/test.rules <<'EOF'
polkit.addRule(function(action, subject) {
	if (action.id == "org.gpunice.manage-others" && subject.user == "bob")
		return polkit.Result.YES;
});
EOF
wait_for 30 as_user bob gpunice resume "$pid"
rm /etc/polkit-1/rules.d/test.rules
expect_failure is_frozen "$pid"
kill "$pid" "$plain"

step "A decoy with a compositor's name gets nothing, though it is the master of the display's card"
mkdir -p /tmp/decoy
cp /bin/sleep /tmp/decoy/weston
decoy=$(spawn alice sh -c "exec /tmp/decoy/weston 600 8<>$DISPLAY_CARD 9<>$SIMGPU")
wait_for 30 is_master "$decoy"
expect_job "$decoy" '.gpus | length == 2'
wait_for 30 stands_still fdinfo_value "$decoy" simgpu-priority
expect_job "$decoy" '.compositor == false and .settings == {}'
has_priority "$decoy" 0
kill "$decoy"

step 'A number cruncher of root that becomes master keeps its rule'
cruncher --stay "$SIMGPU" 8<>"$DISPLAY_CARD" &
wait_for 30 has_priority $! -1023
wait_for 30 stands_still fdinfo_value $! simgpu-priority
expect_job $! '.compositor == false and .settings.Share.value == "50%"'
kill $!
wait $! || :

step 'A compositor in a user unit is found and raised, and a decoy beside it is not'
start_weston alice user-unit "${with_simgpu[@]}"
decoy=$(spawn alice sh -c "exec /tmp/decoy/weston 600 8<>$DISPLAY_CARD 9<>$SIMGPU")
wait_for 30 has_priority "$WESTON_PID" 1023
grep '/user@1000.service/.*weston.service$' "/proc/$WESTON_PID/cgroup"
expect_job "$WESTON_PID" '.compositor and .settings.Priority.reason == "not supported by this driver"'
expect_job "$decoy" '.compositor == false and .settings == {}'
has_priority "$decoy" 0
refused 'is a compositor' gpunice pause "$WESTON_PID"
kill "$decoy"

step 'It is raised only while it has the display'
switch_to_vt 1
wait_for 30 has_priority "$WESTON_PID" 0
switch_to_vt "$WESTON_VT"
wait_for 30 has_priority "$WESTON_PID" 1023
stop_weston

step 'The next compositor is found too, and a stop puts it back'
start_weston alice session "${with_simgpu[@]}"
wait_for 30 has_priority "$WESTON_PID" 1023
printf '[Rule all]\nUser=alice\nShare=10%%\nMemoryMax=1G\n[Compositor]\nGPUMemoryLow=256M\n' >>"$RULES"
systemctl reload gpunice
expect_job "$WESTON_PID" '.scope == null and (.settings | keys == ["Priority"])'
gpunice status | grep -A 1 GPUMemoryLow=256M | grep 'unavailable: .*no dmem'
switch_to_vt 1
systemctl restart gpunice
expect_job "$WESTON_PID" '.scope == null and .settings == {}'
refused 'is a compositor' gpunice pause "$WESTON_PID"
switch_to_vt "$WESTON_VT"
wait_for 30 has_priority "$WESTON_PID" 1023
systemctl stop gpunice
has_priority "$WESTON_PID" 0
stop_weston
