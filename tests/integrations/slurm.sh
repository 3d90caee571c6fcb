#!/bin/bash
# Debian's slurmctld and slurmd on loopback, with the test driver as the node's GPU. For the guest only.
# timeout: 1500
# shellcheck disable=SC2016 # the jobs' shells expand these
# shellcheck source=tests/vm/guest/cycler.sh
. /bed/guest/cycler.sh || exit
begin_service_case <<'EOF'
[Rule cycler]
Executable=cycler
TimeSlice=40ms
EOF
trap 'scancel --partition main || :; systemctl stop slurmd slurmctld munge; end_service_case' EXIT
load_simgpu devices=1

alice() {
	as_user alice env --chdir /home/alice POCL_WORK_GROUP_SPECIALIZATION=0 "$@"
}

# node_is PATTERN: for its state and reason.
node_is() {
	[[ $(sinfo --noheader --format '%t: %E') =~ $1 ]]
}

queue_is_empty() {
	[[ -z $(squeue --noheader) ]]
}

cancel() {
	scancel "$1"
	wait_for 100 slowly queue_is_empty
}

step 'Install and start Slurm'
install_packages munge slurm-wlm-basic-plugins slurm-client slurmctld slurmd
cat >/etc/slurm/slurm.conf <<'EOF'
ClusterName=test
SlurmctldHost=guest(127.0.0.1)
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
ProctrackType=proctrack/linuxproc
MessageTimeout=60
SlurmdParameters=config_overrides
SelectType=select/cons_tres
GresTypes=gpu,shard
TaskProlog=/usr/local/lib/gpunice/slurm-task-prolog
HealthCheckProgram=/usr/local/lib/gpunice/slurm-health-check
HealthCheckInterval=5
NodeName=guest NodeAddr=127.0.0.1 CPUs=4 RealMemory=1000 Gres=gpu:1,shard:10
PartitionName=main Nodes=guest Default=yes
EOF
printf 'Name=gpu File=%s\nName=shard Count=10\n' "$(realpath "$SIMGPU")" >/etc/slurm/gres.conf
# Slurm resolves no IPv4 address, not even this one, on a machine that has only 127.0.0.1.
ip address replace 127.0.0.2/8 dev lo
systemctl daemon-reload
systemctl start munge slurmctld slurmd
wait_for 200 slowly node_is '^idle: none'

step 'A job without shards is left alone'
expect_equal "$(alice GPUNICE_SHARE=5% srun --gres gpu:1 sh -c 'echo "<${GPUNICE_SHARE-}${OPENCL_LAYERS-}>"')" '<>'

step "Two shards of ten are a share of 20%, for the step's two tasks together"
job=$(alice sbatch --parsable --ntasks 2 --gres shard:2 --wrap 'srun sh -c "exec cycler 200 0 turns-\$SLURM_PROCID"')
expect_status 300 '.jobs | length == 1 and (.[0].processes | length) == 2'
wait_for 400 slowly exceeds 1 turns /home/alice/turns-0
wait_for 400 slowly exceeds 1 turns /home/alice/turns-1
status_is '.jobs[0].settings.Share | .value == "20%" and .origin == "GPUNICE_SHARE" and .state == "enforced"'
mapfile -t tasks < <(jq '.jobs[0].processes[].pid' status.json)
for task in "${tasks[@]}"; do
	grep -q memfd:gpunice "/proc/$task/maps" || fail "task $task runs without the layer"
done
slowed=$(device_percent "${tasks[@]}")
alice gpunice set "${tasks[0]}" --share 90
status_is '.jobs[0].settings.Share.value == "20%"'
gpunice set "${tasks[0]}" --share 100
free=$(device_percent "${tasks[@]}")
step "$slowed% of the device, and $free% once root has lifted the share"
((slowed > 5 && slowed < 35 && 2 * slowed < free))
cancel "$job"

step 'submit --slurm keeps the arguments, and a fraction becomes shards'
job=$(alice gpunice submit --slurm --gpu-fraction 0.3 --time-slice 30ms -- cycler 200 0 turns-submitted)
wait_for 200 slowly exceeds 1 turns /home/alice/turns-submitted
expect_status 30 '.jobs[0] | .supervisor != null and .settings.Share.value == "30%" and .settings.TimeSlice.value == "30ms"'
cancel "$job"
words=('$HOME' '%j' 'a  b' $'two\r\n#SBATCH --hold\n' '' : ::a b::c --help "'\"\\" $'\xff')
alice gpunice submit --slurm --wait --name 'a name' --memory-max 500M -- \
	sh -c 'printf "%s\0" "$SLURM_JOB_NAME" "$SLURM_MEM_PER_NODE" "$PWD" "$@" >words' - "${words[@]}"
printf '%s\0' 'a name' 500 /home/alice "${words[@]}" | cmp - /home/alice/words

step 'Arrays, retries and dependencies'
job=$(alice gpunice submit --slurm --gpu-fraction 1/2 --array '1, 3-5:2' --retries 1 -- \
	sh -c 'echo "$GPUNICE_PART" >>parts; mkdir "tried-$GPUNICE_PART" && exit 1; :')
status=0
alice gpunice submit --slurm --wait --after "$job" -- sh -c 'sort parts >sorted; exit 7' || status=$?
expect_equal "$status: $(xargs </home/alice/sorted)" '7: 1 1 3 3 5 5'

step 'The node is drained while the watchdog has given up on its GPU'
simgpu-client --fault failed-reset --stay "$SIMGPU" >/dev/null 2>&1 &
wait_for 300 slowly node_is '^drain: gpunice gave up on GPU simgpu.0$'
gpunice resume --device simgpu.0
wait_for 100 slowly node_is '^idle: none'

step "An administrator's drain stays"
scontrol update NodeName=guest State=DRAIN Reason=repairs
SLURMD_NODENAME=guest /usr/local/lib/gpunice/slurm-health-check
node_is '^drain: repairs$'
