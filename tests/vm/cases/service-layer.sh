#!/bin/bash
# The layer reaches programs by itself, and a client that misbehaves harms nobody else.
# timeout: 900
# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh
begin_service_case <<'EOF'
[Rule paced]
Executable=paced
Share=25%
EOF
load_simgpu name=i915
copy_client paced opencl-client
copy_client cruncher
log_in bob
log_in alice
# Otherwise PoCL compiles a kernel again for each shape of launch, which takes minutes here.
echo "export POCL_WORK_GROUP_SPECIALIZATION=0" >/run/commands-alice

launches() {
	stat --format %s /tmp/progress 2>/dev/null || echo 0
}

# Only a program that is built for slicing sees a suffix.
is_layered() {
	[[ $("$@") == "$plain_version "?* ]]
}

pid=$(spawn alice opencl-client compute /tmp/progress)

step 'Every kind of login brings the layer along, which shows only under a rule'
plain_version=$(opencl-client version)
is_layered over_ssh alice 'paced version'
is_layered on_console alice 'paced version'
is_layered as_user alice systemd-run --user --quiet --wait --pipe paced version
is_layered systemd-run --quiet --wait --pipe --uid bob \
	--property Environment=OPENCL_LAYERS=/usr/local/lib/gpunice/libgpunice.so paced version
systemctl stop ssh.service
expect_equal "$(head -n 1 /tmp/spawned-alice)" "$plain_version"

step 'GPU work that bypasses the layer is held by freezing'
bypasser=$(spawn alice paced bypass "$SIMGPU")
expect_job "$bypasser" '.layer == "slicing" and .settings.Share.state == "coarse" and .scope != null'
percent=$(gpu_percent "$bypasser" 4)
step "$percent% of the GPU, with Share=25%"
((percent < 50))
advances gpu_time_ns "$bypasser"

step 'A program that no rule touches can still be paced and paused, without a scope'
wait_for 200 exceeds 0 launches
expect_job "$pid" '.layer == "passive" and .settings == {}'
as_user alice gpunice set opencl-client --share 10
expect_job "$pid" '.layer == "pacing" and .settings.Share.state == "enforced" and
	(.settings.TimeSlice.reason | test("only paced"))'
advances launches
table_of() { awk '/SYSV/ { print $5, $6 }' "/proc/$1/maps"; }
expect_equal "$(table_of "$pid")" "$(table_of "$(service_pid)" | grep .)"
as_user alice gpunice pause "$pid"
wait_for 30 stands_still launches
as_user alice gpunice resume "$pid"
advances launches
expect_equal "$(cgroup_of "$pid")" "$(cgroup_of "$LOGIN_PID")"

step 'An answer that comes too late is logged'
kill -STOP "$(service_pid)"
OPENCL_LAYERS=/usr/local/lib/gpunice/libgpunice.so paced bypass "$SIMGPU" >version &
wait_for 60 test -s version
kill -CONT "$(service_pid)"
wait_for 30 service_logged GPUNICE_EVENT=answer-too-late "GPUNICE_PID=$!"
kill $!

step 'A service that does not answer holds up neither a paused job nor a new program'
as_user alice gpunice pause "$pid"
wait_for 30 stands_still launches
kill -STOP "$(service_pid)"
advances launches
expect_equal "$(OPENCL_LAYERS=/usr/local/lib/gpunice/libgpunice.so paced version)" "$plain_version"

step 'After kill -9 the next service finds its page again'
kill -KILL "$(service_pid)"
expect_job "$pid" '.layer == "pacing" and .settings.Share.value == "10%" and .pause == null'
advances launches
as_user alice gpunice pause "$pid"
wait_for 30 stands_still launches

step 'Floods, garbage and a spoilt page harm nobody else'
service=$(service_pid)
scribbler=$(spawn bob paced scribble "$SIMGPU")
expect_job "$scribbler" '.layer != "absent"'
pests=("$(spawn bob pest bus)" "$(spawn bob pest socket)" "$(spawn bob pest open "$SIMGPU")")
wait_for 60 eval '! as_user bob gpunice status >/dev/null 2>refusal'
grep 'too many requests' refusal
stands_still launches
wait_for 30 is_frozen "$bypasser"
newcomer=$(spawn alice cruncher --stay "$SIMGPU")
wait_for 30 as_user alice gpunice set "$newcomer" --memory-max 50M
wait_for 30 cgroup_reads "$newcomer" memory.max 52428800
is_layered as_user alice env OPENCL_LAYERS=/usr/local/lib/gpunice/libgpunice.so paced version
kill "${pests[@]}" "$scribbler"
expect_equal "$(service_pid)" "$service"

step 'After a stop a paused program goes on'
systemctl stop gpunice
advances launches

step 'HangTimeout= ends a job that stalls'
systemctl start gpunice
wait_for 30 as_user alice gpunice set "$pid" --share 100 --hang-timeout 3s
advances launches
kill -USR1 "$pid"
wait_for 30 test ! -e "/proc/$pid/fd/0"
wait_for 30 service_logged GPUNICE_EVENT=incident-closed "GPUNICE_PID=$pid" GPUNICE_STEPS=end GPUNICE_KERNEL=heavy

step 'A shipped rule slices a program, and then demotes it on i915'
copy_client hashcat opencl-client
pid=$(spawn alice sh -c "exec hashcat compute /tmp/sliced 9<>$SIMGPU")
expect_job "$pid" '.layer == "slicing" and .settings.Priority.state == "unavailable"'
wait_for 300 has_priority "$pid" -1023
kill "$pid"

step 'After a reset the layer shows whose kernel was lost: that job is ended, and its neighbour goes on'
# Below gpunice, a layer has PoCL's device call itself a GPU, and the test driver is the only one that is open.
as_gpu=(env QUIRKS=gpu OPENCL_LAYERS=/usr/local/lib/quirks.so:/usr/local/lib/gpunice/libgpunice.so)
rm /tmp/progress
neighbour=$(spawn alice "${as_gpu[@]}" sh -c "exec hashcat compute /tmp/progress 9<>$SIMGPU")
pid=$(spawn alice "${as_gpu[@]}" sh -c "exec hashcat compute /tmp/doomed 9<>$SIMGPU")
wait_for 300 test -s /tmp/doomed -a -s /tmp/progress
kill -USR1 "$pid"
wait_for 60 service_logged GPUNICE_EVENT=stall "GPUNICE_PID=$pid"
kill -USR2 "$pid"
wait_for 60 service_logged GPUNICE_EVENT=incident-closed "GPUNICE_PID=$pid" GPUNICE_KERNEL=heavy \
	GPUNICE_OUTCOME=recovered | grep 'asked the stuck program to end'
wait_for 30 test ! -e "/proc/$pid/fd/0"
advances launches
kill "$neighbour"

step 'An OpenCL job under gpunice run obeys pause, and goes on when the service dies'
rm /tmp/progress
supervisor=$(spawn alice gpunice run opencl-client compute /tmp/progress)
wait_for 200 exceeds 0 launches
as_user alice gpunice pause opencl-client
expect_job "$(pgrep --parent "$supervisor")" '.pause.reason == "by the layer" and .scope == null'
wait_for 30 stands_still launches
kill -KILL "$(service_pid)"
advances launches
