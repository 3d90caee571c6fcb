#!/bin/bash
# Runs gpunice demo on the first GPU or, where there is none, on PoCL under the engine model.
set -euo pipefail

build=$(realpath "$1")
if "$build/gpunice" devices 2>/dev/null | grep -Eq '^[0-9]+ +GPU'; then
	exec "$build/gpunice" demo
fi

echo "No GPU has an OpenCL driver here, so the demo runs on PoCL under the engine model."
"$(dirname "$0")/install-packages.sh" pocl-opencl-icd
ENGINE_MODEL_FILE=$(mktemp)
trap 'rm -f "$ENGINE_MODEL_FILE"' EXIT
export ENGINE_MODEL_FILE OCL_ICD_VENDORS=pocl.icd POCL_MAX_PTHREAD_COUNT=1
OPENCL_LAYERS=$build/tests/model/engine.so "$build/gpunice" demo
