# shellcheck shell=bash disable=SC2154
# For benchmarks that need the service beside the engine model. It comes first, with the script's arguments.

# The guest's one emulated CPU cannot be both host and device. So the service runs here, without root, in
# namespaces that hide the machine's processes, bus, GPUs and cgroups from it, and that end with this script.
if (($$ != 1)); then
	exec unshare --map-root-user --net --ipc --pid --kill-child --mount-proc "$0" "$@"
fi

# start_service <RULES
start_service() {
	for directory in /run /sys/fs/cgroup /sys/class/drm; do
		[[ ! -d $directory ]] || mount -t tmpfs none "$directory"
	done
	cat >"$GPUNICE_DEFAULTS"
	unset GPUNICE_SERVICE_SOCKET
	export DBUS_SYSTEM_BUS_ADDRESS=unix:path=$scratch/bus
	dbus-daemon --session --fork --address "$DBUS_SYSTEM_BUS_ADDRESS" 2>/dev/null
	"$build/gpuniced" 2>"$scratch/service.log" &
	until "$gpunice" status >/dev/null 2>&1; do
		kill -0 $! || { cat "$scratch/service.log"; exit 1; }
		sleep 0.1
	done
}
