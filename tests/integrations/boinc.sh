#!/bin/bash
# Debian's BOINC client in its own unit, offline, with anonymous-platform tasks on PoCL. For the guest only.
# timeout: 1500
# shellcheck source=tests/vm/guest/cycler.sh
. /bed/guest/cycler.sh || exit
begin_service_case <<'EOF'
[Rule boinc-tasks]
TimeSlice=40ms
RefreshRate=off
EOF
trap 'systemctl stop boinc-client; end_service_case' EXIT

URL=http://project.invalid/
DATA=/var/lib/boinc-client
PROJECT=$DATA/projects/project.invalid
PROGRAM=cycler_1.00_x86_64-pc-linux-gnu__opencl
DROP_IN=/run/systemd/system/boinc-client.service.d/test.conf
TASKS='[.jobs[] | select(.name == "cycler_1.00_x86")]'

write_preferences() {
	cat >/etc/boinc-client/cc_config.xml <<-EOF
		<cc_config>
		<log_flags><task_debug>1</task_debug></log_flags>
		<options>
		<no_info_fetch>1</no_info_fetch>
		<dont_contact_ref_site>1</dont_contact_ref_site>
		<skip_cpu_benchmarks>1</skip_cpu_benchmarks>
		<ncpus>4</ncpus>
		<coproc><type>pocl</type><count>1</count><device_nums>0</device_nums></coproc>
		</options>
		</cc_config>
	EOF
	cat >/etc/boinc-client/global_prefs_override.xml <<-EOF
		<global_preferences>
		<run_gpu_if_user_active>1</run_gpu_if_user_active>
		<suspend_cpu_usage>0</suspend_cpu_usage>
		<disk_min_free_gb>0.01</disk_min_free_gb>
		</global_preferences>
	EOF
}

write_project() {
	install -D /usr/local/bin/cycler "$PROJECT/$PROGRAM"
	cat >"$DATA/account_project.invalid.xml" <<-EOF
		<account>
		<master_url>$URL</master_url>
		<authenticator>none</authenticator>
		</account>
	EOF
	cat >"$PROJECT/app_info.xml" <<-EOF
		<app_info>
		<app><name>cycles</name></app>
		<file_info><name>$PROGRAM</name><executable/></file_info>
		<app_version>
		<app_name>cycles</app_name>
		<version_num>100</version_num>
		<api_version>7.20.5</api_version>
		<avg_ncpus>0.1</avg_ncpus>
		<coproc><type>pocl</type><count>0.33</count></coproc>
		<file_ref><file_name>$PROGRAM</file_name><main_program/></file_ref>
		</app_version>
		</app_info>
	EOF
}

print_client_state() {
	local i

	echo "<client_state><project><master_url>$URL</master_url><dont_request_more_work/></project>"
	for i in 1 2 3; do
		cat <<-EOF
			<workunit>
			<name>unit$i</name>
			<app_name>cycles</app_name>
			<version_num>100</version_num>
			<command_line>200 0 turns boinc</command_line>
			<rsc_fpops_est>1e14</rsc_fpops_est>
			<rsc_fpops_bound>1e17</rsc_fpops_bound>
			<rsc_memory_bound>1e8</rsc_memory_bound>
			<rsc_disk_bound>1e8</rsc_disk_bound>
			</workunit>
			<result>
			<name>task$i</name>
			<wu_name>unit$i</wu_name>
			<state>2</state>
			<platform>x86_64-pc-linux-gnu</platform>
			<version_num>100</version_num>
			<report_deadline>$((EPOCHSECONDS + 10000000))</report_deadline>
			</result>
		EOF
	done
	echo '<user_network_request>3</user_network_request></client_state>' # never
}

ask_client() {
	(cd "$DATA" && boinccmd "$@")
}

client_said() {
	journalctl --quiet --since "@$CASE_START" --output cat --unit boinc-client | grep -E -- "$1"
}

# The client kills a task that has not answered within a minute.
expect_clean_quit() {
	local pid

	for pid; do
		wait_for 50 test ! -e "/proc/$pid"
	done
	expect_failure client_said 'timed out|killing|exited with'
}

# Three tasks would each compile the same kernels, for minutes. This leaves them in PoCL's cache.
compile_kernels() {
	systemd-run --quiet --unit compile --uid boinc --setenv POCL_WORK_GROUP_SPECIALIZATION \
		gpunice run -- cycler 200 0 /tmp/compiled
	wait_for 600 slowly exceeds 1 turns /tmp/compiled
	systemctl stop compile
	rm -r "$DATA/.cache/gpunice"
}

step 'Install and start the client'
install_packages boinc-client
compile_kernels
write_preferences
write_project
print_client_state >"$DATA/client_state.xml"
chown -hR boinc: "$DATA"
install -D -m 644 /dev/stdin "$DROP_IN" <<<$'[Service]\nEnvironment=POCL_WORK_GROUP_SPECIALIZATION=0'
systemctl daemon-reload
systemctl start boinc-client
client=$(systemctl show --value --property MainPID boinc-client)

step "The drop-in and the shipped rule slice its tasks, inside the unit's sandbox"
expect_status 400 "$TASKS | length == 3 and all(.finished_work[0] > 0)"
status_is "$TASKS | all(.user == \"boinc\" and .layer == \"slicing\" and .rules == \"boinc-tasks\" and .scope == null
	and .executable == \"$PROJECT/$PROGRAM\" and (.settings.Priority.origin | test(\"defaults.conf\")))"
status_is "all(.jobs[]; .pid != $client or .settings == {})"
expect_equal "$(systemctl show --value --property ProtectSystem boinc-client)" strict
[[ $(readlink "$DATA"/.cache/gpunice/*/*) ]]

step 'tune writes an app_config.xml that the client takes'
gpunice tune --window 2s "$PROGRAM" | tee advice
grep -F "Put this in $PROJECT/app_config.xml" advice
best=$(awk '$NF == "best" { print $1 }' advice)
cores=$(sed -n 's/.*<cpu_usage>\(.*\)<.*/\1/p' advice | awk '{ print $1 + 0 }')
sed -n '/^<app_config>/,$p' advice >"$PROJECT/app_config.xml"
ask_client --read_cc_config
expect_status 100 "$TASKS | length == $best"
ask_client --get_tasks | grep -E "resources: $cores CPUs? "

step 'A share slows the task'
sed -i 's/<gpu_usage>[^<]*/<gpu_usage>1/' "$PROJECT/app_config.xml"
ask_client --read_cc_config
expect_status 200 "$TASKS | length == 1 and .[0].finished_work[0] > 0"
task=$(jq "${TASKS}[0].pid" status.json)
progress=$(realpath "/proc/$task/cwd")/turns
advances turns "$progress"
free=$(device_percent "$task")
echo Share=20% >>"$RULES"
systemctl reload gpunice
expect_job "$task" '.settings.Share.value == "20%" and .settings.Share.state == "enforced"'
slowed=$(device_percent "$task")
step "$free% of the device, and $slowed% with Share=20%"
((slowed > 5 && slowed < 40 && 2 * slowed < free))

step 'The slowed task obeys a suspend, which the client sends for its benchmarks'
ask_client --run_benchmarks
wait_for 60 slowly client_said 'task_state=SUSPENDED'
wait_for 20 stands_still turns "$progress"
wait_for 300 slowly exceeds "$(turns "$progress")" turns "$progress"
[[ -e /proc/$task ]]

step 'A paused task leaves the client running'
gpunice pause "$task"
wait_for 20 stands_still turns "$progress"
expect_failure is_frozen "$client"
expect_equal "$(cgroup_of "$task")" "$(cgroup_of "$client")"
ask_client --get_cc_status >/dev/null
gpunice resume "$task"

step 'The slowed task quits when the GPU is taken from BOINC'
name=$(sed -n 's|<result_name>\(.*\)<.*|\1|p' "/proc/$task/cwd/init_data.xml")
ask_client --set_gpu_mode never 1000
expect_clean_quit "$task"
wait_for 30 slowly client_said "Process for $name exited, status 0"

step 'With a group, three tasks have one share, and quit with the client'
systemctl stop boinc-client
rm "$PROJECT/app_config.xml"
rm -f "$DATA"/slots/*/turns
echo Environment=GPUNICE_GROUP=boinc >>"$DROP_IN"
systemctl daemon-reload
systemctl start boinc-client
expect_status 200 "$TASKS | length == 1 and (.[0].processes | length) == 3"
mapfile -t tasks < <(jq "${TASKS}[0].processes[].pid" status.json)
for task in "${tasks[@]}"; do
	wait_for 200 slowly exceeds 1 turns "/proc/$task/cwd/turns"
done
together=$(device_percent "${tasks[@]}")
step "$together% of the device for all three"
((together > 5 && together < 40))
ask_client --quit
expect_clean_quit "${tasks[@]}"
