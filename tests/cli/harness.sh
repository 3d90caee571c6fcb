# shellcheck shell=bash
# Runs every function named test_* of a script, each in a subshell that stops at its first failed command.

# shellcheck source=tests/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../common.sh"
out=$scratch/out
err=$scratch/err

fail() {
	echo "$*"
	tail -n 20 "$out" "$err"
	exit 1
}

# expect STATUS COMMAND...: runs it with its output in $out and $err.
expect() {
	local status=0
	"${@:2}" >"$out" 2>"$err" || status=$?
	[[ $status == "$1" ]] || fail "exit status $status, not $1: ${*:2}"
}

# has FILE PATTERN
has() { grep -Eq -- "$2" "$1" || fail "nothing matches '$2'"; }
lacks() { ! grep -Eq -- "$2" "$1" || fail "something matches '$2'"; }
same() { [[ $1 == "$2" ]] || fail "'$1' is not '$2'"; }

# refuses STATUS PATTERN COMMAND...: one line on stderr, and nothing on stdout.
refuses() {
	expect "$1" "${@:3}"
	has "$err" "$2"
	same "$(wc -l <"$err") $(wc -c <"$out")" "1 0"
}

eventually() {
	for _ in {1..600}; do
		! "$@" || return 0
		sleep 0.1
	done
	fail "never true: $*"
}

# ONLY, if set, is a pattern for the names of the tests to run.
run_tests() {
	local passed=0 failed=0 name status
	set +e
	for name in $(compgen -A function test_ | grep -E "${ONLY:-}"); do
		: >"$out" 2>"$err"
		(
			set -e
			"$name"
		)
		status=$?
		if ((status == 0)); then
			echo "ok     $name"
			passed=$((passed + 1))
		else
			echo "FAILED $name"
			failed=$((failed + 1))
		fi
	done
	echo "$passed passed, $failed failed"
	((failed == 0 && passed > 0))
}
