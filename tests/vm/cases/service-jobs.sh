#!/bin/bash
# Which processes count as one job, and whose rules they get.
# timeout: 300
# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh
begin_service_case <<'EOF'
[Rule limited]
Executable=limited
MemoryMax=64M

[Rule favoured]
Executable=/usr/local/bin/favoured
Priority=high

[Rule script]
CommandLine=train.sh
MemoryMax=70M
EOF
load_simgpu name=i915
copy_client limited
copy_client favoured
log_in alice
mkfifo --mode 666 /tmp/keyboard

step 'A script is matched by its command line'
echo 'read -r _ <>/tmp/keyboard' >/tmp/train.sh
script=$(spawn alice sh -c "s=train; exec bash /tmp/\$s.sh 9<>$SIMGPU")
wait_for 30 cgroup_reads "$script" memory.max 73400320
kill "$script"

step 'High goes to the process that the rule names, and not to others in its job'
supervisor=$(spawn alice gpunice run -- sh -c \
	"favoured --stay $SIMGPU & read -r _ </tmp/keyboard; simgpu-client --stay $SIMGPU & wait")
wait_for 30 pgrep --exact favoured
wait_for 30 has_priority "$(pgrep --exact favoured)" 1023
echo >/tmp/keyboard
wait_for 30 pgrep --exact simgpu-client
other=$(pgrep --exact simgpu-client)
expect_job "$(pgrep --parent "$supervisor")" "any(.processes[]; .pid == $other)"
wait_for 30 stands_still fdinfo_value "$other" simgpu-priority
has_priority "$other" 0
kill "$supervisor"

step 'A terminal that once needed a scope does not get the limits of what is started in it'
terminal=$(spawn alice bash -c "exec 9<>$SIMGPU; while read -r line; do eval \"\$line\"; done <>/tmp/keyboard")
expect_job "$terminal" true
as_user alice gpunice pause "$terminal"
wait_for 30 is_frozen "$terminal"
as_user alice gpunice resume "$terminal"
echo "limited --stay $SIMGPU &" >/tmp/keyboard
wait_for 30 pgrep --exact limited
limited=$(pgrep --exact limited)
wait_for 30 cgroup_reads "$limited" memory.max 67108864
cgroup_reads "$terminal" memory.max max
kill "$limited"

step "A process that has become root's is no longer its first user's to change"
install --mode 4755 /usr/bin/setpriv /usr/local/bin/become
as_user alice gpunice set "$terminal" --memory-max 90M
wait_for 30 cgroup_reads "$terminal" memory.max 94371840
echo 'exec become --reuid 0 --regid 0 --clear-groups sleep 600' >/tmp/keyboard
wait_for 30 grep -qx sleep "/proc/$terminal/comm"
rm /usr/local/bin/become
refused "another user's program" as_user alice gpunice pause "$terminal"
wait_for 30 cgroup_reads "$terminal" memory.max max
kill "$terminal"
