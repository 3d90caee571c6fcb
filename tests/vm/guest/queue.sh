# shellcheck shell=bash
# For cases that test the queue. Source it in place of service.sh.

# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh

# Starts the service with an empty queue, and with the rules on standard input.
begin_queue_case() {
	begin_service_case
	chmod 777 .
}

declare -A SESSIONS

# Gives the user a session for "by" to join.
open_session() {
	SESSIONS[$1]=$(cgroup_of "$(start_in_session "$1" sleep infinity)")
}

# by USER COMMAND...: runs it in the user's session, with our directory, environment and descriptors.
by() (
	# Without a home PoCL keeps its cache in /tmp, where another user's may be.
	export HOME=/home/$1
	echo "$BASHPID" >"${SESSIONS[$1]}/cgroup.procs"
	exec setpriv --reuid "$1" --regid "$1" --init-groups "${@:2}"
)

# queued_is ID JQ_CONDITION
queued_is() {
	gpunice queue --json "$1" >queue.json && jq --exit-status ".jobs[0] | $2" queue.json >/dev/null
}

# expect_queued ID JQ_CONDITION
expect_queued() {
	(wait_for 60 queued_is "$@") || fail "line ${BASH_LINENO[0]}: $(<queue.json)"
}

# exits STATUS COMMAND...
exits() {
	local status=0

	"${@:2}" || status=$?
	((status == $1)) || fail "line ${BASH_LINENO[0]}: exit status $status, not $1: ${*:2}"
}

has_restarted() {
	[[ $(service_pid) != @(0|"$1") ]]
}

# kill_often COUNT LONGEST_MS: kills the service at moments drawn from $RANDOM, counted from each start.
kill_often() {
	local pid delay_ms kills

	for ((kills = 0; kills < $1; kills++)); do
		pid=$(service_pid)
		delay_ms=$((RANDOM % $2))
		sleep "$((delay_ms / 1000)).$(printf %03d $((delay_ms % 1000)))"
		kill -KILL "$pid"
		wait_for 60 has_restarted "$pid"
		systemctl reset-failed gpunice 2>/dev/null || : # against systemd's limit on starts
	done
	systemctl start gpunice
}

# Submits, and kills the service meanwhile. Every job whose id was printed has to run once, and none twice.
# survive_kills COUNT LONGEST_MS SECONDS_BETWEEN_SUBMISSIONS
survive_kills() {
	local submitter printed

	rm -f ran printed enough
	by alice gpunice wait 2>/dev/null || : # so that earlier failures do not count below
	# shellcheck disable=SC2016 # the inner shells expand these
	by alice bash -c 'until [[ -e enough ]]; do
		gpunice submit --gpu-fraction 0.5 -- sh -c "echo \$GPUNICE_JOB >>ran; sleep 0.3" >>printed 2>/dev/null &&
			sleep "$0"
		sleep 0.2
	done' "$3" &
	submitter=$!
	kill_often "$1" "$2"
	wait_for 60 test -s printed
	touch enough
	wait "$submitter"
	mapfile -t printed <printed
	by alice gpunice wait "${printed[@]}"
	by alice gpunice wait
	expect_equal "twice: $(sort ran | uniq --repeated | xargs)" 'twice: '
	expect_equal "lost: $(comm -23 <(sort printed) <(sort ran) | xargs)" 'lost: '
	echo "$1 kills of the service: ${#printed[@]} ids printed, $(wc -l <ran) jobs run, none lost, none twice"
}
