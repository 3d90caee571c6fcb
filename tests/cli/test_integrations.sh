#!/bin/bash
# What needs neither BOINC nor Slurm: the input of gpunice tune, and the TaskProlog beside a stand-in for sinfo.
# shellcheck disable=SC2016,SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/harness.sh"
export DBUS_SYSTEM_BUS_ADDRESS=unix:path=$scratch/no-bus
unset OPENCL_LAYERS

unsets=$'unset GPUNICE_SOCKET\nunset GPUNICE_SHARE\nunset GPUNICE_GROUP'
install -D /dev/stdin "$scratch/bin/sinfo" <<<$'#!/bin/sh\n[ "$4" = "--nodes=a \\$node" ] && echo "$GRES"'

# prolog VARIABLE=VALUE...
prolog() {
	expect 0 env PATH="$scratch/bin" GPUNICE_SERVICE_SOCKET="$scratch" SLURMD_NODENAME='a $node' SLURM_JOB_ID=12 "$@" \
		"$gpunice" slurm-task-prolog
}

test_the_prolog_turns_shards_into_a_share_for_the_step() {
	prolog GRES=gpu:2,shard:16 SLURM_SHARDS_ON_NODE=3 SLURM_STEP_ID=0 OPENCL_LAYERS=/a.so
	same "$(<"$out")" "$unsets
export OPENCL_LAYERS=/a.so:$build/libgpunice.so
export GPUNICE_LAYERS=/a.so:$build/libgpunice.so
export GPUNICE_SHARE=37.5%
export GPUNICE_GROUP=slurm-12.0"
}

test_the_prolog_keeps_the_share_in_range() {
	prolog GRES=gpu:1,shard:1000 SLURM_SHARDS_ON_NODE=1
	has "$out" '^export GPUNICE_SHARE=1%$'
	prolog GRES=gpu:2,shard:4 SLURM_SHARDS_ON_NODE=3
	has "$out" '^export GPUNICE_SHARE=100%$'
}

test_the_prolog_exports_nothing_without_shards_and_never_fails_a_task() {
	prolog GRES=gpu:2,shard:16
	same "$(<"$out")" "$unsets"
	prolog SLURM_SHARDS_ON_NODE=3 PATH=/nonexistent
	same "$(<"$out")" "$unsets"
	prolog GRES=gpu:2,shard:16 SLURM_SHARDS_ON_NODE=3 OPENCL_LAYERS=$'a\nprint b'
	same "$(<"$out")" "$unsets"
}

test_the_health_check_needs_its_node_and_the_service() {
	refuses 1 'SLURMD_NODENAME is not set' env -u SLURMD_NODENAME "$gpunice" slurm-health-check
	refuses 3 'cannot reach the service' env SLURMD_NODENAME=a "$gpunice" slurm-health-check
}

test_tune_refuses_bad_input_before_it_looks_for_the_service() {
	refuses 2 'takes one name' "$gpunice" tune
	refuses 2 'takes one name' "$gpunice" tune a b
	refuses 2 "window '10ms' is out of range; use 1s to 10min" "$gpunice" tune a --window 10ms
	refuses 2 "device '32' is not an index" "$gpunice" tune --device 32 a
	refuses 2 "device '-1' is not an index" "$gpunice" tune --device -1 a
	refuses 3 'systemctl enable --now gpunice' "$gpunice" tune --device 1 a --window 2s
}

run_tests
