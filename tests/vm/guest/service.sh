# shellcheck shell=bash
# For cases that test the installed service. Source it in place of lib.sh.

# shellcheck source=tests/vm/guest/lib.sh
. /bed/guest/lib.sh

RULES=/etc/gpunice/conf.d/test.conf
STORE=/var/lib/gpunice/queue

end_service_case() {
	systemctl stop gpunice.service gpunice.slice
	umount --quiet "$STORE" /var/log/gpunice/* 2>/dev/null || :
	# The next case starts as on a new machine: with no jobs, and not with this one's GPUs gone.
	rm -rf "$RULES" "$STORE"* /var/log/gpunice /run/gpunice/watchdog
	journalctl --quiet --unit gpunice --since "@$CASE_START" --output cat >journal
	expect_failure grep -E 'code=dumped|Sanitizer|runtime error|Watchdog timeout' journal
}

# Takes the rules on standard input.
begin_service_case() {
	begin_case
	trap end_service_case EXIT
	cat >"$RULES"
	systemctl reset-failed gpunice.service 2>/dev/null || :
	systemctl enable --quiet --now gpunice.service
}

# copy_client NAME [PROGRAM]: a copy under another name, for a rule to match.
copy_client() {
	cp "/usr/local/bin/${2:-simgpu-client}" "/usr/local/bin/$1"
}

# Logs the user in once, for the programs that spawn starts, and sets LOGIN_PID. A login takes seconds here.
log_in() {
	local pipe=/run/commands-$1

	rm -f "$pipe" "/tmp/spawned-$1"
	mkfifo --mode 666 "$pipe"
	# shellcheck disable=SC2016,SC2034 # the user's shell expands these
	LOGIN_PID=$(start_in_session "$1" bash -c 'while read -r line; do eval "$$line"; done <>"$$0"' "$pipe")
}

# spawn USER COMMAND...: starts it in the background in the user's login, and prints its pid.
spawn() {
	local answer=/tmp/pid-$SRANDOM

	echo "$(printf '%q ' "${@:2}")>>/tmp/spawned-$1 2>&1 & echo \$! >$answer" >"/run/commands-$1"
	wait_for 60 test -s "$answer"
	echo "$(<"$answer")"
}

service_pid() {
	systemctl show --value --property MainPID gpunice.service
}

# job_is PID JQ_CONDITION: about that process's job in gpunice status.
job_is() {
	gpunice status --json >status.json &&
		jq --exit-status "any(.jobs[]; .pid == $1 and ($2))" status.json >/dev/null
}

# expect_job PID JQ_CONDITION
expect_job() {
	(wait_for 30 job_is "$@") || fail "line ${BASH_LINENO[0]}: $(jq -c '.jobs[]' status.json)"
}

cgroup_of() {
	local line

	read -r line <"/proc/$1/cgroup"
	echo "/sys/fs/cgroup${line#0::}"
}

# cgroup_reads PID FILE TEXT
cgroup_reads() {
	local file
	file=$(cgroup_of "$1")/$2

	[[ -e $file && $(<"$file") == "$3" ]]
}

is_frozen() {
	grep -qx 'frozen 1' "$(cgroup_of "$1")/cgroup.events"
}

# has_priority PID LEVEL...: of each of its files on the test driver, as an i915 context priority.
has_priority() {
	[[ $(fdinfo_value "$1" simgpu-priority | xargs) == "${*:2}" ]]
}

gpu_time_ns() {
	fdinfo_value "$1" drm-engine-gfx | head -n 1
}

# exceeds NUMBER COMMAND...: nothing counts as 0, as for a program that has yet to open its GPU.
exceeds() {
	(($("${@:2}") + 0 > ${1:-0}))
}

# advances COMMAND...: waits until the number that it prints has grown, twice.
advances() {
	wait_for 30 exceeds "$("$@")" "$@"
	wait_for 30 exceeds "$("$@")" "$@"
}

# stands_still COMMAND...: true if the number that it prints stays the same for two seconds.
stands_still() {
	local before
	before=$("$@")

	sleep 2
	[[ $("$@") == "$before" ]]
}

# gpu_percent PID SECONDS
gpu_percent() {
	local used_ns start_us
	used_ns=$(gpu_time_ns "$1")
	start_us=${EPOCHREALTIME/./}

	sleep "$2"
	used_ns=$(($(gpu_time_ns "$1") - used_ns))
	echo $(((used_ns / (${EPOCHREALTIME/./} - start_us) + 5) / 10))
}

# refused PATTERN COMMAND...
refused() {
	expect_failure "${@:2}" 2>refusal
	grep -E -- "$1" refusal || fail "line ${BASH_LINENO[0]}: $(<refusal)"
}

service_logged() {
	journalctl --quiet --since "@$CASE_START" --output cat _SYSTEMD_UNIT=gpunice.service "$@" | grep .
}

# Kills the service, and keeps systemd from starting it again until start_service.
kill_service() {
	mkdir -p /run/systemd/system/gpunice.service.d
	printf '[Service]\nRestart=no\n' >/run/systemd/system/gpunice.service.d/no-restart.conf
	systemctl daemon-reload
	kill -KILL "$(service_pid)"
	wait_for 30 systemctl --quiet is-failed gpunice.service
	rm /run/systemd/system/gpunice.service.d/no-restart.conf
}

start_service() {
	systemctl daemon-reload
	systemctl reset-failed gpunice.service 2>/dev/null || :
	systemctl start gpunice.service
}

# job_counter PID KEY
job_counter() {
	gpunice status --json | jq ".jobs[] | select(.pid == $1) | .counters.$2 // 0"
}
