#!/bin/bash
# gpunice doctor on a real kernel, as root and as a user, beside the installed service.
# timeout: 600
# shellcheck source=tests/vm/guest/watchdog.sh
. /bed/guest/watchdog.sh
begin_service_case </dev/null

# examine STATUS COMMAND...: leaves a line for each finding in the file "findings".
examine() {
	local status=0

	"${@:2}" gpunice doctor --json --timeout "${deadline:-100s}" >report || status=$?
	jq -r '.findings[] | "\(.severity) \(.id) \(.subject): \(.cause) $ \(.command)"' report | tee findings
	expect_equal "$status" "$1"
}

# Emulation makes PoCL's compiler slow, so most steps go without a runtime.
no_runtime=(env OCL_ICD_VENDORS=/nowhere)

step 'In a login, the installed layer reaches programs and slices'
# Otherwise PoCL compiles a kernel again for each shape of launch, which takes minutes here.
examine 0 in_session alice env POCL_WORK_GROUP_SPECIALIZATION=0
for finding in slicing-works layer-reaches service-running config-valid cgroup-v2; do
	grep -q "^ok $finding " findings
done
grep -q '^note gpu-no-compute 0000:00:10.0' findings
grep -q '^note root-would-add .*incidents' findings

step 'A user outside the render group is told to join it'
load_simgpu name=i915
examine 1 setpriv --reuid nobody --regid nogroup --clear-groups "${no_runtime[@]}"
grep -q '^broken node-denied .*/dev/dri/renderD.* sudo usermod -aG render nobody$' findings
unload_simgpu

step 'Root sees an incident, and that the watchdog has given up'
load_simgpu
wait_for 30 gpu_is 0 ok
simgpu-client --fault failed-reset "$SIMGPU" &
wait_for 60 gpu_is 0 given-up
journalctl --sync
gpunice incidents
examine 1 "${no_runtime[@]}"
grep -q '^warning incidents simgpu.0: .*hang in simgpu-client' findings
grep -q '^broken watchdog-given-up simgpu.0: .*could not recover it.*resume --device simgpu.0$' findings
unbind_simgpu

step 'A failed service is broken, and a stopped one is not'
kill_service
examine 1 "${no_runtime[@]}"
grep -q '^broken service-failed' findings
start_service
kill -STOP "$(service_pid)"
deadline=10s examine 1 "${no_runtime[@]}"
kill -CONT "$(service_pid)"
grep -q '^broken service-silent' findings
systemctl stop gpunice.service
examine 0 "${no_runtime[@]}"
grep -q '^warning service-absent' findings
