# shellcheck shell=bash disable=SC2207
# bash completion for gpunice. Commands and flags come from its --help, so they cannot fall behind.

# Prints a queued job's id on each line.
_gpunice_jobs() {
	"$1" queue 2>/dev/null | sed -nE 's/^ {0,5}([0-9]+)  .*/\1/p'
}

# _gpunice_value PROGRAM COMMAND FLAG: completes what follows the flag.
_gpunice_value() {
	local choices=

	case $3 in
	--priority) choices='idle low normal high' ;;
	--demote) choices='always sliced' ;;
	--by) choices='program user gpu' ;;
	--recovery) choices='end hold log' ;;
	--state) choices='waiting queued running paused done failed cancelled interrupted skipped' ;;
	--gpu-fraction) choices=auto ;;
	--after | --job) choices=$(_gpunice_jobs "$1") ;;
	--device) [[ $2 != @(submit|pause|resume) ]] || choices=$("$1" status 2>/dev/null | sed -n 's/^GPU \([^ ]*\) .*/\1/p') ;;
	--pid) _pids ;;
	--from | --report-json) _filedir ;;
	--directory) _filedir -d ;;
	esac
	COMPREPLY+=($(compgen -W "$choices" -- "$cur"))
}

_gpunice() {
	local cur prev words cword split help index program=$1
	_init_completion -s -n : || return
	local command=${words[1]}
	[[ $program != \~/* ]] || program=$HOME${program#\~}

	if ((cword == 1)); then
		help=$("$program" --help 2>/dev/null | sed -nE 's/^  ([a-z-]+) .*/\1/p')
		COMPREPLY=($(compgen -W "$help --help --version" -- "$cur"))
		return
	fi
	help=$("$program" "$command" --help 2>/dev/null)

	# From its first word on, the job's command line has its own completion.
	if [[ $command == @(run|submit) ]]; then
		for ((index = 2; index <= COMP_CWORD; index++)); do
			local word=${COMP_WORDS[index]} before=${COMP_WORDS[index - 1]}

			if [[ $before == -- || ($word != [-=:]* && $before != [=:] && $help != *"  $before "[A-Z]*) ]]; then
				_command_offset "$index"
				return
			fi
		done
	fi

	if [[ $help == *"  $prev "[A-Z]* ]]; then
		_gpunice_value "$program" "$command" "$prev"
		__ltrim_colon_completions "$cur"
	elif [[ $cur == -* ]]; then
		COMPREPLY=($(compgen -W "$(sed -nE 's/^  (--[a-z-]+).*/\1/p' <<<"$help")" -- "$cur"))
	elif ! $split; then
		case $command in
		check-config) _filedir ;;
		protect) COMPREPLY=($(compgen -W 'on off' -- "$cur")) ;;
		rule) if ((cword == 2)); then COMPREPLY=($(compgen -W 'add list remove' -- "$cur")); else _pnames -s; fi ;;
		set | tune | pause | resume) _pnames -s ;;&
		pause | resume | queue | log | wait | cancel | retry | clean)
			COMPREPLY+=($(compgen -W "$(_gpunice_jobs "$program")" -- "$cur"))
			;;
		esac
	fi
}

complete -F _gpunice gpunice
