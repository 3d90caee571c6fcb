#!/bin/bash
# Debian's OpenCL programs, with slicing forced and counted. FULL=1 runs the longer lists.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/../cli/harness.sh"
here=$(realpath "$(dirname "$0")")
cd "$scratch" || exit

# With one thread, no grid of several groups could be resident all at once.
export POCL_MAX_PTHREAD_COUNT=1 XDG_DATA_HOME=$scratch/data
piglit=$(dirname "$(dirname "$(dpkg -L piglit | grep '/bin/cl-program-tester$')")")

# sliced STATUS COMMAND...
sliced() {
	GPUNICE_FORCE_SLICES=4 expect "$1" "$gpunice" run --report -- "${@:2}"
	lacks "$err" 'without gpunice|runtime failed|not built under gpunice'
}

assert_sliced() {
	(($(reported slices <"$err") > 0)) || fail "nothing was sliced"
	grep -E '^gpunice: (launches|slices)' "$err" | xargs echo "      "
}

check_hashcat() {
	export POCL_CACHE_DIR=$XDG_CACHE_HOME/pocl/kcache XDG_CACHE_HOME=$scratch/hashcat-$OCL_ICD_VENDORS
	for cache in cold warm; do
		[[ $cache == cold ]] || compgen -G "$XDG_CACHE_HOME/hashcat/kernels/m00000*" >/dev/null || fail "nothing was cached"
		mkdir -p "$XDG_CACHE_HOME"
		sliced 0 hashcat --force -m 0 -a 3 -O -D 1 -n 64 -u 8 --potfile-disable --quiet \
			"$(printf nice7 | md5sum | cut -c -32)" '?l?l?l?l?d'
		has "$out" ':nice7$'
		assert_sliced
	done
}

check_clblast() {
	local routines=(xger) routine
	[[ -z ${FULL:-} ]] || routines+=(xaxpy xdot xswap xnrm2)
	for routine in "${routines[@]}"; do
		local status=0
		"clblast_test_$routine" -q >"$scratch/plain" 2>/dev/null || status=$?
		sliced "$status" "clblast_test_$routine" -q
		has "$out" '[1-9][0-9]* test\(s\) passed'
		same "$(grep 'test(s)' "$out")" "$(grep 'test(s)' "$scratch/plain")"
		assert_sliced
	done
}

check_piglit() {
	local files=("$piglit"/tests/cl/program/execute/{get-{group-id,global-id,global-size,num-groups},global-offset}.cl)
	local file status slices=0 passes=0
	[[ -z ${FULL:-} ]] || files=("$piglit"/tests/cl/program/{execute,build,build/fail}/*.cl "$piglit"/bin/cl-{api,custom}-*)
	for file in "${files[@]}"; do
		[[ $file != */bswap.cl ]] || continue # it writes past its buffers
		local command=("$file")
		[[ $file != *.cl ]] || command=("$piglit/bin/cl-program-tester" "$file")
		status=0
		{ timeout 60 "${command[@]}"; } >"$scratch/plain" 2>/dev/null || status=$?
		((status < 124)) || continue # it hangs or crashes the runtime by itself
		GPUNICE_FORCE_SLICES=4 expect "$status" timeout 120 "$gpunice" run --report -- "${command[@]}"
		same "$file $(grep ^PIGLIT: "$out")" "$file $(grep ^PIGLIT: "$scratch/plain")"
		slices=$((slices + $(reported slices <"$err")))
		passes=$((passes + $(grep -c '^PIGLIT:.*"pass"' "$out" || :)))
	done
	echo "       ${#files[@]} programs, $passes passes, $slices slices"
	((slices > 0 && passes > 0))
}

check_pyopencl() {
	/usr/bin/python3 "$here/pyopencl_client.py" >"$scratch/plain" 2>/dev/null
	# The second run loads the binaries that PyOpenCL cached in the first.
	for _ in cold warm; do
		sliced 0 /usr/bin/python3 "$here/pyopencl_client.py"
		same "$(<"$out")" "$(<"$scratch/plain")"
		assert_sliced
	done
}

# paced COMMAND...: as users would run it, with nothing forced.
paced() {
	expect 0 "$gpunice" run --share 30 --hang-timeout 2s --report -- "$@"
	assert_sliced
	awk '/share reached/ { found = 1; if ($4 + 0 > 40) exit 1 } END { if (!found) exit 1 }' "$err" || fail "it was not paced"
}

check_ffmpeg() {
	export SIZE=320x180
	POCL_CACHE_DIR=$scratch/cold-pocl MESA_SHADER_CACHE_DIR=$scratch/cold-mesa paced "$here/denoise" 1
	same "$(<"$out")" "$("$here/denoise" 1)"
}

check_darktable() {
	local develop=(darktable-cli picture.png)
	local options=(--core --configdir "$scratch/darktable" --conf opencl=TRUE --conf opencl_disable_drivers_blacklist=TRUE
		--conf 'opencl_device_priority=+*/+*/+*/+*/+*' --conf plugins/lighttable/export/high_quality_processing=TRUE)
	# It passes over a device that calls itself a CPU.
	export OPENCL_LAYERS=$model/quirks.so QUIRKS=gpu
	ffmpeg -nostdin -v error -y -f lavfi -i testsrc2=size=2400x1600 -frames:v 1 picture.png
	expect 0 "${develop[@]}" plain.pfm "${options[@]}"
	paced "${develop[@]}" paced.pfm "${options[@]}"
	cmp plain.pfm paced.pfm
}

check_oclgrind() {
	OCL_ICD_VENDORS=$(dpkg -L oclgrind | grep 'rt-icd.so$') expect 0 timeout 120 "$gpunice" run -- "$load" launch 1 1 1 1
	has "$err" 'cannot hold work back'
}

check_clpeak() {
	sliced 0 clpeak --compute-sp
	has "$out" 'float16 +: [0-9]'
	assert_sliced
}

quick=(pocl_hashcat pocl_clblast pocl_piglit pocl_pyopencl pocl_ffmpeg rusticl_piglit rusticl_pyopencl)
for name in "${quick[@]}" ${FULL:+rusticl_darktable pocl_oclgrind rusticl_ffmpeg pocl_clpeak rusticl_clblast rusticl_clpeak rusticl_hashcat}; do
	eval "test_$name() { use_${name%_*}; check_${name#*_}; }"
done
run_tests
