#!/bin/bash
# The history of usage, every client's share, and what users learn of their own incidents.
# timeout: 400
# shellcheck source=tests/vm/guest/watchdog.sh
. /bed/guest/watchdog.sh
# shellcheck source=tests/vm/guest/habits.sh
. /bed/guest/habits.sh
database=/var/lib/gpunice/usage.db
rm -f "$database"*
begin_service_case </dev/null
trap 'rm -f "$NVML" /dev/nvidiactl; end_service_case' EXIT
load_simgpu devices=3
copy_client a-cruncher-with-a-long-name
copy_client hanger
log_in alice
systemctl start "user@$(id -u alice).service" "user@$(id -u bob).service"
for user in alice bob; do
	as_user $user notification-server >"notices-$user" &
	as_user $user systemctl --user start gpunice-agent.service
done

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

step 'A restart loses nothing and repeats nothing'
systemctl restart gpunice
expect_job "$pid" '.counters.busy_percent == 0'
usage_is alice program ".[0] | $is_true"

step 'A reset is told to the user whose program it caught, and to no other'
hanger=$(spawn alice hanger --length 2000 --fault hang "$(simgpu_node 1)")
expect_incident 1 hang recovered hold ".GPUNICE_OWNERS == \"$(id -u alice):$hanger\""
wait_for 30 grep "Your program was caught in a GPU reset|.* hanger (pid $hanger)" notices-alice
wait_for 30 grep 'GPU work has hung' notices-bob
expect_failure grep 'Your program' notices-bob

step 'So is a queued job that fails'
spawn alice gpunice submit --name doomed -- false >/dev/null
wait_for 90 grep 'GPU job .* has failed|doomed: exit status 1' notices-alice
expect_failure grep doomed notices-bob

step 'Only the user whom a reset caught gets to list it'
expect_failure simgpu-client --fault hang "$(simgpu_node 2)"
wait_for 30 has_entry 2 GPUNICE_EVENT=incident
as_user alice gpunice incidents --json --since "@$CASE_START" --boot 0 >own.json
jq --exit-status "map([.process, .pid, .gpu, .outcome]) == [[\"hanger\", $hanger, \"simgpu.1\", \"recovered\"]]" own.json
as_user bob gpunice incidents --since "@$CASE_START" | grep -x 'No GPU incident has caught a program of yours.'
refused 'is not a boot' as_user bob gpunice incidents --boot x
refused 'has no boot' as_user bob gpunice incidents --boot 999

step 'A damaged history is set aside'
echo 'not a database' >"$database"
usage_is root program 'all(.program != "a-cruncher-with-a-long-name")'
grep -x 'not a database' "$database.damaged"
wait_for 30 service_logged GPUNICE_EVENT=usage-failed

step "On NVIDIA's driver, time and memory come from its library"
kill "$pid"
switch_driver name=nvidia nvidia_nodes=1
copy_client sampled
sampled --seconds 600 "$SIMGPU" &
wait_for 60 usage_is root program 'any(.program == "sampled" and .busy_ns > 0 and .peak_memory_bytes == 67108864)'
kill $!
