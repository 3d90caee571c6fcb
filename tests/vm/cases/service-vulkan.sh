#!/bin/bash
# Rules reach a Vulkan program through the installed manifest, and any other program runs without the layer.
# timeout: 400
# shellcheck source=tests/vm/guest/service.sh
. /bed/guest/service.sh
begin_service_case <<'EOF'
[Rule upscaler]
Executable=upscaler
Share=50%
EOF
copy_client upscaler vulkan-load
echo '{ "file_format_version": "1.0.0", "ICD": { "library_path": "libvulkan_lvp.so", "api_version": "1.3.0" } }' >/tmp/lavapipe.json
on_lavapipe=(env LD_LIBRARY_PATH=/usr/local/lib/vulkan VK_ICD_FILENAMES=/tmp/lavapipe.json LP_NUM_THREADS=1)
log_in alice

step 'A program with a rule is sliced, and status names its API'
pid=$(spawn alice "${on_lavapipe[@]}" upscaler busy rounds=100 ms=400000)
wait_for 200 exceeds 0 job_counter "$pid" longest_slice_ns
expect_job "$pid" '.layer == "slicing" and .apis == ["Vulkan"] and .settings.Share.state == "enforced"'
gpunice status | grep "$pid upscaler (alice), uses Vulkan, rule upscaler"

step 'It is paused by the layer'
as_user alice gpunice pause "$pid"
expect_job "$pid" '.pause.reason == "by the layer"'
wait_for 30 stands_still job_counter "$pid" busy_ns
as_user alice gpunice resume "$pid"
advances job_counter "$pid" busy_ns
kill "$pid"

step 'A program with no rule has no layer'
as_user alice "${on_lavapipe[@]}" vulkan-load first-layer groups=1 >output
grep 'submits-to libvulkan_lvp' output
