#!/bin/bash
# The layer's tests, the demo and the benchmark on the first real GPU, or on device GPUNICE_TEST_DEVICE.
# No launch in them runs for long enough to make a driver reset the GPU.
set -euo pipefail
tests=$(dirname "$0")
# shellcheck source=tests/common.sh
source "$tests/common.sh"

"$gpunice" devices | tee "$scratch/devices"
export GPUNICE_TEST_DEVICE=${GPUNICE_TEST_DEVICE:-$(awk '$2 == "GPU" { print $1; exit }' "$scratch/devices")}
if [[ -z $GPUNICE_TEST_DEVICE ]]; then
	echo "gpu-check: no GPU has an OpenCL driver here; make test and make bench need none" >&2
	exit 1
fi

status=0
"$tests/run.sh" "$build" opencl || status=1
"$gpunice" demo --device "$GPUNICE_TEST_DEVICE" || status=1
"$tests/bench/bench.sh" "$build" || status=1
exit $status
