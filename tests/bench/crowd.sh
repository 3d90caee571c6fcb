#!/bin/bash
# Times gpunice status while 1,000 clients start: make bench-service. It prints figures and asserts none.
# timeout: 1200
# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh
begin_service_case <<'RULES'
[Rule lowered]
Executable=lowered
Priority=low
RULES
load_simgpu name=i915
cp /bin/sleep /usr/local/bin/lowered
log_in alice

# Appends the milliseconds to the file, and leaves the answer in a file of that name.
time_status() {
	local start_us=${EPOCHREALTIME/./}

	gpunice status >answer
	echo $(((${EPOCHREALTIME/./} - start_us) / 1000)) >>"$1"
}

median() { sort -n "$1" | awk '{ times[NR] = $1 } END { print times[int((NR + 1) / 2)] }'; }
private_kib() { sed -n 's/^Anonymous: *\([0-9]*\).*/\1/p' "/proc/$(service_pid)/smaps_rollup"; }

print_times() {
	sort -n "$1" | awk -v idle="$(median idle)" -v median="$(median "$1")" -v what="$2" '
		END { printf "%s, %d calls: median %d ms, longest %d ms; %.1f and %.1f times idle (target: 10)\n",
			what, NR, median, $1, median / idle, $1 / idle }'
}

sleep 10 # for the first scans
for _ in {1..11}; do time_status idle; done
echo "Idle: status takes $(median idle) ms, and the service $(private_kib) KiB of private memory (target: 1024)"

start=$SECONDS
parent=$(spawn alice bash -c "for _ in {1..1000}; do lowered 900 <$SIMGPU & done; wait")
until time_status starting && (($(grep -c ' lowered (' answer) == 1000)); do sleep 0.5; done
print_times starting "While 1,000 clients start, for $((SECONDS - start)) s"
for _ in {1..11}; do time_status running && sleep 0.5; done
print_times running 'With all of them running'
crowded_kib=$(private_kib)
pkill --parent "$parent"
wait_for 300 eval 'sleep 5; ! gpunice status | grep " lowered (" >/dev/null'
sleep 15 # for its last scans
echo "The service took $crowded_kib KiB for them, and $(private_kib) KiB once they had ended (target: 1024)"
