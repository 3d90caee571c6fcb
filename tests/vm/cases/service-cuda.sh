#!/bin/bash
# Rules reach a CUDA program through the service's directory of links, and its faults reach the journal.
# timeout: 400
# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh
begin_service_case <<'EOF'
[Rule trainer]
Executable=trainer
Share=30%
EOF
copy_client trainer cuda-client

step 'Without a driver there is nothing to load'
expect_failure test -e /run/gpunice/cuda/libcuda.so.1

step 'A reload finds a new driver, and a login gets the directory'
cp /usr/local/lib/cuda/libcuda.so.1 /usr/local/lib
ldconfig
systemctl reload gpunice.service
# shellcheck disable=SC2016 # the user's shell expands it
expect_equal "$(in_session alice bash -lc 'echo "$LD_LIBRARY_PATH"')" /run/gpunice/cuda
log_in alice

step 'A program with a rule is paced, and can be paused'
pid=$(spawn alice trainer look-up launches plain 5000 100000)
wait_for 60 exceeds 0 job_counter "$pid" busy_ns
expect_job "$pid" '.layer == "pacing" and .apis == ["CUDA"] and .settings.Share.reason[0:35] == "by the layer, between whole kernels"'
as_user alice gpunice pause "$pid"
wait_for 30 stands_still job_counter "$pid" busy_ns
as_user alice gpunice resume "$pid"
advances job_counter "$pid" busy_ns
kill "$pid"

step 'A fault is in the journal, though the program ends at once'
pid=$(spawn alice trainer look-up fault abort)
wait_for 60 service_logged GPUNICE_EVENT=launch-failed "GPUNICE_PID=$pid"
expect_equal "$(service_logged GPUNICE_EVENT=launch-failed | grep -c 'kernel fault')" 1

step 'A program with no rule is not timed'
in_session alice env GPU_LOG=/tmp/gpu-log cuda-client look-up launches plain 100 100
grep -x 'records 0' /tmp/gpu-log

step 'The links go with the driver'
rm /usr/local/lib/libcuda.so.1
ldconfig
systemctl reload gpunice.service
expect_failure test -L /run/gpunice/cuda/libcuda.so.1
