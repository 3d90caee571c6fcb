# shellcheck shell=bash
# For cases that give the test driver the habits of real ones. Source it in place of service.sh.

# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh

NVML=/usr/lib/libnvidia-ml.so.1

# switch_driver PARAMETER=VALUE...: waits for the clients of the old one to end.
switch_driver() {
	wait_for 30 unload_simgpu 2>/dev/null
	udevadm settle
	rm -f "$NVML" /dev/nvidiactl
	load_simgpu "$@"
	if [[ $* == *nvidia_nodes=1* ]]; then
		cp /usr/local/lib/test-nvml.so "$NVML"
		mknod --mode 666 /dev/nvidiactl c 195 255
	fi
}

# Logs alice in, and makes the clients "shared" and "lowered".
begin_habits_case() {
	begin_service_case <<'EOF'
[Rule shared]
Executable=shared
Executable=paced-client
Share=25%

[Rule lowered]
Executable=lowered
Priority=low
Demote=always
EOF
	trap 'rm -f "$NVML" /dev/nvidiactl; end_service_case' EXIT
	copy_client shared
	copy_client lowered
	log_in alice
}

# Sets compositor to the pid of a client that is master of the GPU's card.
start_compositor() {
	simgpu-client "$@" "${SIMGPU%render}card" >compositor.out &
	compositor=$!
	expect_job "$compositor" .compositor
}

# For how long its jobs have really run, whatever the driver's counter says.
work_ns() {
	fdinfo_value "$1" simgpu-work | grep . || echo 0
}
