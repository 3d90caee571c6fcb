#!/bin/bash
# gpunice tune measures running tasks, and its holds end with it.
# timeout: 600
# shellcheck source=tests/vm/guest/cycler.sh
. /bed/guest/cycler.sh || exit
begin_service_case <<'EOF'
[Rule cycler]
Executable=cycler
TimeSlice=40ms
RefreshRate=off
EOF
POLKIT_RULES=/etc/polkit-1/rules.d/tune.rules
trap 'rm -f "$POLKIT_RULES"; end_service_case' EXIT

bob_may_hold() {
	as_user bob busctl call org.gpunice.Manager1 /org/gpunice/Manager1 org.gpunice.Manager1 Hold 'a{ub}' 1 "$task" false
}

# start_task NUMBER: sets task.
start_task() {
	task=$(spawn alice env POCL_WORK_GROUP_SPECIALIZATION=0 cycler 1 80 "/tmp/turns-$1")
	wait_for 300 slowly exceeds 0 turns "/tmp/turns-$1"
	job_is "$task" '.layer == "slicing"'
}

log_in alice
refused "no GPU client is named 'cycler'" gpunice tune cycler
start_task 1
refused 'only one task' as_user alice gpunice tune cycler --window 1s
start_task 2

step "Another user's tasks take polkit, which is asked once"
refused "another user's programs" as_user bob gpunice tune cycler
echo 'polkit.addRule(function(action) { if (action.id == "org.gpunice.manage-others") return polkit.Result.YES; });' \
	>"$POLKIT_RULES"
wait_for 30 bob_may_hold
as_user bob gpunice tune --window 2s cycler &>advice &
wait_for 60 slowly grep -q 'gpunice: ' advice
grep 'measuring 2 tasks' advice
rm "$POLKIT_RULES"
wait $!
cat advice
expect_failure bob_may_hold

step 'Two tasks that are mostly idle do more than one, so one was really held'
grep -E '^ +2 .* (1[3-9].|[2-9]..)% .* best$' advice
grep -F '<gpu_usage>0.5</gpu_usage>' advice
status_is 'all(.jobs[]; .held_in_turn | not)'

step 'The tasks go on when tune is killed'
# Its first hold lasts a window, which has to be longer than our pauses.
gpunice tune --window 10s cycler &
expect_status 60 'any(.jobs[]; .held_in_turn)'
kill -KILL $!
expect_status 10 'all(.jobs[]; .held_in_turn | not)'
advances turns /tmp/turns-1
advances turns /tmp/turns-2
