#!/bin/bash
# Usage: complete.sh DIRECTORY LINE...
# Calls the bash completion for each line as readline would, and prints "LINE => MATCH..." for it.
# shellcheck source=/dev/null
source /usr/share/bash-completion/bash_completion
# shellcheck source=completion/gpunice.bash
source "$1/gpunice.bash"

# It works only under readline.
compopt() { :; }

for line in "${@:2}"; do
	COMP_LINE=$line COMPREPLY=()
	read -ra COMP_WORDS <<<"${COMP_LINE//=/ = }"
	[[ $COMP_LINE != *' ' ]] || COMP_WORDS+=('')
	COMP_CWORD=$((${#COMP_WORDS[@]} - 1)) COMP_POINT=${#COMP_LINE}
	"$(complete -p gpunice | cut -d ' ' -f 3)" gpunice
	echo "$line => $(printf '%s\n' "${COMPREPLY[@]}" | sort -u | paste -sd ' ')"
done
