#!/bin/bash
# The Vulkan layer changes no result. Each load runs plain, and then with every dispatch forced into pieces.
# shellcheck disable=SC2317
set -uo pipefail
# shellcheck source=tests/cli/harness.sh
source "$(dirname "$0")/../cli/harness.sh"
# shellcheck source=tests/vulkan/common.sh
source "$(dirname "$0")/common.sh"
use_lavapipe
export GPUNICE_FORCE_SLICES=5

# same_as_plain LOAD...: the validation layer prints on stdout, so that too has to be as in the plain run.
same_as_plain() {
	expect 0 "$vkload" "$@"
	mv "$out" "$scratch/plain"
	[[ -n ${NO_VALIDATION:-} ]] || below validation
	expect 0 timeout 120 "$gpunice" run --report -- "$vkload" "$@"
	unset VK_INSTANCE_LAYERS
	diff "$scratch/plain" "$out" || fail "the output differs"
	lacks "$err" 'Validation|without gpunice|failed the slicing check'
}

is_cut() {
	same_as_plain "$@"
	(($(reported slices <"$err") >= GPUNICE_FORCE_SLICES)) || fail "no pieces were made"
}

is_all_cut() {
	is_cut "$@"
	has "$err" '^gpunice: launches: [0-9]+ \([0-9]+ sliced, 0 whole\)$'
}

# runs_whole REASON LOAD...
runs_whole() {
	same_as_plain "${@:2}"
	has "$err" "^gpunice: ran whole: .*$1"
	same "$(reported slices <"$err")" 0
}

for name in long chain count count-new vulkan-1.0 state destroyed-layout push template transfers events timestamps \
	timelines semaphores submit2 waits resubmit threads; do
	eval "test_${name//[-.]/_}() { is_all_cut $name; }"
done

test_grids() { is_cut grids; }
test_grids_whose_shader_reads_their_size() { is_cut grids-count; }
test_the_programs_own_dispatch_base() { is_cut base; }
test_more_grids_than_twins() { NO_VALIDATION=1 is_cut many-grids count=150 groups=200 rounds=1; }
test_atomics() { is_cut atomics; }

# Debian 12's validation layer times out on a timeline that the host signals while another thread waits.
test_a_timeline_that_is_signalled_after_the_submit() { NO_VALIDATION=1 is_all_cut late-signal; }
test_work_held_on_one_device_stops_no_other() { NO_VALIDATION=1 is_all_cut two-devices; }

test_queues_that_wait_for_each_other() {
	local plain
	plain=$("$vkload" two-queues)
	below quirks
	VULKAN_QUIRKS=two-queues expect 0 timeout 60 "$gpunice" run --report -- "$vkload" two-queues
	same "$(<"$out")" "$plain"
	has "$err" 'launches: 6 \(6 sliced'
}

test_a_program_may_exit_with_work_held() {
	ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 expect 0 timeout 60 "$gpunice" run --share 10 -- "$vkload" leave count=50
}

test_an_indirect_dispatch() { runs_whole indirect indirect; }
test_a_secondary_command_buffer() { runs_whole secondary secondary; }
test_a_render_pass() { runs_whole 'render pass' render-pass; }
test_an_unknown_command() { runs_whole 'command' unknown; }
test_a_query_that_has_begun() { runs_whole query statistics; }

test_validation_is_below_the_layer() {
	below validation
	VK_LOADER_DEBUG=layer expect 0 "$gpunice" run -- "$vkload" long
	same "$(sed -n '/vkCreateDevice layer callstack/,/<Device>/p' "$err" | grep -oE 'VK_LAYER_(GPUNICE|KHRONOS)' | xargs)" \
		"VK_LAYER_GPUNICE VK_LAYER_KHRONOS"
}

test_a_driver_with_a_wrong_dispatch_base_is_found_before_the_first_cut() {
	local plain
	plain=$("$vkload" count)
	below quirks
	VULKAN_QUIRKS=wrong-base XDG_CACHE_HOME=$scratch/fresh-cache expect 0 "$gpunice" run --report -- "$vkload" count
	same "$(<"$out") $(reported slices <"$err")" "$plain 0"
	has "$err" 'ran whole: .*failed the slicing check'
}

# The early submissions are those of the layer's check, and the later ones are pieces.
test_a_lost_device_ends_every_kind_of_wait_with_that_error() {
	local fault style
	below quirks
	for fault in lose=1 lose-later=1 lose=4 lose-later=4 lose=9 lose-later=9; do
		for style in 0 1 2 3 4 5; do
			VULKAN_QUIRKS=$fault expect 0 timeout 60 "$gpunice" run -- "$vkload" await count=$style
			same "$fault $style $(head -n 2 "$out" | xargs)" "$fault $style result -4 afterwards -4"
		done
	done
}

test_half_a_result_never_passes_as_success() {
	local plain number style refusals=0
	plain=$("$vkload" await)
	below quirks
	for number in 1 2 3 5 8 10; do
		for style in 0 2 4; do
			VULKAN_QUIRKS=refuse=$number expect 0 timeout 60 "$gpunice" run -- "$vkload" await count=$style
			grep -q '^result -' "$out" || same "$number $style $(<"$out")" "$number $style $plain"
			refusals=$((refusals + $(grep -c '^result -' "$out" || :)))
		done
	done
	((refusals > 0)) || fail "no piece was refused"
}

run_tests
