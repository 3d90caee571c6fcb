# shellcheck shell=bash disable=SC2034
# For scripts whose first argument is the build directory.

build=$(realpath "$1")
gpunice=$build/gpunice
load=$build/tests/bench/load
odd=$build/tests/bench/odd
model=$build/tests/model
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Keeps the user's caches out of it. Those of the runtimes are only there for speed.
export XDG_CACHE_HOME=${TEST_CACHE:-$build/cache}
mkdir -p "$XDG_CACHE_HOME"
suppressions=$(realpath "$(dirname "${BASH_SOURCE[0]}")")
export LSAN_OPTIONS=print_suppressions=0:suppressions=$suppressions/leaks.supp
# LeakSanitizer misreads the thread-local storage of libraries that are loaded late, and can crash on it.
export ASAN_OPTIONS=intercept_tls_get_addr=0
export TSAN_OPTIONS=halt_on_error=1:suppressions=$suppressions/threads.supp

# Neither an installed service nor its rules take part.
export GPUNICE_SERVICE_SOCKET='' GPUNICE_DEFAULTS=$scratch/defaults.conf GPUNICE_CONFIG_DIRECTORY=$scratch/etc
export XDG_CONFIG_HOME=$scratch/config

# Nor does a Vulkan driver, until a test chooses one.
if [[ -z ${TEST_REAL_DRIVERS:-} ]]; then
	unset VK_DRIVER_FILES
	export VK_ICD_FILENAMES=$scratch/no-driver.json
fi

use_pocl() { export OCL_ICD_VENDORS=pocl.icd; }
use_rusticl() { export OCL_ICD_VENDORS=rusticl.icd RUSTICL_ENABLE=llvmpipe; }

# The value on the line of standard input that starts with the name.
field() { awk -v name="$1" '$1 == name { print $2 }'; }

# The first number on the line of a --report that has the name.
reported() { sed -n "s/^gpunice: $1: \([0-9.]*\).*/\1/p"; }
