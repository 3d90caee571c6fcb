# shellcheck shell=bash
# For cases of the watchdog. Source it in place of service.sh. GPUs go by their number on the test driver.

# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh

# start_client NAME GPU ARGUMENT...: a layered-client of that name. Sets pid once the service has its page.
start_client() {
	[[ -e /usr/local/bin/$1 ]] || copy_client "$1" layered-client
	"$1" "$(simgpu_node "$2")" "${@:3}" &
	pid=$!
	expect_job "$pid" '.layer != "absent" and .gpus != []'
}

# entries GPU MATCH...: prints the service's entries about the GPU as a JSON array.
entries() {
	journalctl --quiet --since "@$CASE_START" --output json --all _SYSTEMD_UNIT=gpunice.service \
		"GPUNICE_GPU=$SIMGPU_DRIVER.$1" "${@:2}" | jq --slurp .
}

# has_entry GPU MATCH...
has_entry() {
	service_logged "GPUNICE_GPU=$SIMGPU_DRIVER.$1" "${@:2}"
}

# expect_incident GPU KIND OUTCOME STEPS_PATTERN [JQ_CONDITION]: the GPU has had this one incident, and no other.
expect_incident() {
	wait_for 60 has_entry "$1" GPUNICE_EVENT=incident-closed
	entries "$1" GPUNICE_EVENT=incident GPUNICE_EVENT=incident-closed >incident.json
	jq --exit-status --arg kind "$2" --arg outcome "$3" --arg steps "^$4\$" "
		map(.GPUNICE_EVENT) == [\"incident\", \"incident-closed\"] and .[0].GPUNICE_INCIDENT == .[1].GPUNICE_INCIDENT and
		(.[1] | .GPUNICE_KIND == \$kind and .GPUNICE_OUTCOME == \$outcome and (.GPUNICE_STEPS // \"\" | test(\$steps)) and
			(${5:-true}))" incident.json >/dev/null ||
		fail "line ${BASH_LINENO[0]}: $(jq -c '.[] | with_entries(select(.key | test("^GPUNICE")))' incident.json)"
}

# gpu_is GPU STATE
gpu_is() {
	gpunice status --json |
		jq --exit-status "any(.gpus[]; .name == \"$SIMGPU_DRIVER.$1\" and .watchdog.state == \"$2\")" >/dev/null
}

# ended_with STATUS PID: of a child of this shell.
ended_with() {
	local status=0

	wait "$2" || status=$?
	[[ $status == "$1" ]] || fail "line ${BASH_LINENO[0]}: exit status $status, not $1"
}
