#!/bin/bash
# Users' own rules, which the service reads with their rights.
# timeout: 600
# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh
begin_service_case <<'EOF'
[Rule site]
Executable=bounded
Share=40%
EOF
trap 'rm -rf /home/{alice,bob}/.config/{gpunice,environment.d/*protect*} /home/alice/elsewhere; end_service_case' EXIT
load_simgpu name=i915
copy_client cruncher
copy_client bounded
copy_client exempt opencl-client
log_in alice
log_in bob
own=/home/alice/.config/gpunice/rules.conf

# write_own TEXT: by hand, with no word to the service.
write_own() { printf '%b' "$1" | as_user alice tee "$own" >/dev/null; }
readers() { journalctl --quiet --since "@$CASE_START" _PID=1 | grep -c 'Started gpunice-rules-' || :; }

step "A rule reaches its user's running programs, and nobody else's"
pid=$(spawn alice cruncher --stay "$SIMGPU")
others=$(spawn bob cruncher --stay "$SIMGPU")
expect_job "$pid" '.settings == {}'
expect_equal "$(readers)" 0
as_user alice gpunice rule add cruncher --share 30 --priority low --demote always
expect_job "$pid" ".rules == \"cruncher\" and .settings.Share.value == \"30%\" and .settings.Share.origin == \"$own:5\""
wait_for 30 has_priority "$pid" -1023
second=$(spawn alice env -i /usr/local/bin/cruncher --stay "$SIMGPU")
expect_job "$second" '.settings.Share.value == "30%"'
expect_job "$others" '.settings == {}'
expect_equal "$(readers)" 1
as_user alice gpunice set "$second" --share 80
expect_job "$second" '.settings.Share.value == "80%"'
systemctl restart gpunice
expect_job "$pid" '.settings.Share.value == "30%"'
as_user alice gpunice rule remove cruncher
expect_job "$pid" '.settings == {}'
wait_for 30 has_priority "$pid" 0
kill "$second" "$others"

step 'A file that was edited by hand holds from the start of the next program, and loosens nothing'
refused "would loosen Share=40%, which is set in $RULES:3" as_user alice gpunice rule add bounded --share 50
write_own '[Rule all]\nExecutable=bounded cruncher\nShare=90%\nMemoryMax=300M\n'
bounded=$(spawn alice bounded --stay "$SIMGPU")
expect_job "$bounded" '.settings.Share.value == "40%" and .settings.MemoryMax.value == "300M"'
expect_job "$pid" '.settings.Share.value == "90%"'
write_own '[Rule shell]\nCommandLine=memory.max\nMemoryMax=200M\n[Rule cruncher]\nExecutable=cruncher\nShare=20%\n'
# shellcheck disable=SC2016
spawn alice gpunice run sh -c 'cat "/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)/memory.max"' >/dev/null
wait_for 60 grep -qx $((200 << 20)) /tmp/spawned-alice
kill "$bounded"

step 'A mistake keeps the last good rules'
write_own '[Rule cruncher]\nExecutable=cruncher\nSecret=1\n'
bounded=$(spawn alice bounded --stay "$SIMGPU")
wait_for 30 service_logged --grep "refused at $own:3"
expect_failure service_logged --grep Secret
expect_job "$pid" '.settings.Share.value == "20%"'
kill "$bounded"

# starts_with CONDITION: for a new program of alice's, and so for the old one.
starts_with() {
	local fresh
	fresh=$(spawn alice cruncher --stay "$SIMGPU")

	expect_job "$fresh" "$1"
	expect_job "$pid" "$1"
	kill "$fresh"
}

step 'The file is read with the rights of its user, and only up to a size'
printf '[Rule cruncher]\nExecutable=cruncher\nShare=7%%\n' >/home/alice/linked.conf
chmod 600 /home/alice/linked.conf
as_user alice ln -sf /home/alice/linked.conf "$own"
starts_with '.settings == {}'
chown alice /home/alice/linked.conf
starts_with '.settings.Share.value == "7%"'
printf '#%70000s\n' '' >>/home/alice/linked.conf
starts_with '.settings == {}'
rm "$own" /home/alice/linked.conf

step 'XDG_CONFIG_HOME may be anywhere, also for programs that lack it'
as_user alice env XDG_CONFIG_HOME=/home/alice/elsewhere gpunice rule add cruncher --share 15
starts_with '.settings.Share.value == "15%"'
kill "$pid"

step 'Under gpunice protect a program is sliced, unless a rule of its user exempts it'
as_user bob gpunice protect on
as_user bob gpunice rule add exempt --priority normal
pid=$(spawn bob opencl-client compute /tmp/progress-protected)
exempt=$(spawn bob exempt compute /tmp/progress-exempt)
wait_for 120 job_is "$pid" '.layer == "slicing" and .settings == {}'
wait_for 120 job_is "$exempt" '.layer == "passive"'
gpunice status | grep "$pid .*: sliced by gpunice protect"
kill "$pid" "$exempt"
