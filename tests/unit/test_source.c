/* What is decided from a program's text and a launch's grid, before any runtime is asked. */
#include "kernels/layer/geometry.h"
#include "kernels/layer/scan.h"
#include "kernels/layer/source.h"
#include "tests/unit/unit.h"

#include <limits.h>

static struct scan_result scan(const char *source, const char *options)
{
	return scan_source(source, options, NULL, 0);
}

static const char *with_directory(const char *before, const char *after)
{
	static char text[PATH_MAX];

	assert_true(FORMAT_INTO(text, "%s%s%s", before, scratch_directory(), after));
	return text;
}

TEST(every_direct_read_of_ids_is_found)
{
	static const char *const sources[] = {
		"asm(\"mov.u32 %0, %%ctaid.x;\");",
		"asm(\"mov.u32 %0, %nctaid.y;\");",
		"asm(\"%envreg3\");",
		"__builtin_amdgcn_workgroup_id_x()",
		"__builtin_amdgcn_grid_size_x()",
		"x=__ockl_get_group_id(0)",
		"__spirv_BuiltInWorkgroupId",
		"__ockl_\\\r\nget_group_id(0)",
		"p(\"//\"); __ockl_get_x()",
	};

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		assert_int_equal(scan(sources[i], NULL).verdict, WHOLE_READS_IDS);
	assert_int_equal(scan("", "-w -D ID=__ockl_get_group_id").verdict, WHOLE_READS_IDS);
	assert_int_equal(scan_source("", NULL, sources, 1).verdict, WHOLE_READS_IDS);
}

TEST(comments_and_other_assembly_are_harmless)
{
	const struct scan_result result =
		scan("// %ctaid volatile\n/* __ockl_get_x\n atomic_add */ asm(\"bfe.u32 %0\");"
		     "int my_atomic_x = get_global_id(0); /* never closed",
		     "-cl-mad-enable -D");

	assert_int_equal(result.verdict, VERDICT_SLICED);
	assert_int_equal(result.traits, 0);
}

TEST(traits_are_found)
{
	assert_int_equal(scan("atom_inc(p);", NULL).traits, TRAIT_GROUPS_MAY_WAIT);
	assert_int_equal(scan("global volatile int *p", NULL).traits, TRAIT_GROUPS_MAY_WAIT);
	assert_int_equal(scan("#define ID(x) get_##x##_id(0)", NULL).traits, TRAIT_SEES_GROUPS);
	assert_int_equal(scan("__local int x;", "-DV=volatile").traits,
			 TRAIT_SEES_GROUPS | TRAIT_GROUPS_MAY_WAIT);
	assert_int_equal(scan("enqueue_kernel(q, f, r, ^{});", NULL).verdict, WHOLE_DEVICE_ENQUEUE);
	assert_int_equal(scan("  #  if defined(get_work_dim)\n#endif", NULL).verdict, WHOLE_REDEFINES_IDS);
}

TEST(includes_are_followed_through_directories_and_cycles)
{
	scratch_file("a dir/top.h", "#include \"deep/inner.h\"\n#include <not_there>\n");
	scratch_file("a dir/deep/inner.h", "#include \"../top.h\"\n#include \"sibling.h\"\n");
	scratch_file("a dir/deep/sibling.h", "\xef\xbb\xbf#include \"last.h\"\r\n");
	scratch_file("a dir/deep/last.h", "__ockl_get_x");
	assert_int_equal(scan("# include <top.h>", with_directory("-I \"", "/a dir\"")).verdict,
			 WHOLE_READS_IDS);
	assert_int_equal(scan("# include <top.h>", NULL).verdict, VERDICT_SLICED);
}

TEST(computed_includes_are_followed_or_else_not_trusted)
{
	scratch_file("clean.h", "atomic_inc(p);");
	scratch_file("direct.h", "__ockl_get_x");
	const char *options = with_directory("-D M2S(x)=XM2S(x) -D XM2S(x)=#x -D INCLUDE_PATH=", "");

	assert_int_equal(scan("#include M2S(INCLUDE_PATH/clean.h)", options).verdict, VERDICT_SLICED);
	assert_int_equal(scan("#include M2S(INCLUDE_PATH/clean.h)", options).traits, TRAIT_GROUPS_MAY_WAIT);
	assert_int_equal(
		scan("#define H M2S(INCLUDE_PATH/direct.h)\n#define H M2S(INCLUDE_PATH/clean.h)\n#include H",
		     options)
			.verdict,
		WHOLE_READS_IDS);
	assert_int_equal(scan("#include PASTE(cle, an.h)", options).verdict, WHOLE_UNREAD_INCLUDE);
	assert_int_equal(scan("#define A A A A A\n#include A", options).verdict, WHOLE_UNREAD_INCLUDE);
	assert_int_equal(scan("#ifdef USER_HEADER\n#include USER_HEADER\n#endif", options).verdict,
			 VERDICT_SLICED);
}

TEST(source_strings_are_joined_as_runtimes_join_them)
{
	const char *strings[] = { "abXX", "cd", "e\0" };
	AUTO_FREE char *joined = source_join(3, strings, (size_t[]){ 2, 0, 2 });

	assert_string_equal(joined, "abcde");
	assert_null(source_join(2, strings + 1, (size_t[]){ 3, 1 }));
	assert_null(source_join(1, (const char *[]){ NULL }, NULL));
	assert_null(source_join(0, strings, NULL));
}

TEST(groups_that_may_wait_are_cut_along_their_highest_dimension)
{
	const struct grid grid = { 3, { 0 }, { 800, 6, 2 }, { 8, 2, 2 } };
	struct cut cut;

	assert_true(cut_plan(&cut, &grid, false));
	assert_int_equal(cut.axis, 0);
	assert_true(cut_plan(&cut, &grid, true));
	assert_int_equal(cut.axis, 1);
	assert_int_equal(cut.slabs, 3);
	assert_int_equal(cut.slab_items, 800 * 2 * 2);
}

TEST(every_id_of_a_slice_stays_below_two_to_the_31st)
{
	uint64_t seed = 11;
	unsigned planned = 0;

	for (int i = 0; i < 20000; i++) {
		struct grid grid = { 1 + random_below(&seed, 3), { 0 }, { 1, 1, 1 }, { 1, 1, 1 } };
		struct cut cut;

		for (unsigned d = 0; d < grid.work_dim; d++) {
			grid.local[d] = 1 + random_below(&seed, 64);
			grid.global[d] =
				grid.local[d] * (1 + random_below(&seed, (size_t)1 << random_below(
										 &seed, 28 / grid.work_dim)));
			grid.offset[d] = random_below(&seed, (size_t)1 << random_below(&seed, 34));
		}
		if (!cut_plan(&cut, &grid, i % 2))
			continue;
		const size_t first = random_below(&seed, cut.slabs);
		const struct grid slice = cut_slice(&cut, first, cut.slabs - first);
		for (unsigned d = 0; d < 3; d++)
			assert_true(slice.offset[d] + slice.global[d] <= (size_t)1 << 31);
		planned++;
	}
	assert_in_range(planned, 5000, 19000);
}

TEST(a_chosen_local_size_divides_the_grid)
{
	struct grid grid = { 2, { 0 }, { 1009, 360, 1 }, { 0 } };
	struct cut cut;

	grid_choose_local(&grid, 256, (size_t[]){ 1024, 100, 64 });
	assert_memory_equal(grid.local, ((size_t[]){ 1, 90, 1 }), sizeof(grid.local));
	grid.local[0] = 2;
	assert_false(cut_plan(&cut, &grid, false));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_direct_read_of_ids_is_found),
		cmocka_unit_test(comments_and_other_assembly_are_harmless),
		cmocka_unit_test(traits_are_found),
		cmocka_unit_test(includes_are_followed_through_directories_and_cycles),
		cmocka_unit_test(computed_includes_are_followed_or_else_not_trusted),
		cmocka_unit_test(source_strings_are_joined_as_runtimes_join_them),
		cmocka_unit_test(groups_that_may_wait_are_cut_along_their_highest_dimension),
		cmocka_unit_test(every_id_of_a_slice_stays_below_two_to_the_31st),
		cmocka_unit_test(a_chosen_local_size_divides_the_grid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
