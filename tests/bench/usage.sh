#!/bin/bash
# Measures the history in the test guest: make bench-service. It prints figures and asserts none.
# timeout: 900
# shellcheck source=tests/vm/guest/habits.sh
. /bed/guest/habits.sh
database=/var/lib/gpunice/usage.db
rm -f "$database"*
begin_habits_case

recorded_ns() {
	gpunice usage --since yesterday --json | jq "[.rows[] | select(.program == \"$1\").busy_ns] | add // 0"
}

# print_accuracy NAME PARAMETER=VALUE...: the client ends between two readings, as any program does.
print_accuracy() {
	local jobs

	switch_driver "${@:2}"
	copy_client "$1"
	sleep 3
	jobs=$("$1" --length 20 --seconds 20 "$SIMGPU" | jq .jobs)
	sleep 1
	awk "BEGIN { printf \"usage against the true busy time, %s: %+.1f%% (target: within 3)\n\", \"${*:2}\",
		100 * ($(recorded_ns "$1") / ($jobs * 2e7) - 1) }"
}

print_accuracy plain name=simgpu
print_accuracy queued name=amdgpu amdgpu_two_jobs=1
print_accuracy late name=i915 guc_late=1
print_accuracy sampled name=nvidia nvidia_nodes=1

# The median of eleven calls on the bus.
query_ms() {
	local start_us since_us=$(((EPOCHSECONDS - $1 * 86400) * 1000000))

	for _ in {1..11}; do
		start_us=${EPOCHREALTIME/./}
		busctl call org.gpunice.Manager1 /org/gpunice/Manager1 org.gpunice.Manager1 Usage ts "$since_us" program >/dev/null
		echo $(((${EPOCHREALTIME/./} - start_us) / 1000))
	done | sort -n | sed -n 6p
}

rm "$database"
usage-records 1
day_ms=$(query_ms 1)
rm "$database"
usage-records 365
echo "usage over a day of records: $day_ms ms; over a year: $(query_ms 365) ms (target: ten times)," \
	"with $(du --block-size KiB "$database" | cut -f 1) on disk"

wakings() {
	awk '$1 == "voluntary_ctxt_switches:" { print $2 }' "/proc/$(service_pid)/status"
}

# print_idle TEXT
print_idle() {
	local before

	sleep 10
	before=$(wakings)
	sleep 60
	echo "$1, in a minute: $(($(wakings) - before)) wakings," \
		"$(awk '$1 == "Anonymous:" { print $2 }' "/proc/$(service_pid)/smaps_rollup") KiB of private memory"
}

switch_driver name=simgpu
systemctl restart gpunice
print_idle "Idle before any use, with systemd's watchdog"
plain --seconds 3 "$SIMGPU" >/dev/null
gpunice usage --since '1 year ago' >/dev/null
print_idle 'Idle after use and a query (targets: no more wakings; 2048 KiB)'
