#!/bin/bash
# The queue's commands, as two users see them.
# timeout: 400
# shellcheck disable=SC2016 # the jobs' shells expand these
# shellcheck source=tests/vm/guest/queue.sh
. /bed/guest/queue.sh
begin_queue_case <<'EOF'
[Rule everything-queued]
Unit=gpu-queue-*
CPUWeight=50
EOF
open_session alice
open_session bob

step 'A job gets its arguments, environment, directory and umask byte for byte'
odd=$'a b\n$HOME %n \\ "\xff'
mkdir --mode 777 "$odd"
id=$(cd "$odd" && umask 027 && SECRET=$odd by alice gpunice submit --wait --name "$odd" -- sh -c \
	'printf "%s|" "$@" "$SECRET" "$(pwd -P)" "$(umask)" "$(id -Gn)" "$GPUNICE_GPU"; echo done >>/dev/stderr' \
	sh "$odd" '' ';')
expect_equal "$(by alice gpunice log "$id")" "$odd||;|$odd|$PWD/$odd|0027|$(id -Gn alice)|0000:00:10.0|done"
queued_is "$id" '.state == "done" and .exit_status == 0 and .name == "a b\\x0a$HOME %n \\ \"\\xff"'

step 'A running job is an ordinary supervised one, in a unit that tells nothing of it'
held=$(SECRET=hush by alice gpunice submit --memory-max 80M -- sh -c 'echo $$ >pid; echo up; exec sleep 600')
by alice gpunice log -f "$held" >followed &
follower=$!
wait_for 60 grep -qx up followed
pid=$(<pid)
expect_job "$pid" ".scope == \"gpu-queue-$held-0-1.service\" and .settings.MemoryMax.state == \"enforced\""
cgroup_reads "$pid" memory.max 83886080
cgroup_reads "$pid" cpu.weight 50
expect_equal "$(</sys/fs/cgroup/gpunice.slice/cpu.weight)" 10
systemctl show "gpu-queue-$held-0-1.service" >properties
expect_failure grep -E 'hush|sleep' properties
expect_equal "$(stat --format '%U %a' "$STORE" "$STORE/queue.db" /var/log/gpunice/1000 | xargs)" \
	'root 700 root 600 alice 700'

step 'Others see its state and no more'
by bob gpunice queue --json | jq --exit-status '.jobs[1] | .state == "running" and (has("command") | not)'
refused "another user's" by bob gpunice log "$held"
refused "another user's job" by bob gpunice cancel "$held"
refused 'outside a login' as_user alice gpunice submit -- true
refused 'no such job' by alice gpunice retry 999
refused 'no queued job' by alice gpunice pause 99999
refused 'not in the queue' by alice gpunice submit --after 999 -- true
refused 'not here; use all, or any of: 0000:00:10.0' by alice gpunice submit --device 1 -- true

step 'A pause holds it, and outlasts the service'
by alice gpunice pause "$held"
wait_for 30 is_frozen "$pid"
systemctl stop gpunice
expect_failure is_frozen "$pid"
systemctl start gpunice
wait_for 30 is_frozen "$pid"
by alice gpunice resume --job "$held"
wait_for 30 eval "! is_frozen $pid"

step 'A pause of its process is the same pause'
gpunice pause --pid "$pid"
queued_is "$held" '.state == "paused"'
refused 'an administrator has paused it' by alice gpunice resume --job "$held"
gpunice pause --queue
refused 'its queue is paused' gpunice resume --pid "$pid"
gpunice resume --queue
gpunice resume --job "$held"
wait_for 30 eval "! is_frozen $pid"

step 'Users take turns, and a failed part holds back what comes after it'
array=$(by alice gpunice submit --array 1-3 -- sh -c \
	'echo alice$GPUNICE_PART | tee -a order; [ $GPUNICE_PART != 2 ] || [ -e mended ] || exit 7')
last=$(by alice gpunice submit --after "$array" -- sh -c 'echo last >>order')
by bob gpunice submit --array 1-2 -- sh -c 'echo bob >>order' >/dev/null
install --mode 666 /dev/null order
by alice gpunice cancel "$held"
wait "$follower"
[[ ! -e /proc/$pid ]]
exits 7 by alice gpunice wait "$held" "$array" "$last" 2>refusal
expect_equal "$(<refusal)" "gpunice: job $held was cancelled
gpunice: job $array has failed in parts 2: exit status 7
gpunice: job $last was skipped"
expect_equal "$(xargs <order)" 'bob alice1 bob alice2 alice3'
by alice gpunice queue | tee listing
grep -q 'parts 2 failed; 1,3 done' listing

step 'A retry runs only what failed, and then what comes after it'
touch mended
: >order
by alice gpunice pause --queue
by alice gpunice retry "$array"
queued_is "$array" '.parts == {paused: "2", done: "1,3"}'
by alice gpunice resume --queue
by alice gpunice wait
expect_equal "$(xargs <order)" 'alice2 last'
expect_equal "$(by alice gpunice log "$array" --parts 2-3 | xargs)" \
	'==> part 2 <== alice2 gpunice: attempt 2 alice2 ==> part 3 <== alice3'

step 'Finished jobs count towards the limit until they are cleaned away'
by alice gpunice pause --queue
by alice gpunice submit --array 1-10000 -- true
refused 'may have 20000 jobs' by alice gpunice submit --array 1-9995 -- true
by alice gpunice clean
expect_equal "$(ls /var/log/gpunice/1000)" ''
by alice gpunice submit --array 1-9995 -- true
