#!/bin/bash
# Stands in for the docker command, with bubblewrap. As under Docker, the container is no descendant of this
# client, and outlives it: a daemon starts it. Its program is PID 1, and has only the variables that were given.
# The image is the host's /usr and /etc. ENGINE_STATE is a directory, in which the daemon reads a FIFO.
set -euo pipefail
cd "$ENGINE_STATE"

serve() {
	while read -r id; do
		{
			mapfile -d '' words <"$id/words"
			status=0
			bwrap --as-pid-1 --info-fd 3 "${words[@]}" 3>"$id/info" >"$id/out" 2>"$id/err" </dev/null || status=$?
			echo "$status" >"$id/ending" && mv "$id/ending" "$id/status"
		} &
	done <>requests
}

await() {
	until [[ -e $1/status ]]; do sleep 0.05; done
}

run() {
	local id detach='' ipc=(--unshare-ipc) source target
	local words=(--unshare-{user,pid,net,uts} --clearenv --setenv PATH /usr/bin --uid 77 --proc /proc --dev /dev --tmpfs /tmp)

	id=$(mktemp -d container.XXXXXX)
	for source in /usr /etc /sys; do words+=(--ro-bind "$source" "$source"); done
	for source in /bin /lib /lib64; do words+=(--symlink "usr$source" "$source"); done
	for (( ; ; )); do
		case $1 in
		--env=*) source=${1#*=} && words+=(--setenv "${source%%=*}" "${source#*=}") ;;
		--volume=*:ro) IFS=: read -r source target _ <<<"${1#*=}" && words+=(--ro-bind "$source" "$target") ;;
		--volume=*) IFS=: read -r source target <<<"${1#*=}" && words+=(--bind "$source" "$target") ;;
		--label=*) echo "label=${1#*=}" >"$id/label" ;;
		--ipc=host) ipc=() ;;
		--detach) detach=1 ;;
		--rm) ;;
		*) break ;;
		esac
		shift
	done
	printf '%s\0' "${words[@]}" "${ipc[@]}" "${@:2}" >"$id/words"
	echo "$id" >requests
	[[ -z $detach ]] || exit 0
	await "$id"
	cat "$id/out"
	cat "$id/err" >&2
	exit "$(<"$id/status")"
}

case $1 in
daemon) serve ;;
run) run "${@:2}" ;;
ps)
	for id in container.*; do
		[[ -e $id/status || $(<"$id/label") != "$4" ]] || echo "$id"
	done
	;;
wait) await "$2" ;;
stop) kill -KILL "$(jq '."child-pid"' "$4/info")" && await "$4" ;;
*) exit 125 ;;
esac
