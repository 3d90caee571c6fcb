#!/bin/bash
# The unit's sandbox, GPUs that come and go, odd names, and dmem on a stand-in tree.
# timeout: 300
# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh
begin_service_case <<'EOF'
[Rule cruncher]
Executable=cruncher*
Priority=low
Demote=always
Share=50%
EOF

gpus_are() {
	[[ $(gpunice status | sed -n 's/^GPU //p' | xargs) == "$*" ]]
}

wakeups() {
	awk '/^voluntary_ctxt_switches/ { print $2 }' "/proc/$service/status"
}

step 'The unit is enabled, sandboxed and watched'
systemctl --quiet is-enabled gpunice
systemd-analyze security --threshold 30 gpunice.service | tail -n 1
[[ $(systemctl show --value --property WatchdogTimestampMonotonic gpunice) != 0 ]]
service=$(service_pid)
refused 'Cannot take the name' /usr/local/lib/gpunice/gpuniced

step 'With no GPU the service idles quietly'
echo 0000:00:10.0 >/sys/bus/pci/drivers/virtio-pci/unbind
wait_for 30 gpus_are
expect_equal "$(gpunice status)" 'There is no GPU.'
wait_for 30 eval "! pgrep --parent $service >/dev/null"
wait_for 30 stands_still wakeups
expect_failure service_logged --priority warning
echo 0000:00:10.0 >/sys/bus/pci/drivers/virtio-pci/bind
wait_for 30 gpus_are '0000:00:10.0 (virtio_gpu)'

step 'A GPU that comes later is served, and one that goes leaves its jobs running'
load_simgpu name=i915
copy_client cruncher
log_in alice
pid=$(spawn alice cruncher --seconds 600 --stay "$SIMGPU")
wait_for 30 has_priority "$pid" -1023
wait_for 30 is_frozen "$pid"
unbind_simgpu
wait_for 30 gpus_are '0000:00:10.0 (virtio_gpu)'
expect_failure is_frozen "$pid"
bind_simgpu
kill "$pid"

step 'A context that is made later, in a file that is already known, is lowered too'
pid=$(spawn alice cruncher --stay --renew "$SIMGPU")
wait_for 30 has_priority "$pid" -1023
wait_for 30 grep -q sigtimedwait "/proc/$pid/wchan"
kill -USR1 "$pid"
wait_for 30 grep -q renewed /tmp/spawned-alice
wait_for 30 has_priority "$pid" -1023

step 'Where the driver counts no time and has no priorities, status says so'
blind=$(spawn alice cruncher --jobs 1 --stay /dev/dri/by-path/pci-0000:00:10.0-render)
expect_job "$blind" '.settings | .Priority.reason == "not supported by this driver" and
	.Share.state == "unavailable" and (.Share.reason | test("does not count"))'

step 'A name stays text in the journal, in JSON and on the terminal'
odd=$'cruncher\e[2J\n\xff%s"'
copy_client "$odd"
named=$(spawn alice "$odd" --stay "$SIMGPU")
expect_job "$named" '.name == "cruncher\\x1b[2J\\x0a\\xff%"'
gpunice status | grep -F 'cruncher\x1b[2J\x0a'
wait_for 30 service_logged "GPUNICE_PID=$named" 'GPUNICE_PROCESS=cruncher\x1b[2J\x0a\xff%'
expect_equal "$(service_pid)" "$service"

step 'More jobs at once than the bus has room for replies all get their limits'
printf '[Rule crowd]\nExecutable=crowd\nMemoryMax=20M\n' >>"$RULES"
cp /bin/sleep /usr/local/bin/crowd
crowd=$(spawn alice bash -c "for _ in {1..50}; do crowd 600 <$SIMGPU & done; wait")
wait_for 60 exceeds 49 pgrep --count --exact crowd
systemctl reload gpunice
for member in $(pgrep --exact crowd); do
	wait_for 60 cgroup_reads "$member" memory.max 20971520
done
busctl --json short call org.gpunice.Manager1 /org/gpunice/Manager1 org.gpunice.Manager1 Describe |
	jq '.data[0] | fromjson' >whole.json
gpunice status --json >filled-in.json
members='[.jobs[] | select(.name == "crowd") | del(.settings[].state, .settings[].reason)]'
expect_equal "$(jq -c "$members" filled-in.json)" "$(jq -c "$members" whole.json)"
pkill --parent "$crowd"

step 'GPUMemoryMax= reaches dmem.max, on a stand-in tree since this kernel has no dmem'
as_user alice gpunice set "$pid" --gpu-memory-max 1G --cpu-weight 10 2>&1 | grep 'not enforced.*no dmem'
wait_for 30 cgroup_reads "$pid" cpu.weight 10
tree=/run/gpunice/dmem
scope=$tree$(cgroup_of "$pid" | sed 's|^/sys/fs/cgroup||')
mkdir -p "$scope"
touch "$tree"/{,user.slice/{,user-1000.slice/}}cgroup.subtree_control "$scope/dmem.max"
echo 'drm/0000:03:00.0/vram 8589934592' >"$tree/dmem.capacity"
systemctl set-environment "GPUNICE_DMEM_ROOT=$tree"
systemctl restart gpunice
expect_job "$pid" '.settings.GPUMemoryMax.reason == "by the dmem cgroup controller"'
expect_equal "$(tail -n 1 "$scope/dmem.max")" 'drm/0000:03:00.0/vram 1073741824'
systemctl stop gpunice
systemctl unset-environment GPUNICE_DMEM_ROOT
expect_equal "$(tail -n 1 "$scope/dmem.max")" 'drm/0000:03:00.0/vram max'
refused 'the service is not running' gpunice status
