#!/bin/bash
# Usage: test_check_config.sh BUILD_DIRECTORY
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"

conf=$(realpath "$(dirname "$0")/../../conf")
file=$scratch/a.conf
rule='[Rule a]\nExecutable=x\n'
export GPUNICE_DEFAULTS=$conf/defaults.conf GPUNICE_CONFIG_DIRECTORY=$scratch/etc

# reads TEXT [NORMAL_FORM]: both with printf's escapes.
reads() {
	printf '%b' "$1" >"$file"
	expect 0 "$gpunice" check-config "$file"
	same "$(<"$out")$(<"$err")" "$(printf '%b' "${2-${rule}Share=30%}")"
}

# rejects TEXT LINE PATTERN
rejects() {
	printf '%b' "$1" >"$file"
	refuses 1 "^$file:$2: .*$3" "$gpunice" check-config "$file"
}

letters() { head -c "$1" /dev/zero | tr '\0' a; }

test_spelling_does_no_harm() {
	reads "${rule}Share=30"
	reads '\xef\xbb\xbf[Rule a]\r\nExecutable=x\r\nShare=30%\r\n'
	reads '# old Mac\r[Rule a]\rExecutable=x\rShare=30%\r'
	reads '  [ RULE   A ]  \n\texecutable = x\n    SHARE\t=\t30 %  \n'
	reads '; Latin-1: \xe9\n[Rule "a"] # one\nExecutable="x" ; two\nShare='\''30%'\'' # \xe9\n'
	reads "#$(letters 60000)\n${rule}Share=30"
	reads "[Rule a]\nCommandLine=$(letters 4096)" "[Rule a]\nCommandLine=$(letters 4096)"
	reads '' ''
}

test_repeated_sections_and_keys_add_up() {
	reads '[Rule a]\nShare=10\n[Rule a]\nExecutable=x x\nShare=30\nCPUWeight=5\nCPUWeight=\n'
	reads '[Rule a]\nUnit=b\nExecutable=z "/a b/c"\nDevice=0A:00.0\nMemoryMax=1024M\n' \
		'[Rule a]\nExecutable="/a b/c"\nExecutable=z\nUnit=b.service\nDevice=0000:0a:00.0\nMemoryMax=1G'
	reads "[Rule $(letters 60)1]\nUser=1\n[Rule $(letters 60)2]\nUser=2\n" \
		"[Rule $(letters 60)1]\nUser=1\n\n[Rule $(letters 60)2]\nUser=2"
}

test_a_misspelling_gets_the_nearest_name() {
	rejects "${rule}Shaer=30" 3 'nearest is Share=$'
	rejects "${rule}time-slice=4ms" 3 'nearest is TimeSlice=$'
	rejects "${rule}Exe=y" 3 'nearest is Executable=$'
	rejects '[Compositor]\nGPUMemLow=1G' 2 'nearest is GPUMemoryLow=$'
	for key in Nice Owner Colour Path; do
		rejects "${rule}$key=1" 3 "'$key' is not a key of \[Rule\]; see man gpunice.conf$"
	done
	rejects '[General]\n' 1 'not a section; see man gpunice.conf$'
	rejects '\n[Compositer]\n' 2 'nearest is \[Compositor\]$'
	rejects '[Rules a]\n' 1 'nearest is \[Rule NAME\]$'
	rejects '[Compositor]\nShare=30' 2 'belongs in a \[Rule\] section'
	rejects 'Share=30' 1 'belongs in a \[Rule\] section'
}

test_bad_lines_and_values_are_refused() {
	rejects "${rule}Share 30\nShare=x" 3 'not Key=Value'
	rejects '[Rule a\n' 1 'closing \]'
	rejects '[Rule a] Share=30\n' 1 'its own line'
	rejects '[Rule]\n' 1 'no name'
	rejects "${rule}TimeSlice=4" 3 'has no unit'
	rejects "${rule}Share=130%" 3 'out of range'
	rejects '[Compositor]\nPriority=low' 2 'use normal to high'
	rejects '\xff\xfe[\x00R\x00' 1 'UTF-16'
	rejects "${rule}User=\xe9" 3 'not UTF-8'
}

test_what_would_match_the_wrong_programs_is_refused() {
	rejects '\n[Rule a]\nShare=30' 2 'matches nothing'
	rejects "${rule}User=\nShare=30" 3 'User= has no value'
	rejects "${rule}Executable=a, b" 3 'comma'
	rejects "${rule}Executable=/opt/My App/run" 3 'in quotes'
	rejects "${rule}Executable=python3 train.py" 3 'CommandLine='
	rejects "${rule}Executable=hashcat -m 0" 3 'CommandLine='
	rejects "${rule}Executable=\"a" 3 'closing quote'
	rejects "${rule}Executable=\xe2\x80\x9ca" 3 'typographic quote'
	rejects "${rule}Executable=\"a b\"" 3 'one pattern or several'
	rejects "${rule}Executable=\"/a/* */b/*\"" 3 'one pattern or several'
	rejects "${rule}Executable=a \\\\\n b" 3 'next line'
	rejects "${rule}CommandLine=sh -c a ; b" 3 'in quotes'
	rejects "${rule}CommandLine=python \"a b.py\"" 3 'whole pattern'
	rejects "${rule}Device=card0" 3 'PCI address'
	rejects "${rule}Unit=user.slice" 3 'service or a scope'
}

test_high_needs_an_identity() {
	local condition
	for condition in Executable=sway 'Executable=/usr/bin/*' 'Executable=/bin/sway sway' CommandLine=sway \
		Device=i915 'Unit=*'; do
		rejects "[Rule a]\nPriority=high\n$condition" 2 'any user could match'
	done
	for condition in Executable=/usr/bin/sway User=kiosk Unit=kiosk.service; do
		reads "[Rule a]\nPriority=high\n$condition" "[Rule a]\n$condition\nPriority=high"
	done
}

# warns PATH PATTERN
warns() {
	printf '[Rule a]\nExecutable=%s\nShare=30\n' "$1" >"$file"
	expect 0 "$gpunice" check-config "$file"
	has "$err" "\[Rule a\], Executable=$1 .*$2"
	has "$out" '^Share=30%$'
}

test_a_rule_that_can_never_match_is_explained() {
	mkdir --mode 777 "$scratch/open"
	ln -s "$gpunice" "$scratch/open/link"
	ln -s nowhere "$scratch/open/dangling"
	warns "$(realpath "$0")" 'is a script; use CommandLine='
	warns "$scratch/open" 'is a directory'
	warns "$conf/defaults.conf" 'not an executable'
	warns "$scratch/open/dangling" 'leads nowhere'
	warns "$scratch/open/link" 'a user can change.*never earns Priority=high'
	reads '[Rule a]\nExecutable=/bin/sh\nShare=30' '[Rule a]\nExecutable=/bin/sh\nShare=30%'
}

test_limits_are_stated() {
	rejects "#$(letters 65536)" 1 'longer than 64 KiB'
	rejects "${rule}Unit=$(letters 4096)" 3 'longer than 4096 bytes'
	rejects "${rule}CommandLine=$(letters 4097)" 3 'longer than 4096 bytes'
	rejects "[Rule $(letters 101)]" 1 'longer than 100 bytes'
	rejects "$(printf '[Rule %d]\n' {1..1001})" 1001 'more than 1000 rules'
	rejects "$rule$(printf 'User=%d\n' {1..30000})" '[0-9]+' 'exceed 512 KiB'
	refuses 1 'larger than 2 MiB' "$gpunice" check-config <(yes '#' 2>/dev/null)
}

test_text_stays_text() {
	rejects "${rule}Executable=\x1b[2J" 3 'U\+001B'
	rejects '[Rule a] \x1b[2J' 1 'x1b\[2J'
	refuses 1 '^a\\x1b: No such file' "$gpunice" check-config $'a\e'
}

test_usage() {
	refuses 1 'Is a directory' "$gpunice" check-config "$scratch"
	refuses 2 'one file' "$gpunice" check-config a b
	refuses 2 'not an option' "$gpunice" check-config --share 30
	expect 0 "$gpunice" check-config --help
	has "$out" '^Usage: gpunice check-config'
	"$gpunice" check-config >/dev/full 2>"$err" && fail 'a full disk went unnoticed'
	has "$err" 'cannot write'
}

test_all_files_together_give_one_normal_form() {
	mkdir -p "$scratch/etc/conf.d"
	cp "$conf/gpunice.conf" "$scratch/etc"
	printf '[Rule hashcat]\nShare=30\n' >"$scratch/etc/conf.d/mine.conf"
	expect 0 "$gpunice" check-config
	same "$(head -n 2 "$out" | xargs)" '[Compositor] Priority=high'
	same "$(grep -A 4 -F '[Rule hashcat]' "$out" | tail -n 2 | xargs)" 'Priority=low Share=30%'
	lacks "$out" '\.conf'
	cp "$out" "$file"
	expect 0 "$gpunice" check-config "$file"
	cmp "$out" "$file"
}

test_a_command_reaches_the_shell_as_it_was_typed() {
	# shellcheck disable=SC2016 # for the shell that gpunice starts
	local command='"/my dir/tell" "$GPUNICE_MESSAGE # %i" '\''a;b'\'''

	printf '  [watchdog]\r\n keepdumps = 0\r\n onincident = %s \r\n' "$command" >"$file"
	expect 0 "$gpunice" check-config "$file"
	same "$(<"$out")" $'[Watchdog]\nKeepDumps=0\nOnIncident='"$command"
	rejects $'[Watchdog]\nOnIncident=one ; two' 2 'may be a comment'
	rejects $'[Watchdog]\nResetLimit=0' 2 'out of range'
	rejects $'[Watchdog]\nRecovery=kill' 2 'log, hold or end'
}

test_the_commented_examples_are_valid() {
	sed -E 's/^#([^ ])/\1/' "$conf/gpunice.conf" | cat "$conf/defaults.conf" - >"$file"
	expect 0 "$gpunice" check-config "$file"
	has "$out" '^CPUQuota=200%$'
	has "$out" '^JobTimeout=5s$'
}

run_tests
