#!/bin/bash
# What the queue keeps through kills, a reboot, a full disk and resets of a GPU.
# timeout: 500
# shellcheck disable=SC2016 # the jobs' shells expand these
# shellcheck source=tests/vm/guest/queue.sh
. /bed/guest/queue.sh
begin_queue_case </dev/null
open_session alice

step 'The outcome of a job that ends while the service is down is kept'
mkfifo --mode 666 gate
install --mode 666 /dev/null once
ends=$(by alice gpunice submit --gpu-fraction 1/3 -- sh -c 'echo >>once; read _ <gate; exit 5')
cut=$(by alice gpunice submit --gpu-fraction 1/3 -- sh -c 'echo >>once; sleep 600')
again=$(by alice gpunice submit --gpu-fraction 1/3 --retries 1 -- sh -c \
	'echo >>once; [ $GPUNICE_ATTEMPT = 2 ] || sleep 600')
waiting=$(by alice gpunice submit -- true)
wait_for 60 eval '[[ $(wc -l <once) == 3 ]]'
systemctl stop gpunice
echo >gate
wait_for 30 eval "! systemctl --quiet is-active gpu-queue-$ends-0-1"

step 'After a reboot, only a job with retries starts again'
# As at a power cut, they get no time to say anything, and the next service finds another boot's id.
echo 1 >/sys/fs/cgroup/gpunice.slice/cgroup.kill
systemctl stop gpunice.slice
cat /proc/sys/kernel/random/uuid >/run/other-boot
drop_in=/run/systemd/system/gpunice.service.d/other-boot.conf
printf '[Service]\nBindReadOnlyPaths=/run/other-boot:/proc/sys/kernel/random/boot_id\n' | install -D -m 644 /dev/stdin "$drop_in"
systemctl daemon-reload
systemctl start gpunice
rm "$drop_in"
systemctl daemon-reload
by alice gpunice wait "$waiting" "$again"
expect_queued "$ends" '.state == "failed" and .exit_status == 5'
expect_queued "$cut" '.state == "interrupted" and .reason == "cut off by a reboot"'
expect_equal "$(wc -l <once)" 4

step 'A full disk refuses new jobs, loses none, and lets them be paused and cancelled'
systemctl stop gpunice
mount -t tmpfs -o size=1M,mode=700 small "$STORE"
systemctl start gpunice
first=$(by alice gpunice submit --gpu-fraction 0.5 -- sh -c 'echo >first; read _ <gate; exit 3')
filling=$(by alice gpunice submit --gpu-fraction 0.5 -- sh -c 'echo $$ >pid; exec sleep 600')
second=$(by alice gpunice submit -- true)
wait_for 60 test -e first -a -s pid
expect_failure cp /dev/zero "$STORE/filler" 2>/dev/null
refused 'cannot submit the job: .*No space left' by alice gpunice submit -- true
# More changes than the room that is set aside can hold.
for _ in {1..12}; do
	gpunice pause --job "$second"
	gpunice resume --job "$second"
done
by alice gpunice pause --job "$filling"
wait_for 30 is_frozen "$(<pid)"
by alice gpunice cancel "$filling"
echo >gate
wait_for 30 eval "! systemctl --quiet is-active gpu-queue-$first-0-1"
expect_queued "$first" '.state == "failed"'
queued_is "$second" '.attempts == 0'
kill_often 1 1
rm "$STORE/filler"
by alice gpunice wait "$second"
expect_queued "$first" '.exit_status == 3 and .attempts == 1'
systemctl stop gpunice
umount "$STORE"
systemctl reset-failed gpunice 2>/dev/null || :
systemctl start gpunice

step 'A job waits for room for its log'
mount -t tmpfs -o size=64K,mode=700,uid=1000 small /var/log/gpunice/1000
expect_failure cp /dev/zero /var/log/gpunice/1000/filler 2>/dev/null
talker=$(by alice gpunice submit -- echo heard)
expect_queued "$talker" '.reason == "the disk has no room for its log"'
rm /var/log/gpunice/1000/filler
by alice gpunice wait "$talker"
expect_equal "$(by alice gpunice log "$talker")" heard
umount /var/log/gpunice/1000

step 'Kills at seeded moments'
RANDOM=5
survive_kills 3 2500 0.5
