#!/bin/bash
# gpunice top, in tmux, and the sensors of gpunice status, on stand-ins for /sys and for the service.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/desktop.sh
source "$(dirname "$0")/desktop.sh"
# shellcheck source=tests/stand_in_gpus.sh
source "$(dirname "$0")/../stand_in_gpus.sh"
use_pocl
export DBUS_SYSTEM_BUS_ADDRESS=unix:path=$scratch/no-bus LC_ALL=C.UTF-8 LD_LIBRARY_PATH=$model
unset NO_COLOR TMUX
radeon=0000:03:00.0

# Gives the test a machine without GPUs, and ends what it starts.
begin_machine() {
	export GPUNICE_SYSFS=$scratch/${FUNCNAME[1]}
	mkdir "$GPUNICE_SYSFS"
	here=$GPUNICE_SYSFS started=()
	trap 'terminal kill-server 2>/dev/null || :; stop "${started[@]}"' EXIT
}

terminal() { tmux -u -f /dev/null -S "$GPUNICE_SYSFS/tmux" "$@"; }

# start_top [VARIABLE=VALUE...]
start_top() {
	# shellcheck disable=SC2016 # the terminal's shell expands these
	terminal new-session -d -x 80 -y 24 sh -c 'trap : INT; env "$@" top; echo "status $?"; stty -a; sleep 60' \
		- "$@" "$gpunice"
}

screen_has() { terminal capture-pane -p >"$out" 2>"$err" && grep -Eq -- "$1" "$out"; }
shows() { eventually screen_has "$1"; }
press() { terminal send-keys "$@"; }
resize() { terminal resize-window -x "$1" -y "$2"; }

quit_with() {
	press "$1"
	shows '^status 0$'
	shows ' icanon .* echo '
}

test_top_shows_every_gpu_at_80_by_24_and_follows_a_resize() {
	begin_machine
	add_intel 0000:00:02.0 0
	add_radeon $radeon 1
	add_gpu 0000:41:00.0 nvidia 2
	add_radeon 0000:42:00.0 3
	set_sensors 0000:42:00.0 power/runtime_status=suspended
	start_top
	shows '^Busy 92% +Power 129 of 250 W +Temp 67 of 100°C +Memory 5.0G of 8.0G$'
	has "$out" "^GPU 1  $radeon amdgpu  1630 MHz  memory load 20% "
	has "$out" '^ +▇+ +▄+ +▅+ +▅+$'
	has "$out" '^Likely bound by memory'
	shows '^Busy 100% +Power unknown +Temp unknown +Memory unknown$'
	shows '^Busy 99% +Power 302 of 350 W +Temp 71 of 95°C +Memory 6.0G of 24G$'
	shows '^Asleep'
	shows '^Service: not running'
	terminal capture-pane -pe >"$out"
	has "$out" $'\e\\[32m'

	resize 60 12
	shows '^1 of 4 GPUs'
	press Right
	shows "^GPU 1  $radeon"
	resize 1 1
	press Down p
	resize 5 5
	shows '^GPU 1$'
	resize 132 50
	shows '^GPU 3 .*─{90}$'
	quit_with q
}

test_top_shows_own_jobs_in_plain_text_whatever_their_names() {
	local name=$'\e[2Jé"\\\n%s' job

	begin_machine
	add_radeon $radeon 0
	ln -s "$load" "$scratch/$name"
	start "$gpunice" run --share 20 -- "$scratch/$name" busy 2000 120000 >/dev/null
	start_top NO_COLOR=1 LC_ALL=C
	resize 140 24
	shows ' \\x1b\[2J\\xc3\\xa9"\\\\x0a%s +- +- +low +20% +[0-9]+% +[0-9.]+ m?s '
	has "$out" '^Busy 92% .* Temp 67 of 100 C '
	has "$out" '^ +#+ +#+ +#+ +#+$'
	lacks "$out" '[^ -~]'
	terminal capture-pane -pe >"$out"
	lacks "$out" $'\e\\[([0-9]+;)*[34][0-7][;m]'

	press Down s 0 Enter
	shows "share '0' is out of range"
	press p
	shows 'systemctl enable --now gpunice'
	quit_with C-c

	job="{pid=\"$(pgrep --parent "$pid")\",name=\"\\\\x1b[2Jé\\\"\\\\\\\\x0a%s\",user=\"$(id -un)\"}"
	expect 0 env LC_ALL=C "$gpunice" status --prometheus
	grep -Fxq "gpunice_job_share_ratio$job 0.2" "$out" || fail "no share of $job"
}

test_what_the_service_says_is_shown_and_keys_reach_it() {
	local description given_up="The watchdog gave up; once it is fixed: gpunice resume --device $radeon"

	begin_machine
	add_radeon $radeon 0
	export DBUS_SYSTEM_BUS_ADDRESS=unix:path=$here/system
	start_bus system
	start_peer service system "$service_name"
	description=$(tr -d '\n\t' <<-END
		{"gpus": [{"name": "$radeon", "driver": "amdgpu", "watchdog": {"state": "given-up"}}], "jobs": [
		{"pid": 5000001, "name": "計算計算計算計算", "user": "alice", "rules": "science", "gpus": ["$radeon"],
		"counters": {"busy_ns": 9, "longest_slice_ns": 4200000},
		"settings": {"Priority": {"value": "low"}, "Share": {"value": "32%"}}},
		{"pid": 5000002, "name": "a\u202eb", "uid": 77, "held": true, "gpus": [], "settings": {}}]}
	END
	)
	tell service "answer|Describe|s|$description"

	start_top
	shows '^5000001 alice   計算計算計算 0   science  low       32%      0% 4.20 ms      -$'
	has "$out" '^5000002 77      a\?b +- +- +normal +held +- +- +-$'
	has "$out" "^$given_up$"
	press - Down p r
	eventually grep -q '^Resume' "$here/service"
	same "$(grep -Eo '^(SetSettings|Pause|Resume) [0-9]+' "$here/service" | xargs)" \
		'SetSettings 5000001 Pause 5000002 Resume 5000002'
	# The queue is not asked whether it has a job of that number.
	same "$(grep -c '^Describe 5000002' "$here/service")" 0

	expect 0 "$gpunice" status
	has "$out" '^  Busy 92%, power 129 of 250 W, memory load 20%, clock 1630 MHz$'
	has "$out" '^  Likely bound by memory'
	has "$out" "^  $given_up$"
	expect 0 "$gpunice" status --json
	has "$out" '"hotspot_celsius": null'
	has "$out" '"state": "memory-bound"'
	expect 0 "$gpunice" status --prometheus
	has "$out" '^gpunice_gpu_watchdog.*state="given-up"\} 1$'
	has "$out" '^gpunice_job_longest_slice_seconds.* 0.0042$'
	stop "$pid"
	shows '^Service: not running'
	quit_with q
}

test_usage_is_a_table_with_bars() {
	local rows='{"program": "train", "busy_ns": 22360000000000, "peak_memory_bytes": 5368709120, "energy_joules": 4680000},'
	rows+='{"program": null, "busy_ns": 2467000000000, "energy_joules": 347400}, {"program": "idle", "busy_ns": null}'

	begin
	start_peer service system "$service_name"
	tell service "answer|Usage|s|{\"since_usec\": 86400000000, \"rows\": [$rows]}"
	expect 0 env LC_ALL=C TZ=UTC "$gpunice" usage --since 1970-01-02
	has "$here/service" '^Usage 86400000000 program$'
	has "$out" '^Since Fri 1970-01-02 00:00$'
	has "$out" '^ +6:12:40 +5.0G +1.3 kWh  #{24}  train$'
	has "$out" '^ +0:41:07 +- +96.5 Wh  ### {23}\(other users\)$'
	has "$out" '^ +- +- +- {28}idle$'

	tell service 'answer|Usage|s|{"rows": [{"uid": 0}, {"uid": 3999999999}, {"uid": null}]}'
	expect 0 "$gpunice" usage --by user --json
	same "$(jq -c '[.rows[].user]' "$out")" '["root","3999999999",null]'
}

test_a_gpu_that_does_not_answer_holds_up_nothing_else() {
	begin_machine
	add_radeon $radeon 0
	add_gpu 0000:04:00.0 amdgpu 1
	mkfifo "$GPUNICE_SYSFS/devices/0000:04:00.0/gpu_busy_percent"
	start_top
	shows '^Busy 92%'
	set_sensors $radeon hwmon/hwmon0/temp1_input=99000
	"$gpunice" status --prometheus | cat >"$out"
	has "$out" '^gpunice_gpu_verdict\{gpu="0000:04:00.0",driver="amdgpu",state="no-answer"\} 1$'
	has "$out" "^gpunice_gpu_verdict\{gpu=\"$radeon\",driver=\"amdgpu\",state=\"heat-limit\"\} 1$"
	shows '^Its driver does not answer'
	shows 'Temp 99 of'
	quit_with q
}

test_top_says_what_it_lacks() {
	begin_machine
	refuses 1 'top needs a terminal' "$gpunice" top
	refuses 2 'takes no argument' "$gpunice" top now
	start_top TERM=dumb
	shows "cannot draw on a terminal of the type 'dumb'"
	shows '^status 1$'
	terminal respawn-pane -k "$gpunice" top
	shows '^There is no GPU'
}

test_metrics_leave_out_what_is_missing_or_asleep() {
	local nvidia='\{gpu="0000:41:00.0",driver="nvidia"\}'

	begin_machine
	add_radeon $radeon 0
	add_gpu 0000:41:00.0 nvidia 1
	expect 0 "$gpunice" status --prometheus
	has "$out" '^gpunice_service_up 0$'
	has "$out" "^gpunice_gpu_busy_ratio\{gpu=\"$radeon\",driver=\"amdgpu\"\} 0.92$"
	has "$out" "^gpunice_gpu_power_watts$nvidia 301.5$"
	has "$out" "^gpunice_gpu_memory_busy_ratio$nvidia 0.41$"
	has "$out" "^gpunice_gpu_power_throttled$nvidia 1$"
	has "$out" "^gpunice_gpu_heat_throttled$nvidia 0$"
	lacks "$out" "clock_hertz$nvidia|hotspot"
	same "$(grep -c '^# TYPE gpunice_gpu_power_watts gauge$' "$out") $(wc -c <"$err")" '1 0'
	expect 0 env NVML_IS_NEW=1 "$gpunice" status --prometheus
	has "$out" "^gpunice_gpu_temperature_celsius$nvidia 68$"
	has "$out" "^gpunice_gpu_temperature_limit_celsius$nvidia 88$"

	set_sensors 0000:41:00.0 power/runtime_status=suspended
	expect 0 env NVML_MUST_NOT_START=1 "$gpunice" status --prometheus
	has "$out" 'driver="nvidia",state="asleep"'
	lacks "$out" "watts$nvidia"
	refuses 2 'not both' "$gpunice" status --json --prometheus
	"$gpunice" status --prometheus >/dev/full 2>"$err" && fail 'a full disk went unnoticed'
	has "$err" 'No space left'
}

run_tests
