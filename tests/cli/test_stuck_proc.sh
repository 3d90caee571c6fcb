#!/bin/bash
# gpunice run while its reads of /proc do not return.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"
use_pocl
export POCL_MAX_PTHREAD_COUNT=1

cc -D_GNU_SOURCE -shared -fPIC -o "$scratch/stuck-proc.so" "$(dirname "$0")/stuck-proc.c"
stuck_run=(env "LD_PRELOAD=$scratch/stuck-proc.so" "STUCK_FILE=$scratch/stuck"
	"ASAN_OPTIONS=$ASAN_OPTIONS:verify_asan_link_order=0" "$gpunice" run)

test_the_hang_timeout_holds() {
	rm -f "$scratch/stuck"
	expect 124 timeout --signal KILL 120 "${stuck_run[@]}" --hang-timeout 1s -- "$load" launch 1 4000000000 1 1
	[[ -e $scratch/stuck ]] || fail "no read was held up"
}

test_the_share_holds_and_signals_are_passed_on() {
	local rounds status=0
	rounds=$("$load" calibrate 0 200000)

	rm -f "$scratch/stuck"
	# It takes under a second, or at this share more than a minute.
	"${stuck_run[@]}" --share 1 -- "$load" launch 0 $((rounds * 4)) 1 1 >"$out" &
	eventually test -e "$scratch/stuck"
	sleep 4
	kill $!
	wait $! || status=$?
	same "$status $(<"$out")" "143 "
}

run_tests
