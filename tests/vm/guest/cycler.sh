# shellcheck shell=bash
# For cases that run cycler. Source it in place of service.sh.

# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh

# Otherwise PoCL compiles a kernel again for each shape of launch, which takes minutes here.
export POCL_WORK_GROUP_SPECIALIZATION=0

# turns FILE
turns() {
	stat --format %s "$1" 2>/dev/null || echo 0
}

# status_is JQ_CONDITION
status_is() {
	gpunice status --json >status.json && jq --exit-status "$1" status.json >/dev/null
}

# For wait_for: asking without a pause would take the guest's one CPU from the tasks.
slowly() {
	"$@" || { sleep 1.5 && false; }
}

# expect_status SECONDS JQ_CONDITION
expect_status() {
	(wait_for "$1" slowly status_is "$2") || fail "line ${BASH_LINENO[0]}: $(jq -c '.jobs[]' status.json)"
}

cpu_ticks() {
	local pid

	for pid; do cat "/proc/$pid/stat"; done | awk '{ sum += $14 + $15 } END { print sum }'
}

# device_percent PID...: their part of PoCL's device, which is the guest's CPU, over ten seconds.
device_percent() {
	local ticks start_us=${EPOCHREALTIME/./}
	ticks=$(cpu_ticks "$@")

	sleep 10
	echo $((($(cpu_ticks "$@") - ticks) * 1000000 / (${EPOCHREALTIME/./} - start_us)))
}

# install_packages NAME...: those of tests/integrations/stage-packages. What they need is unpacked already.
install_packages() {
	(cd /var/cache/integrations && PATH=$PATH:/usr/sbin:/sbin DEBIAN_FRONTEND=noninteractive \
		dpkg --install --force-depends --force-unsafe-io "${@/%/.deb}") >dpkg.log 2>&1 || fail "$(<dpkg.log)"
}
