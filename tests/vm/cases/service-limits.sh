#!/bin/bash
# Rules reach plainly started programs; pause, a crash, a restart and a stop leave nothing behind.
# timeout: 400
# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh
begin_service_case <<'EOF'
[Rule cruncher]
Executable=cruncher
Priority=low
Demote=always
Share=25%
CPUQuota=50%
MemoryMax=64M
CPUWeight=20

[Rule by-session]
Executable=cruncher
Unit=session-*.scope
IOWeight=30
EOF
load_simgpu name=i915
copy_client cruncher
copy_client hashcat
log_in alice
session=$(cgroup_of "$LOGIN_PID")

step 'A plainly started program gets its rule, and its neighbours get nothing'
bystander=$(spawn alice simgpu-client --stay --priority -512 "$SIMGPU")
pid=$(spawn alice cruncher --seconds 600 "$SIMGPU")
wait_for 30 cgroup_reads "$pid" cpu.max '50000 100000'
cgroup_reads "$pid" memory.max 67108864
cgroup_reads "$pid" cpu.weight 20
cgroup_reads "$pid" cgroup.procs "$pid"
[[ $(cgroup_of "$pid") == /sys/fs/cgroup/user.slice/user-1000.slice/gpunice-*.scope ]]
expect_equal "$(cgroup_of "$bystander")" "$session"
cgroup_reads "$bystander" memory.max max
wait_for 30 has_priority "$pid" -1023
expect_job "$pid" '.settings | .Share.state == "coarse" and .Priority.state == "enforced" and
	.MemoryMax.state == "enforced" and .Share.origin == "'$RULES':5" and .TimeSlice.state == "unavailable"'
expect_job "$pid" '.warnings[0] | test("may reset")'
gpunice status

step 'Its share is held by freezing'
percent=$(gpu_percent "$pid" 5)
step "$percent% of the GPU, with Share=25%"
((percent < 50))
advances gpu_time_ns "$pid"

step 'A reload reaches it, and a bad one changes nothing'
sed -i 's/64M/96M/' "$RULES"
systemctl reload gpunice
wait_for 30 cgroup_reads "$pid" memory.max 100663296
echo 'Shaer=10%' >>"$RULES"
expect_failure systemctl reload gpunice
wait_for 30 service_logged GPUNICE_EVENT=configuration-refused
gpunice status | grep "refused: $RULES:14: .*Share"
cgroup_reads "$pid" memory.max 100663296
sed -i '$d' "$RULES"

step 'After kill -9 a paused job goes on, and the next service finds it with what was set'
as_user alice gpunice set cruncher --memory-max 32M
as_user alice gpunice pause "$pid"
wait_for 30 is_frozen "$pid"
wait_for 30 stands_still gpu_time_ns "$pid"
kill_service
expect_failure is_frozen "$pid"
advances gpu_time_ns "$pid"
has_priority "$pid" 0
start_service
wait_for 30 cgroup_reads "$pid" memory.max 33554432
wait_for 30 has_priority "$pid" -1023
expect_job "$pid" '.pause == null and .settings.MemoryMax.origin == "gpunice set" and
	.settings.IOWeight.value == "30"'

step 'systemd restarts it by itself, also in the middle of a freeze for the share'
as_user alice gpunice set "$pid" --share 2
wait_for 30 is_frozen "$pid"
first=$(service_pid)
kill -KILL "$first"
advances gpu_time_ns "$pid"
expect_job "$pid" '.settings.Share.value == "2%"'
[[ $(service_pid) != "$first" ]]
as_user alice gpunice set "$pid" --share 25

step 'A shipped rule does not demote on i915 what is not sliced, and says so'
unsliced=$(spawn alice hashcat --stay "$SIMGPU")
expect_job "$unsliced" '.settings.Priority.state == "unavailable" and (.warnings[0] | test("not sliced"))'
has_priority "$unsliced" 0

step 'A process never leaves a system service, or a unit with limits or a device policy'
systemd-run --quiet --collect --unit cruncher --uid alice cruncher --stay "$SIMGPU"
in_service=$(systemctl show --value --property MainPID cruncher)
expect_job "$in_service" '.scope == null and (.settings.MemoryMax.reason | test("system service"))'
refused 'cannot be frozen' gpunice pause "$in_service"
systemctl stop cruncher
limited=$(spawn alice systemd-run --user --scope --property MemoryMax=500M cruncher --stay "$SIMGPU")
expect_job "$limited" '.scope == null and (.settings.MemoryMax.reason | test("limits of its own"))'
systemctl set-property --runtime "${session##*/}" 'DeviceAllow=char-drm rw'
confined=$(spawn alice bash -c "exec cruncher --stay $SIMGPU")
expect_job "$confined" '.scope == null and (.settings.MemoryMax.reason | test("device or network policy"))'
systemctl set-property --runtime "${session##*/}" DeviceAllow=
kill "$limited" "$confined"

step 'gpunice run gets its cgroup before the program starts, and obeys set'
supervisor=$(spawn alice gpunice run --cpu-quota 30 -- sh -c \
	"cat /proc/self/cgroup >/tmp/born-in; exec simgpu-client --seconds 600 $SIMGPU")
wait_for 30 test -s /tmp/born-in
grep 'gpunice-.*\.scope$' /tmp/born-in
child=$(pgrep --parent "$supervisor")
cgroup_reads "$child" cpu.max '30000 100000'
as_user alice gpunice set "$supervisor" --cpu-quota 40
wait_for 30 cgroup_reads "$child" cpu.max '40000 100000'
expect_job "$child" ".supervisor == $supervisor and .name == \"simgpu-client\""
refused 'would loosen Share=25%' as_user alice gpunice run --share 50 cruncher

step 'After a stop no limit, freeze or lowered priority remains'
as_user alice gpunice pause "$pid"
systemctl stop gpunice
for process in "$pid" "$child"; do
	expect_equal "$(systemctl show --value --property CPUQuotaPerSecUSec --property MemoryMax \
		"$(basename "$(cgroup_of "$process")")" | xargs)" 'infinity infinity'
	expect_failure cgroup_reads "$process" memory.max 33554432
	expect_failure is_frozen "$process"
	has_priority "$process" 0
done
has_priority "$bystander" -512
kill "$supervisor"
as_user alice gpunice run --memory-max 1G true 2>&1 | grep 'MemoryMax=1G is not enforced: it needs the service'

step 'A job outlives a session that runs empty, but not one that is terminated'
systemctl start gpunice
log_in bob
survivor=$(spawn bob cruncher --stay "$SIMGPU")
wait_for 30 cgroup_reads "$survivor" memory.max 100663296
emptied=$(cgroup_of "$LOGIN_PID")
kill "$LOGIN_PID"
wait_for 30 test ! -e "$emptied"
name=${session##*/session-}
loginctl terminate-session "${name%.scope}"
wait_for 30 test ! -e "/proc/$pid/fd/0"
cgroup_reads "$survivor" memory.max 100663296
