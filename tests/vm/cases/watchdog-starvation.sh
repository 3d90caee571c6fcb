#!/bin/bash
# i915's limit for a request hits work that has only waited too, which is then not blamed for a hang.
# timeout: 300
# shellcheck source=tests/vm/guest/watchdog.sh
. /bed/guest/watchdog.sh
begin_service_case <<'EOF'
[Rule lowered]
Executable=lowered
Priority=low
Demote=always
EOF
load_simgpu name=i915 slot=0000:00:02 devices=2 i915_request_timeout_ms=20000
cp /usr/local/bin/simgpu-client /usr/local/bin/lowered

# logged GPU MATCH...
logged() { service_logged "GPUNICE_GPU=0000:00:02.$1" "${@:2}"; }

step 'One lowered job waits behind a busy program, and another runs for too long'
lowered --seconds 600 --stay "$SIMGPU" &
waiter=$!
lowered --length 60000 --stay "$(simgpu_node 1)" &
runner=$!
wait_for 30 has_priority "$waiter" -1023
job=$(gpunice submit --device 0000:00:02.0 --retries 0 -- lowered --seconds 600 "$SIMGPU")
expect_job .pid '.supervisor != null and .settings.Priority.state == "enforced" and .gpus != []'
simgpu-client --seconds 600 --length 500 --depth 8 "$SIMGPU" &
rival=$!

wait_for 90 logged 0 GPUNICE_EVENT=starved "GPUNICE_PID=$waiter"
wait_for 60 logged 1 GPUNICE_EVENT=incident "GPUNICE_PID=$runner"
wait_for 60 exceeds 1 eval 'logged 0 GPUNICE_EVENT=starved | wc -l'
kill "$rival"
expect_failure gpunice wait "$job"
gpunice queue --json "$job" | grep 'no known fault of its own'
expect_failure logged 0 GPUNICE_EVENT={incident,recovery-step}
expect_failure logged 1 GPUNICE_EVENT=starved
