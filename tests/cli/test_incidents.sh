#!/bin/bash
# gpunice incidents, on logs and on journal files that are made here.
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"
export TZ=UTC

amd='amdgpu 0000:03:00.0:'
timeout="$amd ring gfx timeout, signaled seq=1, emitted seq=2"
incidents() { "$gpunice" incidents "$@"; }

# The values of some keys, for each incident in $out.
values() {
	local line key
	while read -r line; do
		for key; do
			sed -nE "s/.*\"$key\":\"?([^\",]*).*/\\1/p" <<<"$line"
		done
	done <"$out" | paste -sd ' '
}

test_a_log_is_explained() {
	expect 0 incidents --from - <<<'[5.0] NVRM: Xid (PCI:0000:01:00): 109, pid=70, name=job, Ch 1'
	has "$out" '^Line 1, at 5.0: GPU 0000:01:00.0 \(nvidia\) hung \(Xid 109\).* job \(pid 70\)'
	has "$out" 'Xid 109 means that a program did not give up the GPU'
	has "$out" 'victim'
	has "$out" 'What to do'
}

test_json_has_null_for_what_is_unknown() {
	expect 0 incidents --json --from - <<<'v3d fec00000.v3d: Resetting GPU for hang.'
	has "$out" '^\{"driver":"v3d","device":null,"kind":"hang","process":null,"pid":null,"outcome":"unknown","gpu":"fec00000.v3d",'
	expect 0 incidents --json --from /dev/null
	same "$(<"$out")" '[]'
}

test_a_name_stays_text() {
	printf '%s\n%s Process "\033]0;x\a pid 70 thread a pid 71\n' "$timeout" "$amd" >"$scratch/log"
	expect 0 incidents --from "$scratch/log"
	has "$out" 'of "\\x1b\]0;x\\x07 \(pid 70\)'
	expect 0 incidents --json --from "$scratch/log"
	has "$out" '"process":"\\"\\\\x1b\]0;x\\\\x07"'
}

test_junk_and_long_lines_are_skipped_with_a_word() {
	{
		cat "$gpunice"
		head -c 3000000 /dev/zero | tr '\0' '['
		printf '\nv3d 0.v3d: MMU error from client L2T\n'
	} >"$scratch/log"
	expect 0 incidents --json --from "$scratch/log"
	has "$out" '"gpu":"0.v3d"'
	has "$err" 'lines are binary or far too long'
}

test_errors_that_are_not_understood_are_shown() {
	printf '[1.0] %s\n' 'usb 1-1: reset failed' "$amd the "$'\033'"new engine is stuck" >"$scratch/log"
	expect 0 incidents --json --from "$scratch/log"
	same "$(<"$out")" '[]'
	has "$err" '^gpunice: 1 line looks like a GPU error'
	has "$err" 'line 2: amdgpu .* the \\x1bnew engine is stuck$'
	expect 0 incidents --from "$scratch/log"
	lacks "$out" 'No GPU incidents'

	refuses 0 'standard input is empty' incidents --from - </dev/null
	expect 0 incidents --from - <<<"$amd MODE2 reset"
	same "$(<"$out") $(wc -c <"$err")" 'No GPU incidents. 0'
}

test_mistakes_are_named() {
	refuses 1 'missing: No such file' incidents --json --from "$scratch/missing"
	refuses 1 'Is a directory' incidents --from "$scratch"
	refuses 2 'do not go with --from' incidents --from - --boot 0
	refuses 2 "'soon' is not a time" incidents --since soon
	refuses 2 "'last' is not a boot" incidents --boot last
	mkdir "$scratch/empty"
	refuses 1 'no journal files' incidents --directory "$scratch/empty"
}

# entry BOOT SECONDS FIELD...: in the journal's export format. Boot N starts on January N, 2026.
entry() {
	printf '__REALTIME_TIMESTAMP=%d000000\n__MONOTONIC_TIMESTAMP=%d000000\n_BOOT_ID=%032d\n' \
		$((1767139200 + $1 * 86400 + $2)) "$2" "$1"
	printf '%s\n' "${@:3}" ''
}

kernel() { entry "$1" "$2" _TRANSPORT=kernel SYSLOG_FACILITY=0 SYSLOG_IDENTIFIER=kernel "MESSAGE=$3"; }

# service BOOT SECONDS MESSAGE_ID ID FIRST LAST FIELD...
service() {
	entry "$1" "$2" _TRANSPORT=journal "_UID=${uid:-0}" "_SYSTEMD_UNIT=${unit:-gpunice.service}" "MESSAGE_ID=$3" \
		"GPUNICE_INCIDENT=$4" "GPUNICE_FIRST_MONOTONIC_USEC=${5}000000" "GPUNICE_LAST_MONOTONIC_USEC=${6}000000" \
		GPUNICE_GPU=0000:03:00.0 GPUNICE_DRIVER=amdgpu GPUNICE_KIND=hang "${@:7}"
}

write_journal() {
	local opened=5c1f0b6e8a2d4f7c9b3e6d4a1f8c2e70 closed=a7d43e91c05b4e28b6f19c3d7e52a084
	kernel 1 100 "$timeout"
	service 1 100 $opened storm 100 100
	kernel 1 101 "$amd GPU reset(1) succeeded!"
	kernel 1 105 'NVRM: Xid (PCI:0000:01:00): 31, pid=80, name=other, Ch 1'
	kernel 1 110 "$timeout"
	kernel 1 111 "$amd GPU reset(2) succeeded!"
	service 1 141 $closed storm 100 111 GPUNICE_OUTCOME=recovered GPUNICE_RESETS=2 GPUNICE_STEPS=hold

	# This boot freezes before the service can close the incident.
	kernel 2 100 "$timeout"
	service 2 100 $opened freeze 100 100 GPUNICE_RESETS=1
	kernel 2 104 "$amd GPU reset(1) failed"

	entry 3 10 _TRANSPORT=kernel SYSLOG_FACILITY=1 "MESSAGE=$timeout"
	entry 3 11 _TRANSPORT=syslog SYSLOG_FACILITY=0 SYSLOG_IDENTIFIER=kernel "MESSAGE=$timeout"
	uid=1000 service 3 12 $opened forged 12 12
	unit=other.service service 3 13 $opened forged 13 13
}

test_the_journal_gives_each_incident_once() {
	local journal=(incidents --json --directory "$scratch/journal")
	mkdir "$scratch/journal"
	write_journal | /usr/lib/systemd/systemd-journal-remote -o "$scratch/journal/made.journal" - 2>"$err"

	expect 0 "${journal[@]}"
	same "$(values id outcome resets)" 'storm recovered 2 null unknown 0 freeze failed 1'
	same "$(values time)" '2026-01-01T00:01:40Z 2026-01-01T00:01:45Z 2026-01-02T00:01:40Z'
	expect 0 "${journal[@]}" --boot 0
	same "$(<"$out")" '[]'
	expect 0 "${journal[@]}" --boot -1
	same "$(values id)" freeze
	expect 0 "${journal[@]}" --boot 1
	same "$(values id)" 'storm null'
	expect 0 "${journal[@]}" --since '2026-01-01 00:01:50'
	same "$(values id)" 'storm freeze'
	refuses 1 'no boot -3' "${journal[@]}" --boot -3
	refuses 1 'no boot 4' "${journal[@]}" --boot 4
}

test_every_format_of_journalctl_gives_the_same() {
	local format fault=$'mali fb000000.gpu: Unhandled Page fault in AS1 at VA 0x0\nReason: none\npid: 90'
	mkdir "$scratch/formats"
	{
		kernel 1 100 "$timeout"
		kernel 1 101 "$amd GPU reset(1) succeeded!"
		kernel 1 105 'NVRM: Xid (PCI:0000:01:00): 31, pid=80, name=other, Ch 1'
		kernel 2 100 "$timeout"
		kernel 2 104 "$amd GPU reset(1) failed"
		entry 3 10 _TRANSPORT=syslog SYSLOG_IDENTIFIER=forger _PID=5 "MESSAGE=$timeout"
		kernel 4 10 "$amd the new engine is stuck"
		# A value with several lines is its length and its bytes.
		entry 4 20 _TRANSPORT=kernel SYSLOG_FACILITY=0 SYSLOG_IDENTIFIER=kernel MESSAGE | head -c -1
		printf '%b%s\n\n' "\\x$(printf %x ${#fault})\\0\\0\\0\\0\\0\\0\\0" "$fault"
	} | /usr/lib/systemd/systemd-journal-remote -o "$scratch/formats/made.journal" - 2>"$err"

	for format in short short-iso short-monotonic json json-pretty json-sse json-seq verbose export; do
		journalctl --directory "$scratch/formats" --output "$format" >"$scratch/log"
		expect 0 incidents --json --from "$scratch/log"
		same "$format $(values pid outcome)" "$format null recovered 80 unknown null failed 90 unknown"
		has "$err" 'the new engine is stuck'
	done
	journalctl --directory "$scratch/formats" --output json --reverse | jq --slurp . >"$scratch/log"
	expect 0 incidents --json --from "$scratch/log"
	same "$(values time | cut -d ' ' -f 1)" 2026-01-01T00:01:40.000000Z
	expect 0 incidents --directory "$scratch/formats"
	has "$err" '^gpunice: 1 line looks like a GPU error'
}

run_tests
