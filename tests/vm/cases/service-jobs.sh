#!/bin/bash
# Which processes count as one job, and whose rules they get.
# timeout: 400
# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh
begin_service_case <<'EOF'
[Rule limited]
Executable=limited
MemoryMax=64M

[Rule favoured]
Executable=/usr/local/bin/favoured
Priority=high

[Rule root]
User=root
CommandLine=--stay
CommandLine=takes-root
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

step 'A set-user-ID program speaks neither for root nor for the user who started it'
chmod 600 "$RULES" # so that the service alone refuses
setpriv --ruid alice --euid bob --regid bob --init-groups gpunice run --memory-max 1G limited --stay "$SIMGPU" &
expect_job .pid '.name == "limited" and .settings.MemoryMax.value == "64M"'
refused "another user's program" as_user alice gpunice pause limited
kill $!
install --mode 4755 /usr/bin/perl /usr/local/bin/takes-root
# shellcheck disable=SC2016 # Perl's
echo '$< = 0; open(my $gpu, "+<", "'"$SIMGPU"'") or die; sleep 600' >/tmp/takes-root.pl
rooted=$(spawn alice takes-root /tmp/takes-root.pl)
expect_job "$rooted" '.uid == 0 and .gpus != [] and .settings == {}'
rm /usr/local/bin/takes-root
simgpu-client --stay "$SIMGPU" &
wait_for 30 has_priority $! 1023
has_priority "$rooted" 0
kill "$rooted" $!

step "A page is adopted only from its owner's processes"
maker=$(spawn alice layered-client "$SIMGPU" 20)
expect_job "$maker" '.layer != "absent"'
exec 8<>"$(find "/proc/$maker/fd" -lname '/memfd:gpunice*')"
kill "$maker"
systemctl stop gpunice
holders=()
for user in root bob alice; do
	setpriv --reuid "$user" --regid "$user" --init-groups sleep 600 &
	holders+=($!)
	wait_for 30 grep -qx sleep "/proc/$!/comm"
done
exec 8>&-
systemctl start gpunice
expect_job "${holders[2]}" '.layer != "absent"'
jq --exit-status '[.jobs[] | select(.name == "sleep" and .layer != "absent")] | length == 1' status.json
kill "${holders[@]}"

step "A process is found on its job's page from any pid namespace"
gpunice run unshare --pid --fork layered-client "$SIMGPU" 3000 &
outer=$!
unshare --pid --fork --mount-proc --kill-child gpunice run unshare --pid --fork layered-client "$SIMGPU" 3000 &
wait_for 30 exceeds 1 pgrep --count --exact layered-client
for pid in $(pgrep --exact layered-client); do
	wait_for 60 service_logged GPUNICE_EVENT=stall "GPUNICE_PID=$pid"
done
kill -KILL $! "$outer"

step "A rule follows root's symbolic links as they change, and a user's never earns high"
copy_client linked
ln -s linked /usr/local/bin/roots-link
as_user alice ln -s /usr/local/bin/simgpu-client /var/tmp/alices-link
for link in /usr/local/bin/roots-link /var/tmp/alices-link; do
	printf '[Rule %s]\nExecutable=%s\nPriority=high\nCPUWeight=50\n' "${link##*/}" "$link" >>"$RULES"
done
systemctl reload gpunice
gpunice check-config 2>&1 >/dev/null | grep 'alices-link .*never earns Priority=high'
pid=$(spawn alice /var/tmp/alices-link --stay "$SIMGPU")
expect_job "$pid" '.settings | keys == ["CPUWeight"]'
copy_client upgraded
ln -sf upgraded /usr/local/bin/roots-link
sleep 1 # for which links are not looked at again
wait_for 30 has_priority "$(spawn alice upgraded --stay "$SIMGPU")" 1023
rm /usr/local/bin/roots-link /var/tmp/alices-link
