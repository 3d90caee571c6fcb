# shellcheck shell=bash disable=SC2154
# For scripts that print figures beside their targets.

missed=0

median() { sort -g | awk '{ v[NR] = $1 } END { print (v[int((NR + 1) / 2)] + v[int(NR / 2) + 1]) / 2 }'; }
calc() { awk "BEGIN { printf \"$1\", $2 }"; }

# row WHAT BASELINE RESULT TARGET CONDITION
row() {
	local verdict=ok
	awk "BEGIN { exit !($5) }" || { verdict=MISSED; missed=$((missed + 1)); }
	printf '%-52s %10s %10s  %-12s %s\n' "$1" "$2" "$3" "$4" "$verdict"
}

# tiny_ratios WAIT TURNS: both processes stay up and take turns, so that the machine's moods hit them alike.
tiny_ratios() {
	local plain_in plain_out ours_in ours_out plain ours
	rm -f "$scratch"/fifo*
	mkfifo "$scratch"/fifo{1..4}
	"$load" tiny "$1" <"$scratch/fifo1" >"$scratch/fifo2" &
	"$gpunice" run -- "$load" tiny "$1" <"$scratch/fifo3" >"$scratch/fifo4" &
	exec {plain_in}>"$scratch/fifo1" {plain_out}<"$scratch/fifo2" {ours_in}>"$scratch/fifo3" {ours_out}<"$scratch/fifo4"
	for ((turn = 0; turn < $2; turn++)); do
		echo >&"$plain_in"
		read -r plain <&"$plain_out"
		echo >&"$ours_in"
		read -r ours <&"$ours_out"
		echo "$plain $ours"
	done
	exec {plain_in}>&- {ours_in}>&- {plain_out}<&- {ours_out}<&-
	wait
}

# ratio_row WHAT LIMIT COMMAND...: the seconds that it prints under gpunice run, against those without.
ratio_row() {
	local ratio
	for _ in 1 2 3; do
		echo "$("${@:3}" | field seconds) $("$gpunice" run -- "${@:3}" | field seconds)"
	done >"$scratch/pairs"
	ratio=$(awk '{ print $2 / $1 }' "$scratch/pairs" | median)
	row "$1 (ratio)" "$(calc '%.2f s' "$(cut -d ' ' -f 1 "$scratch/pairs" | median)")" "$(calc %.2f "$ratio")" \
		"<= $2" "$ratio <= $2"
}
