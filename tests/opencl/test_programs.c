/* The ways in which programs are written, built and cached, and those that must not be sliced. */
#include "kernels/opencl/source.h"
#include "tests/opencl/rig.h"

#include <limits.h>

#define KERNEL(value) "kernel void k(global uint *out) { out[get_global_id(0)] = 1 + " value "; }\n"
#define IDS "get_group_id(0) * 1000 + get_num_groups(0)"

static const struct grid grid = { 1, { 0 }, { 256, 1, 1 }, { 8, 1, 1 } };

static const char *include_option(void)
{
	static char option[PATH_MAX];

	assert_true(FORMAT_INTO(option, "-I %s", scratch_directory()));
	return option;
}

static bool builds(const char *source, const char *options)
{
	const struct session plain = session_open(NATIVE, 0);
	cl_program program = CALL(&plain, clCreateProgramWithSource, plain.context, 1, &source, NULL, NULL);
	const cl_int error = CALL(&plain, clBuildProgram, program, 0, NULL, options, NULL, NULL);

	CALL(&plain, clReleaseProgram, program);
	session_close(&plain);
	return !error;
}

TEST(build_options_do_not_matter)
{
	static const char *const options[] = {
		NULL, "-cl-std=CL1.1 -Werror", "-cl-std=CL1.2 -Werror", "-cl-opt-disable",
		"-cl-fast-relaxed-math -cl-single-precision-constant -D word=5 -D rest=6"
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		if (!options[i] || builds(KERNEL(IDS), options[i]))
			assert_source_matches(KERNEL(IDS), options[i], &grid, VERDICT_SLICED);
}

TEST(the_linear_id_is_that_of_the_whole_launch)
{
	AUTO_FREE char *version = device_text(clGetDeviceInfo, rig.device, CL_DEVICE_VERSION);

	if (strncmp(version, "OpenCL 3", strlen("OpenCL 3")) != 0)
		skip();
	assert_source_matches(
		"kernel void k(global uint *out) { out[get_global_linear_id()] = 1 + get_group_id(1); }",
		"-cl-std=CL3.0", &(struct grid){ 2, { 3, 5 }, { 8, 40, 1 }, { 8, 1, 1 } }, VERDICT_SLICED);
}

TEST(every_dialect_that_has_the_linear_id_gets_it_right)
{
	static const char source[] =
		"kernel void k(global uint *out) { out[get_global_linear_id()] = 1 + get_group_id(0); }";
	static const char *const dialects[] = { "-cl-std=CL2.0", "-cl-std=CLC++", "-cl-std=CLC++2021" };

	for (size_t i = 0; i < ARRAY_SIZE(dialects); i++)
		if (builds(source, dialects[i]))
			assert_source_matches(source, dialects[i], &grid, VERDICT_SLICED);
	if (builds(source, "-cl-std=CL1.2"))
		assert_source_matches(source, "-cl-std=CL1.2", &grid, WHOLE_REDEFINES_IDS);
	else
		assert_source_matches(
			"size_t get_global_linear_id(void) { return get_global_id(0); }\n" KERNEL(
				"get_global_linear_id()"),
			"-cl-std=CL1.2", &grid, VERDICT_SLICED);
}

TEST(a_program_with_variables_of_its_own_runs_whole)
{
	static const char source[] = "global uint seen[256];\n" KERNEL("seen[get_global_id(0)]++");

	assert_source_matches("constant uint table[] = { 3, 4 };\n" KERNEL("table[get_group_id(0) & 1]"),
			      rig_runtime_is("Portable") ? "-cl-std=CL3.0" : NULL, &grid, VERDICT_SLICED);
	if (builds(source, "-cl-std=CL3.0"))
		assert_source_matches(source, "-cl-std=CL3.0", &grid, WHOLE_PROGRAM_VARIABLES);
}

TEST(an_include_that_changes_after_the_build_does_not_reach_the_slices)
{
	const struct session session = session_open(LAYERED, 0);

	scratch_file("changing.h", "#define N 5\n");
	cl_program program =
		session_build(&session, "#include \"changing.h\"\n" KERNEL("N"), include_option());
	scratch_file("changing.h", "#define N 6\n");
	assert_program_matches(&session, program, KERNEL("5"), NULL, &grid, VERDICT_SLICED);
	clReleaseProgram(program);
	session_close(&session);
}

TEST(a_kernel_is_sliced_after_its_program_was_released)
{
	const struct session session = session_open(LAYERED, 0);
	cl_program program = session_build(&session, KERNEL(IDS), NULL);
	cl_kernel kernel = session_kernel(&session, program, "k");
	cl_mem buffer = session_zeroed_buffer(&session, 256);
	const uint64_t sliced = launches_with(VERDICT_SLICED);

	assert_cl(clReleaseProgram(program));
	/* It may well get the handle of the first. */
	program = session_build(&session, KERNEL("0"), NULL);
	assert_cl(clSetKernelArg(kernel, 0, sizeof(buffer), &buffer) |
		  session_launch(&session, kernel, &grid, NULL));
	AUTO_FREE cl_uint *got = session_read(&session, buffer, 256);
	assert_int_equal(got[255], 1 + 31 * 1000 + 32);
	assert_int_equal(launches_with(VERDICT_SLICED), sliced + 1);
	assert_cl(clReleaseKernel(kernel) | clReleaseProgram(program) | clReleaseMemObject(buffer));
	session_close(&session);
}

TEST(ids_come_through_headers_macros_and_options)
{
	scratch_file("ids.h", "uint place(void) { return " IDS "; }\n");
	assert_source_matches("#include \"ids.h\"\n" KERNEL("place()"), include_option(), &grid,
			      VERDICT_SLICED);
	assert_source_matches("#define ID(what) get_##what##_id(0)\n" KERNEL("ID(group)"), NULL, &grid,
			      VERDICT_SLICED);
	assert_source_matches(KERNEL("GROUP(0)"), "-DGROUP=get_group_id", &grid, VERDICT_SLICED);
}

TEST(odd_beginnings_and_ends_are_sliced_and_keep_their_line_numbers)
{
	assert_source_matches("\xef\xbb\xbf\r\n\r\n" KERNEL("__LINE__ + " IDS) "// no newline", NULL, &grid,
			      VERDICT_SLICED);
}

TEST(a_redefinition_in_a_dead_branch_is_harmless)
{
	assert_source_matches("#ifdef METAL\n#define get_group_id(d) hc_gid\n#endif\n" KERNEL(IDS), NULL,
			      &grid, VERDICT_SLICED);
}

TEST(undefined_and_redefined_built_ins_run_whole)
{
	scratch_file("undef.h", "#undef get_num_groups\n");
	assert_source_matches("#undef get_group_id\n" KERNEL(IDS), NULL, &grid, WHOLE_REDEFINES_IDS);
	assert_source_matches("#include \"undef.h\"\n" KERNEL(IDS), include_option(), &grid,
			      WHOLE_REDEFINES_IDS);
	assert_source_matches("#define get_group_id(d) (get_group_id(d) + 1)\n" KERNEL(IDS), NULL, &grid,
			      WHOLE_REDEFINES_IDS);
	assert_source_matches("#ifndef get_group_id\n#define N 1\n#else\n#define N 2\n#endif\n" KERNEL("N"),
			      NULL, &grid, WHOLE_REDEFINES_IDS);
	assert_source_matches(KERNEL(IDS), "-Dget_group_id=get_local_id", &grid, WHOLE_REDEFINES_IDS);
}

TEST(ids_read_directly_run_whole)
{
	scratch_file("direct.h", "#ifdef NEVER\nasm(\"mov.u32 %0, %%ctaid.x;\");\n#endif\n");
	assert_source_matches("#include <direct.h>\n" KERNEL(IDS), include_option(), &grid, WHOLE_READS_IDS);
}

TEST(groups_that_may_wait_are_cut_only_if_they_cannot_all_be_resident)
{
	static const char source[] =
		"kernel void k(global uint *out) { atomic_add(out + get_global_id(0), 1 + " IDS "); }";
	cl_uint units;

	assert_cl(clGetDeviceInfo(rig.device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof(units), &units, NULL));
	if (units > 1)
		assert_source_matches(source, NULL, &(struct grid){ 1, { 0 }, { 16, 1, 1 }, { 8, 1, 1 } },
				      WHOLE_GROUPS_MAY_WAIT);
	assert_source_matches("kernel void other(global uint *out) { atomic_inc(out); }\n" KERNEL(IDS), NULL,
			      &(struct grid){ 1, { 0 }, { 16, 1, 1 }, { 8, 1, 1 } }, VERDICT_SLICED);
	assert_source_matches(source, NULL,
			      &(struct grid){ 1, { 0 }, { units * 4096 + 8, 1, 1 }, { 8, 1, 1 } },
			      VERDICT_SLICED);
}

TEST(a_kernel_that_cannot_see_its_groups_gets_a_local_size_without_a_probe)
{
	const struct session session = session_open(LAYERED, 0);
	cl_program program = session_build(&session, KERNEL("get_global_size(0)"), NULL);
	const unsigned probes = rig.quirks->probe_launches;

	assert_program_matches(&session, program, KERNEL("get_global_size(0)"), NULL,
			       &(struct grid){ 1, { 0 }, { 1009, 1, 1 }, { 0 } }, VERDICT_SLICED);
	assert_int_equal(rig.quirks->probe_launches, probes);
	clReleaseProgram(program);
	session_close(&session);
}

static cl_program compile(const struct session *session, const char *source, cl_program header)
{
	cl_program program = clCreateProgramWithSource(session->context, 1, &source, NULL, NULL);

	assert_cl(clCompileProgram(program, 0, NULL, NULL, header ? 1 : 0, header ? &header : NULL,
				   header ? &(const char *){ "place.h" } : NULL, NULL, NULL));
	return program;
}

static void check_linking(const char *library_source, enum verdict verdict)
{
	const struct session session = session_open(LAYERED, 0);
	cl_program header = clCreateProgramWithSource(session.context, 1,
						      &(const char *){ "uint place(void);" }, NULL, NULL);
	cl_program parts[] = { compile(&session, "#include \"place.h\"\n" KERNEL("place()"), header),
			       compile(&session, library_source, NULL) };
	cl_program linked = clLinkProgram(session.context, 0, NULL, NULL, 2, parts, NULL, NULL, NULL);

	assert_program_matches(&session, linked, KERNEL(IDS), NULL, &grid, verdict);
	clReleaseProgram(linked);
	clReleaseProgram(parts[0]);
	clReleaseProgram(parts[1]);
	clReleaseProgram(header);
	session_close(&session);
}

TEST(a_linked_program_is_sliced_if_all_its_parts_may_be)
{
	check_linking("uint place(void) { return " IDS "; }", VERDICT_SLICED);
	check_linking("#undef get_group_id\nuint place(void) { return " IDS "; }", WHOLE_REDEFINES_IDS);
}

static void check_binary(enum side saved_on, enum side loaded_on, enum verdict verdict)
{
	const struct session saver = session_open(saved_on, 0), loader = session_open(loaded_on, 0);
	/* Each way has a source of its own, as a twin is found by the binary alone. */
	const char *source = saved_on == LAYERED ? KERNEL(IDS) : KERNEL("1 + " IDS);
	cl_program program = session_build(&saver, source, NULL);
	size_t size;

	assert_cl(
		CALL(&saver, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES, sizeof(size), &size, NULL));
	AUTO_FREE const unsigned char *binary = malloc(size);
	assert_cl(
		CALL(&saver, clGetProgramInfo, program, CL_PROGRAM_BINARIES, sizeof(binary), &binary, NULL));
	CALL(&saver, clReleaseProgram, program);

	program = CALL(&loader, clCreateProgramWithBinary, loader.context, 1, &rig.device, &size, &binary,
		       NULL, NULL);
	assert_cl(CALL(&loader, clBuildProgram, program, 0, NULL, NULL, NULL, NULL));
	if (loaded_on == LAYERED) {
		assert_program_matches(&loader, program, source, NULL, &grid, verdict);
	} else {
		/* A kernel with a prelude would take these offsets for the geometry of a slice. */
		const struct grid odd = { 3, { 0, 1, 0x50000020 }, { 248, 1, 1 }, { 8, 1, 1 } };
		AUTO_FREE cl_uint *got = session_run(&loader, program, &odd, 256);

		for (cl_uint i = 0; i < 248; i++)
			assert_int_equal(got[i], 1 + i / 8 * 1000 + 31);
	}
	CALL(&loader, clReleaseProgram, program);
	session_close(&saver);
	session_close(&loader);
}

TEST(a_binary_cached_under_the_layer_is_sliced_when_reloaded)
{
	check_binary(LAYERED, LAYERED, VERDICT_SLICED);
}

TEST(a_binary_cached_under_the_layer_works_without_it)
{
	check_binary(LAYERED, NATIVE, VERDICT_SLICED);
}

TEST(a_foreign_binary_runs_whole)
{
	check_binary(NATIVE, LAYERED, WHOLE_FOREIGN_PROGRAM);
}

static void count_call(cl_program program, void *count)
{
	(void)program;
	++*(int *)count;
}

TEST(a_build_error_is_the_programs_own)
{
	const struct session session = session_open(LAYERED, 0);
	const char *source = "\n\nkernel void k(void) { oops; }";
	cl_program program = clCreateProgramWithSource(session.context, 1, &source, NULL, NULL);
	char text[4096];
	int calls = 0;

	assert_int_equal(clBuildProgram(program, 0, NULL, "-DA=1", count_call, &calls),
			 CL_BUILD_PROGRAM_FAILURE);
	assert_int_equal(calls, 1);
	assert_cl(clGetProgramBuildInfo(program, rig.device, CL_PROGRAM_BUILD_LOG, sizeof(text), text, NULL));
	assert_non_null(strstr(text, ":3:"));
	assert_cl(clGetProgramBuildInfo(program, rig.device, CL_PROGRAM_BUILD_OPTIONS, sizeof(text), text,
					NULL));
	assert_true(strcmp(text, "-DA=1") == 0 || text[0] == '\0'); /* rusticl keeps no options */
	assert_cl(clGetProgramInfo(program, CL_PROGRAM_SOURCE, sizeof(text), text, NULL));
	assert_string_equal(text, source);
	clReleaseProgram(program);
	session_close(&session);
}

TEST(a_program_can_be_rebuilt_straight_after_a_sliced_launch)
{
	const struct session session = session_open(LAYERED, 0);
	cl_program program = session_build(&session, KERNEL("N + " IDS), "-DN=1");

	assert_program_matches(&session, program, KERNEL("N + " IDS), "-DN=1", &grid, VERDICT_SLICED);
	/* A runtime may let go of a finished launch's kernel a moment later, with or without the layer. */
	assert_eventually(clBuildProgram(program, 0, NULL, "-DN=2", NULL, NULL) == CL_SUCCESS);
	assert_program_matches(&session, program, KERNEL("N + " IDS), "-DN=2", &grid, VERDICT_SLICED);
	clReleaseProgram(program);
	session_close(&session);
}

TEST(the_driver_version_has_a_suffix_that_renews_old_caches)
{
	const struct session plain = session_open(NATIVE, 0);
	AUTO_FREE char *real = device_text(plain.native->clGetDeviceInfo, rig.device, CL_DRIVER_VERSION);
	AUTO_FREE char *shown = device_text(clGetDeviceInfo, rig.device, CL_DRIVER_VERSION);

	assert_memory_equal(shown, real, strlen(real));
	assert_string_equal(shown + strlen(real), " " SOURCE_VERSION);
	session_close(&plain);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(build_options_do_not_matter),
		cmocka_unit_test(the_linear_id_is_that_of_the_whole_launch),
		cmocka_unit_test(every_dialect_that_has_the_linear_id_gets_it_right),
		cmocka_unit_test(a_program_with_variables_of_its_own_runs_whole),
		cmocka_unit_test(an_include_that_changes_after_the_build_does_not_reach_the_slices),
		cmocka_unit_test(a_kernel_is_sliced_after_its_program_was_released),
		cmocka_unit_test(ids_come_through_headers_macros_and_options),
		cmocka_unit_test(odd_beginnings_and_ends_are_sliced_and_keep_their_line_numbers),
		cmocka_unit_test(a_redefinition_in_a_dead_branch_is_harmless),
		cmocka_unit_test(undefined_and_redefined_built_ins_run_whole),
		cmocka_unit_test(ids_read_directly_run_whole),
		cmocka_unit_test(groups_that_may_wait_are_cut_only_if_they_cannot_all_be_resident),
		cmocka_unit_test(a_kernel_that_cannot_see_its_groups_gets_a_local_size_without_a_probe),
		cmocka_unit_test(a_linked_program_is_sliced_if_all_its_parts_may_be),
		cmocka_unit_test(a_binary_cached_under_the_layer_is_sliced_when_reloaded),
		cmocka_unit_test(a_binary_cached_under_the_layer_works_without_it),
		cmocka_unit_test(a_foreign_binary_runs_whole),
		cmocka_unit_test(a_build_error_is_the_programs_own),
		cmocka_unit_test(a_program_can_be_rebuilt_straight_after_a_sliced_launch),
		cmocka_unit_test(the_driver_version_has_a_suffix_that_renews_old_caches),
	};

	rig_start("4");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
