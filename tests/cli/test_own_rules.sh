#!/bin/bash
# gpunice rule, and gpunice run under a user's own rules.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"
use_pocl
file=$XDG_CONFIG_HOME/gpunice/rules.conf

# own FORMAT: starts a test with that file, and nothing in /etc.
own() {
	rm -rf "$XDG_CONFIG_HOME" "$GPUNICE_CONFIG_DIRECTORY" "$GPUNICE_DEFAULTS"
	mkdir -p "${file%/*}" "$GPUNICE_CONFIG_DIRECTORY"
	# shellcheck disable=SC2059
	printf "$1" | tee "$scratch/before" >"$file"
}

# shellcheck disable=SC2059
reads() { cmp <(printf "$1") "$file" || fail "the file reads: $(cat -A "$file")"; }
is_untouched() { cmp "$scratch/before" "$file" && same "$(ls -A "${file%/*}")" rules.conf; }

# share_is PERCENT ARGUMENT...: that gpunice run asks for.
share_is() {
	"$gpunice" run --report-json "$scratch/report" "${@:2}" >"$out" 2>"$err" </dev/null
	same "$(jq .share_asked_percent "$scratch/report")" "$1"
}

test_a_rule_is_added_listed_obeyed_and_removed() {
	own ''
	rm -r "$XDG_CONFIG_HOME"
	expect 0 "$gpunice" rule list
	same "$(<"$out")" "# $file"
	expect 0 "$gpunice" rule add load --share 30 --gpu-memory-max 8M
	reads '[Rule load]\nExecutable=load\nShare=30%%\nGPUMemoryMax=8M\n'
	expect 0 "$gpunice" check-config "$file"
	expect 0 "$gpunice" rule list
	has "$out" '^Share=30%$'
	share_is 30 "$load" allocate 16 0
	has "$out" 'allocated -'
	share_is 60 --share 60 --gpu-memory-max off "$load" allocate 16 0
	has "$out" 'allocated 0'
	share_is 100 true
	expect 0 "$gpunice" rule remove load
	share_is 100 "$load" allocate 16 0
	refuses 1 "no rule named 'load'" "$gpunice" rule remove load
	expect 0 env -u XDG_CONFIG_HOME HOME="$scratch/home" "$gpunice" rule add true
	has "$scratch/home/.config/gpunice/rules.conf" '^Priority=low$'
}

test_add_takes_every_setting_of_run() {
	flags_of() { "$gpunice" help "$1" | grep -oE '^  --[a-z-]+'; }
	same "$(flags_of run | grep -vxFf <(flags_of rule) | xargs)" '--device --report --report-json'
}

test_a_file_that_was_edited_by_hand_keeps_all_else() {
	local head='\xef\xbb\xbf# caf\xe9\r\n[rule  "Big"] ; mine\r\nexecutable = a b\r\n'
	local tail='\r\n# the other\r\n[Rule other]\r\nUser=0\r\nShare=9'

	own "$head  share = 10   # was 20\r\n$tail"
	expect 0 "$gpunice" rule add big --share 30 --time-slice 2ms
	reads "$head  share = 30%%   # was 20\r\nTimeSlice=2ms\r\n$tail\r\n"
	cp "$file" "$scratch/before"
	expect 0 "$gpunice" rule add new --share 5
	expect 0 "$gpunice" rule remove NEW
	is_untouched
	expect 0 "$gpunice" rule remove big
	reads "\xef\xbb\xbf# caf\xe9\r\n$tail\r\n"

	own '[Rule a]\nExecutable=true\nShare=1\n[Rule b]\nUser=nobody\n[Rule a]\nShare=;none\n'
	expect 0 "$gpunice" rule add a --share 40
	share_is 40 true
	expect 0 "$gpunice" rule remove a
	reads '[Rule b]\nUser=nobody\n'
}

test_a_name_matches_itself_alone() {
	own ''
	cp "$(type -P true)" "$scratch/my-prog"
	for name in 'my prog' 'my?prog' '*' 'a#b;c,d' "it's" '-x' '!x' 'a[b' "a\\" 'Über' MY-PROG train.py; do
		cp "$scratch/my-prog" "$scratch/$name"
		expect 0 "$gpunice" rule add --share 20 -- "$name"
		share_is 20 "$scratch/$name"
	done
	share_is 100 "$scratch/my-prog"
	share_is 20 true train.py
	share_is 100 true pretrain.py train.pyc
	expect 0 "$gpunice" rule add my-prog --share 25
	share_is 25 "$scratch/my-prog"
}

test_nothing_of_a_users_loosens_etc() {
	own ''
	printf '[Rule shipped]\nExecutable=env\nShare=10%%\n' >"$GPUNICE_DEFAULTS"
	printf '[Rule site]\nExecutable=true\nShare=50%%\n' >"$GPUNICE_CONFIG_DIRECTORY/gpunice.conf"
	refuses 1 'would loosen Share=50%, which is set in .*/etc/gpunice.conf:3' "$gpunice" rule add true --share 60
	refuses 1 'gpunice.conf:3' "$gpunice" rule add true --share-when-away 100
	refuses 1 'for the administrator' "$gpunice" rule add other --priority high
	is_untouched
	expect 0 "$gpunice" rule add env --share 70
	share_is 70 env true
	printf '[Rule site]\nExecutable=true\nShare=90%%\n' >"$file"
	share_is 50 true
	has "$err" 'rules.conf:3: Share=90% would loosen Share=50%, which is set in .*gpunice.conf:3'
	expect 0 "$gpunice" rule add true --share 20
	share_is 20 true
	share_is 50 --share 50 true
}

test_bad_input_damages_nothing() {
	own '[Rule a]\nExecutable=true\nShare=30\n'
	for name in '' ' ' /usr/bin/a $'a\nShare=1' 'a]' "$(printf 'x%.0s' {1..101})"; do
		refuses 2 "^gpunice: '" "$gpunice" rule add "$name" --share 5
	done
	refuses 1 'left as it was.*not UTF-8' "$gpunice" rule add $'\xff' --share 5
	refuses 2 'out of range' "$gpunice" rule add a --share 0
	refuses 2 'rule takes' "$gpunice" rule add --share 5
	refuses 2 'rule takes' "$gpunice" rule remove a --share 5
	refuses 2 'rule takes' "$gpunice" rule drop a
	(ulimit -f 0 && ! "$gpunice" rule add b --share 5 2>&1) | grep -q 'cannot write' || fail 'a full disk went unnoticed'
	is_untouched
}

test_a_file_with_a_mistake_is_named_and_left_alone() {
	while IFS='|' read -r text cause; do
		own "[Rule a]\nExecutable=true\nShare=30\n$text\n"
		for command in list 'add b --share 5' 'remove a'; do
			# shellcheck disable=SC2086
			refuses 1 "rules.conf:$cause" "$gpunice" rule $command
		done
		is_untouched
		share_is 100 true
		has "$err" "rules.conf:$cause.*without your own rules"
	done <<-'END'
		Shaer=5|4: .*nearest is Share=
		[Watchdog]\nOnIncident=true|4: .*only \[Rule NAME\]
		User=0\nPriority=high|5: .*administrator
		#%70000s|1: .*larger than 64 KiB
	END
	rm "$file" && mkfifo "$file"
	refuses 1 'not a regular file' timeout 60 "$gpunice" rule list
}

test_a_linked_file_stays_linked_and_changes_at_once_are_all_kept() {
	own ''
	echo '# dotfiles' >"$scratch/kept.conf"
	chmod 640 "$scratch/kept.conf"
	ln -sf "$scratch/kept.conf" "$file"
	for name in {a..h}; do "$gpunice" rule add "$name" 2>/dev/null & done
	wait
	same "$(stat -c %F "$file") $(stat -Lc %a "$file") $(grep -c '^\[Rule' "$file")" 'symbolic link 640 8'
}

test_help_explains_a_command() {
	same "$("$gpunice" help submit)" "$("$gpunice" submit --help)"
	same "$("$gpunice" help help)" "$("$gpunice" --help)"
	refuses 2 "'sumbit' is not a command" "$gpunice" help sumbit
}

run_tests
