#!/bin/bash
# The history of usage, and every client's share.
# timeout: 400
# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh
database=/var/lib/gpunice/usage.db
rm -f "$database"*
begin_service_case </dev/null
load_simgpu devices=1
copy_client a-cruncher-with-a-long-name
log_in alice

# usage_is USER KEY JQ_CONDITION: about its rows. The test may begin just before midnight.
usage_is() {
	as_user "$1" gpunice usage --since yesterday --by "$2" --json >usage.json &&
		jq --exit-status ".rows | $3" usage.json >/dev/null
}

step 'A client with no rule shows its share'
pid=$(spawn alice a-cruncher-with-a-long-name --length 100 --jobs 60 --stay "$SIMGPU")
expect_job "$pid" '.counters | .busy_percent > 0 and .busy_ns > 0'
gpunice status | grep -E "^  $pid .*, [0-9]+% busy: left alone"
gpunice status --prometheus | grep "^gpunice_job_busy_ratio{pid=\"$pid\","

step 'Its time is in the history, and by name only for its user'
wait_for 60 grep jobs /tmp/spawned-alice
true_ns=$(gpu_time_ns "$pid")
is_true="(.busy_ns / $true_ns | . > 0.97 and . < 1.03)"
wait_for 60 usage_is alice program "length == 1 and (.[0] | .program == \"a-cruncher-with-a-long-name\" and $is_true)"
usage_is bob program "length == 1 and (.[0] | .program == null and $is_true)"
usage_is bob user "length == 1 and (.[0] | .user == \"alice\" and $is_true)"
usage_is bob gpu '.[0] | .gpu == "simgpu.0" and .energy_joules == null'
as_user alice gpunice usage --since yesterday | grep -E ':[0-9]{2} +- +- .*  a-cruncher-with-a-long-name$'
expect_equal "$(stat --format '%a %U' "$database")" '600 root'
