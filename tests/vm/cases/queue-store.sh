#!/bin/bash
# What the queue's store keeps, what it must not, and what happens when it is damaged.
# timeout: 400
# shellcheck disable=SC2016 # the jobs' shells expand these
# shellcheck source=tests/vm/guest/queue.sh
. /bed/guest/queue.sh
begin_queue_case </dev/null
logs=/var/log/gpunice/0

step 'A bare wait reports an earlier failure, once'
failed=$(TOKEN=of-the-failed gpunice submit --gpu-fraction 0.5 -- sh -c 'exit 4')
good=$(TOKEN=of-the-good gpunice submit --gpu-fraction 0.5 -- true)
expect_queued "$failed" '.state == "failed"'
exits 4 gpunice wait
gpunice wait
refused 'did not succeed' gpunice submit --after "$failed" --after "$good" -- true

step 'An environment goes when no rerun can need it, and clean takes only its own files'
grep -rq of-the-failed "$STORE"
wait_for 30 eval '! grep -rq of-the-good "$STORE"'
touch "$logs/$failed.log.saved" "$logs/${failed}_1.log"
gpunice clean
expect_failure grep -r of-the-failed "$STORE"
expect_equal "$(cd $logs && echo *)" "$failed.log.saved ${failed}_1.log"

step "A deleted user's job does not pass to the next who gets the uid"
useradd --uid 2000 carol
open_session alice
SESSIONS[carol]=${SESSIONS[alice]}
gpunice pause --queue
left=$(by carol gpunice submit -- touch ran)
userdel carol
gpunice resume --queue
gpunice submit --wait -- true
queued_is "$left" '.state == "queued" and .user == "carol"'
useradd --uid 2000 dave
refused "another user's" as_user dave gpunice log "$left"
as_user dave gpunice wait
userdel dave
queued_is "$left" '.state == "cancelled" and .reason == "its owner has been deleted"'
[[ ! -e ran ]]

step 'A clean stop leaves one file'
systemctl stop gpunice
expect_equal "$(find "$STORE" -type f)" "$STORE/queue.db"
start_service

step 'A store that has lost its log is left alone, and doctor has the remedy'
gpunice pause --queue
last=$(gpunice submit -- true)
kill_service
rm "$STORE/queue.db-wal"
sha256sum "$STORE"/queue.db* >sums
start_service
refused 'is damaged: .*see gpunice doctor' gpunice submit -- true
service_logged GPUNICE_EVENT=queue-storage-failed
exits 1 as_user alice env "OCL_ICD_VENDORS=$STORE.none" gpunice doctor --json >findings
remedy=$(jq --exit-status --raw-output '.findings[] | select(.id == "queue-damaged").command' findings)
eval "${remedy//sudo /}"
expect_equal "$(cd "$STORE.damaged" && sha256sum queue.db*)" "$(sed "s|$STORE/||" sums)"
expect_equal "$(gpunice submit --wait -- true)" $((last + 1))
service_logged GPUNICE_EVENT=queue-replaced
