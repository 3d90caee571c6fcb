#!/bin/bash
# The man pages, the help and the completions cover all that the program has.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/../cli/harness.sh"
top=$(realpath "$(dirname "$0")/../..")
export LC_ALL=C.UTF-8 PATH=$build:$PATH

mapfile -t commands < <(gpunice --help | sed -nE 's/^  ([a-z-]+) .*/\1/p')
"$build/tests/package/list-keys" >"$scratch/keys"

flags_of() { "$@" --help | sed -nE 's/^  (--[a-z-]+).*/\1/p' | sort; }

# section PAGE HEADING_PATTERN: its text, up to the next heading of the same level or a higher one.
section() {
	awk -v heading="^$2( |\$)" '$0 ~ heading { level = length($1); next }
		/^#+ / && length($1) <= level { exit }
		level' "$top/man/$1.scd"
}

test_each_command_has_help_with_an_example_and_its_flags_in_the_manual() {
	((${#commands[@]} >= 10)) || fail "only these commands were found: ${commands[*]}"
	for command in "${commands[@]}"; do
		expect 0 gpunice "$command" --help
		has "$out" "^Usage: gpunice $command\b"
		has "$out" "^Example: .*gpunice $command\b"
		section gpunice.1 "## gpunice $command" >"$out"
		[[ -s $out ]] || fail "gpunice(1) lacks the command $command"
		[[ $command != @(run|rule|set|submit) ]] || section gpunice.1 '# SETTINGS' >>"$out"
		same "$command: $(grep -oP -- '\*\K--[a-z-]+(?=\*)' "$out" | sort -u | comm -13 - <(flags_of gpunice "$command"))" \
			"$command: --help"
	done
}

test_the_manual_has_no_command_or_flag_that_the_program_lacks() {
	for command in "${commands[@]}"; do
		flags_of gpunice "$command"
	done >"$out"
	echo --version >>"$out"
	same "$(grep -ohP -- '\*\K--[a-z-]+' "$top"/man/gpunice.*.scd | grep -vxFf "$out")" ''
	same "$(sed -n 's/^## gpunice \([a-z-]*\).*/\1/p' "$top/man/gpunice.1.scd" | sort)" \
		"$(printf '%s\n' "${commands[@]}" | sort)"
}

test_each_key_is_in_its_section_of_the_manual() {
	has "$scratch/keys" '^Rule Share --share$'
	while read -r name key flag; do
		section gpunice.conf.5 "# .$name( NAME)?." >"$out"
		has "$out" "^(\*.*, )?\*$key=\*${flag:+, \*$flag\*}"
	done <"$scratch/keys"
}

test_the_services_flags_and_events_are_in_the_manual() {
	for flag in $(flags_of gpuniced); do
		has "$top/man/gpuniced.8.scd" "^\*.*$flag\*"
	done
	grep -rzohP 'log_event\(\s*LOG_\w+,\s*"\K[a-z-]+' "$top/service" | tr '\0' '\n' | sort -u >"$scratch/events"
	has "$scratch/events" '^gpu-added$'
	while read -r event; do
		has "$top/man/gpuniced.8.scd" "^\*(.*\*)?$event\*"
	done <"$scratch/events"
}

test_the_pages_render_without_warnings() {
	for page in "$top"/man/*.scd; do
		expect 0 env MANWIDTH=80 man --warnings --local-file "$build/man/$(basename "$page" .scd).in"
		has "$out" '^SEE ALSO'
		same "$(<"$err")" ''
	done
}

test_the_programs_and_the_package_have_one_version() {
	local version
	version=$(sed -n '1s/.*(\(.*\)).*/\1/p' "$top/debian/changelog")

	same "$(gpunice --version) $(gpuniced --version)" "gpunice $version gpuniced $version"
	has "$top/packaging/gpunice.spec" "^Version: +$version$"
	has "$top/packaging/PKGBUILD" "^pkgver=$version$"
}

test_links_in_the_docs_lead_somewhere() {
	for page in "$top"/README.md "$top"/docs/*.md; do
		while IFS='#' read -r file anchor; do
			file=$(dirname "$page")/${file:-$(basename "$page")}
			[[ -e $file ]] || fail "$page links to $file"
			[[ -z $anchor ]] || sed -nE '/^#+ /{s///; s/[^[:alnum:] -]//g; y/ /-/; p}' "$file" |
				grep -ix -- "$anchor" >/dev/null || fail "$page links to $file#$anchor"
		done < <(grep -oP '\]\(\K[^):]+(?=\))' "$page")
	done
	for file in $(grep -ohP '_\K[a-z-]+\.md' "$top"/man/*.scd) $(ls "$top/docs"); do
		[[ -e $top/docs/$file ]] || fail "a man page names $file"
		has "$top/README.md" "\(docs/$file\)"
	done
	while read -r file; do
		[[ -e $top/docs/$file ]] || fail "a comment or a unit names $file"
	done < <(grep -rohP '(docs|DIRECTORY@)/\K[a-z-]+\.md' "$top"/{base,cli,drm,kernels,lib,service,tests,tools,units})
}

# completes SCRIPT
completes() {
	local lines=('gpunice ') command

	for command in "${commands[@]}"; do
		lines+=("gpunice $command --")
	done
	mkdir -p "$scratch/here" && cd "$scratch/here" && touch kernel.log
	expect 0 timeout 120 "$top/tests/package/$1" "$top/completion" "${lines[@]}" 'gpunice run --priority ' \
		'gpunice run --recovery=h' 'gpunice incidents --from ker' 'gpunice check-config ker' \
		'gpunice run --share 30 gpuniced' 'gpunice submit --wait -- gpunice sta' 'gpunice run --share gpuniced' \
		'gpunice set hashcat --time'

	for command in "${commands[@]}"; do
		has "$out" "^gpunice  =>.* $command( |\$)"
		same "$(sed -n "s/^gpunice $command -- => //p" "$out" | tr ' ' '\n' | sort)" "$(flags_of gpunice "$command")"
	done
	while read -r _ _ flag; do
		[[ -z $flag ]] || has "$out" "^gpunice run -- =>.* $flag( |\$)"
	done <"$scratch/keys"
	has "$out" 'priority  => high idle low normal$'
	has "$out" 'recovery=h => hold$'
	has "$out" 'from ker => kernel.log$'
	has "$out" 'config ker => kernel.log$'
	has "$out" '30 gpuniced => gpuniced$'
	has "$out" 'gpunice sta => status$'
	has "$out" 'share gpuniced => ?$'
	has "$out" 'hashcat --time => --time-slice$'
}

test_bash_completes() { completes complete.sh; }
test_zsh_completes() { completes complete.zsh; }

run_tests
