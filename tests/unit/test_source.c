/* What is decided from a program's text and a launch's grid, before any runtime is asked. */
#include "kernels/opencl/geometry.h"
#include "kernels/opencl/scan.h"
#include "kernels/opencl/source.h"
#include "tests/unit/unit.h"

#include <limits.h>
#include <pthread.h>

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
		"size_t n(uint) __asm__(\"_Z14get_num_groupsj\");",
		"uint n(void) __asm__(\"llvm.amdgcn.workgroup.id.x\");",
		"extern const size_t _group_id_x;",
		"__spirv_GlobalInvocationId_x()",
		"#define ID(d) __builtin_amdgcn_ ## d()",
		"__ockl_?\?/\nget_group_id(0)",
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
	assert_true(name_set_is_empty(&result.waiting));
}

static bool may_wait(const char *source, const char *options)
{
	const struct scan_result result = scan(source, options);

	return name_set_has(&result.waiting, "k");
}

#define LOCK "void lock(global int *p) { while (atomic_xchg(p, 1)) {} }\n"
#define K(body) "__attribute__((reqd_work_group_size(8, 1, 1))) kernel void k(global int *p) { " body " }\n"

TEST(atomics_concern_only_the_kernels_that_reach_them)
{
	assert_false(may_wait(LOCK "kernel void other(global int *p) { lock(p); }" K("if (*p) { *p = '}'; }"),
			      NULL));
	assert_false(
		may_wait("#define TAKE atom_inc(p)\nvoid f(volatile global int *p);" K(""), "-DV=volatile"));
	assert_false(may_wait("#if A\n" LOCK "#else\nstruct s { int a; };\n#endif\n" K(""), NULL));
}

TEST(every_way_to_an_atomic_is_followed_or_else_assumed)
{
	static const char *const sources[] = {
		K("atom_inc(p);"),
		LOCK K("lock(p);"),
		"void a(global int *p);" K(
			"a(p);") "void b(global int *p);void a(global int *p) { b(p); }" LOCK
				 "void b(global int *p) { lock(p); }",
		LOCK "#define TAKE lock\n" K("TAKE(p);"),
		LOCK "#define CALL(a, b) a##b(p)\n" K("CALL(lo, ck);"),
		LOCK "%:define CALL(a, b) a%:%:b(p)\n" K("CALL(lo, ck);"),
		"typedef volatile int flag;" K("while (!*(global flag *)p) {}"),
		"struct s { volatile int a; };" K("while (!((global struct s *)p)->a) {}"),
		"#define NAME take\nvoid NAME(global int *p) { atomic_inc(p); }" K("take(p);"),
		"#define MAKE(n) void n(global int *p) { atomic_inc(p); }\nMAKE(take) void f(void) {}" K(
			"take(p);"),
		"#define HELPERS " LOCK "HELPERS void f(void) {}" K("lock(p);"),
		"#if A\nvoid f(global int *p) {\n#else\nvoid take(global int *p) {\n#endif\natomic_inc(p); }" K(
			"take(p);"),
		"#define NEXT } void take(global int *p) {\nvoid f(void) { NEXT atomic_inc(p); }" K(
			"take(p);"),
		K("asm(\"atom.global.exch.b32 %0, [%1], 1;\");"),
	};

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		if (!may_wait(sources[i], NULL))
			fail_msg("%s", sources[i]);
	assert_true(may_wait(K("V int *q = p;"), "-DV=volatile"));
	assert_true(may_wait(LOCK K(""), "-cl-std=CLC++"));
}

static bool may_have_variables(const char *source)
{
	return scan(source, "-cl-std=CL2.0").traits & TRAIT_MAY_HAVE_VARIABLES;
}

TEST(variables_outside_kernels_are_told_from_constants_and_types)
{
	static const char *const sources[] = {
		"global int t[(3 + 1) * 2];",
		"#define ARRAY(n, size) n[size]\nglobal int ARRAY(t, 4);",
		"global int constants[4];",
		"constant int *p;",
		"global int (*p)[4];",
		K("static const int *p;"),
		"global int n;",
		"int table[2] = { 1, 2 };",
		"struct s { int a; } state;",
		"const global int *last;",
		K("static int n; n++;"),
		"#define STATE(n) int n\nSTATE(x);",
		"#define STATE int n;\nSTATE " K(""),
		"#define KEEP static int n\n" K("KEEP;"),
	};

	for (size_t i = 0; i < ARRAY_SIZE(sources); i++)
		if (!may_have_variables(sources[i]))
			fail_msg("%s", sources[i]);
	assert_false(
		may_have_variables("__constant int t[] = { 1, 2 }; const sampler_t s = A | B; typedef int i;"
				   "struct s { int a; }; enum { A = 1 }; struct t; static inline int f(int);"
				   "\n#if CUDA\n#define g(x) 0\n#endif\nint g(const int x);" K(
					   "static constant int u[] = { 1 };") ";"));
	scratch_file("body.h", "uint words[2];\nwords[0] = 1;\n");
	assert_false(scan("void f(void) {\n#include \"body.h\"\n}", with_directory("-cl-std=CL2.0 -I", ""))
			     .traits &
		     TRAIT_MAY_HAVE_VARIABLES);
	assert_int_equal(scan("global int n;", "-cl-std=CL1.2").traits, 0);
}

static void *scan_deep_chain(void *verdict)
{
	*(enum verdict *)verdict = scan("#include \"1500.h\"", with_directory("-I", "")).verdict;
	return NULL;
}

TEST(deep_includes_are_read_to_the_end_on_a_small_stack)
{
	enum verdict verdict;
	pthread_attr_t attributes;
	pthread_t thread;

	scratch_file("0.h", "__ockl_get_x");
	for (int i = 1; i <= 1500; i++) {
		char name[32], text[64];

		snprintf(name, sizeof(name), "%d.h", i);
		snprintf(text, sizeof(text), "#include \"%d.h\"\n", i - 1);
		scratch_file(name, text);
	}
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, 256 << 10);
	assert_int_equal(pthread_create(&thread, &attributes, scan_deep_chain, &verdict), 0);
	pthread_join(thread, NULL);
	assert_int_equal(verdict, WHOLE_READS_IDS);
}

TEST(traits_are_found)
{
	assert_int_equal(scan("#define ID(x) get_##x##_id(0)", NULL).traits, TRAIT_SEES_GROUPS);
	assert_int_equal(scan("__local int x;", NULL).traits, TRAIT_SEES_GROUPS);
	assert_int_equal(scan("get_sub_group_id()", NULL).traits, TRAIT_SEES_GROUPS | TRAIT_SEES_SUB_GROUPS);
	assert_int_equal(scan("_Pragma(\"pop_macro(\\\"x\\\")\")", NULL).verdict, WHOLE_REDEFINES_IDS);
	assert_int_equal(scan("#if __has_include(\"a.h\")\n#endif", NULL).traits, TRAIT_READS_FILES);
	assert_int_equal(scan("__TIME__", NULL).verdict, WHOLE_UNREAD_INCLUDE);
	assert_int_equal(scan("", "-imacros first.h").verdict, WHOLE_UNREAD_INCLUDE);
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
	assert_true(may_wait("#include M2S(INCLUDE_PATH/clean.h)", options));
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
	assert_memory_equal(cut_box(&cut, 100, 7).count, ((size_t[]){ 7, 1, 1 }), sizeof(size_t[3]));
	assert_true(cut_plan(&cut, &grid, true));
	assert_memory_equal(cut_box(&cut, 100, 7).count, ((size_t[]){ 100, 1, 1 }), sizeof(size_t[3]));
}

/* Returns the number of the group after the box. */
static uint64_t check_box(const struct cut *cut, uint64_t first, const struct box *box)
{
	const struct grid slice = cut_slice(cut, box);
	uint64_t lowest = 0, highest = 0;

	for (unsigned d = 3; d-- > 0;) {
		assert_true(slice.offset[d] < (size_t)1 << 31);
		assert_true(box->first[d] + box->count[d] <= cut->groups[d]);
		lowest = lowest * cut->groups[d] + box->first[d];
		highest = highest * cut->groups[d] + box->first[d] + box->count[d] - 1;
	}
	assert_int_equal(lowest, first);
	assert_int_equal(highest + 1, first + box_groups(box));
	return highest + 1;
}

TEST(slices_cover_each_group_once_and_in_order)
{
	uint64_t seed = 11;
	unsigned planned = 0;

	for (int i = 0; i < 5000; i++) {
		struct grid grid = { 1 + random_below(&seed, 3), { 0 }, { 1, 1, 1 }, { 1, 1, 1 } };
		struct cut cut;

		for (unsigned d = 0; d < grid.work_dim; d++) {
			const size_t most_groups = (size_t)1 << random_below(&seed, 28 / grid.work_dim);

			grid.local[d] = 1 + random_below(&seed, 64);
			grid.global[d] = grid.local[d] * (1 + random_below(&seed, most_groups));
			grid.offset[d] = random_below(&seed, (size_t)1 << random_below(&seed, 34));
		}
		if (!cut_plan(&cut, &grid, i % 2))
			continue;
		const uint64_t last_start =
			cut_last_start(&cut, random_below(&seed, cut.total_groups / 2 + 1));
		uint64_t first = 0;

		while (first < last_start) {
			const struct box box =
				cut_box(&cut, first, random_below(&seed, last_start - first + 1));

			first = check_box(&cut, first, &box);
		}
		assert_int_equal(first, last_start);
		const struct box last = cut_box(&cut, first, cut.total_groups - first);
		assert_int_equal(check_box(&cut, first, &last), cut.total_groups);
		planned++;
	}
	assert_in_range(planned, 3500, 4999);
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
		cmocka_unit_test(slices_cover_each_group_once_and_in_order),
		cmocka_unit_test(atomics_concern_only_the_kernels_that_reach_them),
		cmocka_unit_test(every_way_to_an_atomic_is_followed_or_else_assumed),
		cmocka_unit_test(variables_outside_kernels_are_told_from_constants_and_types),
		cmocka_unit_test(deep_includes_are_read_to_the_end_on_a_small_stack),
		cmocka_unit_test(a_chosen_local_size_divides_the_grid),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
