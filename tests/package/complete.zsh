#!/bin/zsh -f
# Usage: complete.zsh DIRECTORY LINE...
# Types each line and a tab into an interactive zsh, and prints "LINE => MATCH..." for it.
zmodload zsh/zpty
export COMPLETIONS=$1 MATCHES=$(mktemp)

cat >$MATCHES.rc <<'END'
fpath=($COMPLETIONS $fpath)
autoload -U compinit && compinit -u -D
compadd() {
	local -a found
	# With one of these the caller only asks what would match.
	if ((!${@[1,(i)(-|--)][(I)-[OAD]*]})); then
		builtin compadd -O found "$@"
		offered+=($found)
	fi
	builtin compadd "$@"
}
record() {
	local -aU offered
	local typed=$BUFFER
	zle complete-word
	print -r -- "$typed =>" ${(o)offered} >>$MATCHES
	BUFFER=
	print recorded
}
unsetopt auto_list beep
zle -N record
bindkey '^I' record
print ready
END

zpty shell TERM=dumb zsh -f -i
zpty -w shell "source $MATCHES.rc"
zpty -r shell seen '*ready*'
for line in "${@:2}"; do
	zpty -w -n shell "$line"$'\t'
	zpty -r shell seen '*recorded*'
done
zpty -d shell
cat $MATCHES
rm $MATCHES $MATCHES.rc
