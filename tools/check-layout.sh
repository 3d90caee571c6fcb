#!/bin/bash
# Checks that includes run only downwards, as docs/architecture.md draws them.
set -euo pipefail
cd "$(dirname "$0")/.."

declare -A levels=([cli]=4 [service]=4 [lib]=3 [drm]=2 [kernels]=2 [base]=1)
status=0
arrows=

while IFS=: read -r file header; do
	from=${file%%/*} to=${header%%/*}
	if [[ $from != "$to" ]] && ((${levels[$to]:-9} >= levels[$from])); then
		echo "$file: $from/ may not include $header"
		status=1
	fi
	arrows+="${file%/*} ${header%/*}"$'\n'
done < <(grep -roP --include='*.[ch]' '^#include "\K[^"]+' "${!levels[@]}" | grep -v ':generated/')

tsort <<<"$arrows" >/dev/null || status=1

# These serve every GPU API, so they know none.
if grep -rnE '^#include .(CL|vulkan|kernels/(icd|opencl|vulkan|cuda))/' kernels/co*/; then
	status=1
fi
exit "$status"
