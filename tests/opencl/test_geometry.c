/* Random geometries: every id built-in in a sliced launch against the same launch without the layer. */
#include "tests/opencl/rig.h"

#define RANDOM_CASES 150
#define WORDS_PER_ITEM 4

/*
 * The place comes from arguments, so that a wrong offset cannot cancel out. Adding shows a group run twice.
 */
static const char source[] =
	"#define MIX(v) (sum = sum * 31 + (uint)(v) + (uint)((ulong)(v) >> 32))\n"
	"#define STORE(d) { uint sum = 1; MIX(get_global_id(d)); MIX(get_group_id(d)); MIX(get_num_groups(d)); \\\n"
	"  MIX(get_global_size(d)); MIX(get_global_offset(d)); MIX(get_local_id(d)); MIX(get_local_size(d)); out[d] += sum; }\n"
	"kernel void k(global uint *out, ulong4 offset, ulong4 size) {\n"
	"  ulong x = get_global_id(0) - offset.x, y = get_global_id(1) - offset.y, z = get_global_id(2) - offset.z;\n"
	"  if (x >= size.x || y >= size.y || z >= size.z) return;\n"
	"  out += 4 * ((z * size.y + y) * size.x + x);\n"
	"#ifdef UNROLLED\n  STORE(0) STORE(1) STORE(2)\n#else\n  for (uint d = 0; d < 3; d++) STORE(d)\n#endif\n"
	"  out[3] += get_work_dim();\n"
	"}\n";

static struct session sessions[2];
static cl_kernel kernels[2];

static cl_uint *run(enum side side, const struct grid *grid)
{
	const struct session *session = &sessions[side];
	const cl_ulong4 offset = { { grid->offset[0], grid->offset[1], grid->offset[2] } };
	const cl_ulong4 size = { { grid->global[0], grid->global[1], grid->global[2] } };
	cl_mem buffer = session_zeroed_buffer(session, WORDS_PER_ITEM * grid_items(grid));

	assert_cl(CALL(session, clSetKernelArg, kernels[side], 0, sizeof(buffer), &buffer));
	assert_cl(CALL(session, clSetKernelArg, kernels[side], 1, sizeof(offset), &offset));
	assert_cl(CALL(session, clSetKernelArg, kernels[side], 2, sizeof(size), &size));
	assert_cl(session_launch(session, kernels[side], grid, NULL));
	cl_uint *result = session_read(session, buffer, WORDS_PER_ITEM * grid_items(grid));
	assert_cl(CALL(session, clReleaseMemObject, buffer));
	return result;
}

/* Returns how many launches the driver saw. */
static unsigned compare(const struct grid *grid)
{
	const size_t words = WORDS_PER_ITEM * grid_items(grid);
	const uint32_t seen = rig.spy->enqueued;
	AUTO_FREE cl_uint *expected = run(NATIVE, grid);
	AUTO_FREE cl_uint *got = run(LAYERED, grid);

	if (expected[words - 1] != grid->work_dim || memcmp(expected, got, words * sizeof(cl_uint)) != 0)
		fail_msg("%u-D, offset %zu %zu %zu, global %zu %zu %zu, local %zu %zu %zu", grid->work_dim,
			 grid->offset[0], grid->offset[1], grid->offset[2], grid->global[0], grid->global[1],
			 grid->global[2], grid->local[0], grid->local[1], grid->local[2]);
	return rig.spy->enqueued - seen;
}

TEST(random_grids_give_the_same_ids)
{
	/* Few local sizes, as PoCL compiles the kernel anew for each. */
	static const size_t locals[][3] = { { 1, 1, 1 }, { 8, 1, 1 }, { 3, 2, 1 }, { 2, 1, 2 } };
	uint64_t seed = strtoull(getenv("GPUNICE_TEST_SEED") ?: "2026", NULL, 10);

	for (int i = 0; i < RANDOM_CASES; i++) {
		struct grid grid = { .work_dim = 1 + random_below(&seed, 3) };
		const size_t *local = locals[random_below(&seed, grid.work_dim + 1)];
		const unsigned long_axis = random_below(&seed, grid.work_dim);

		for (unsigned d = 0; d < 3; d++) {
			const size_t groups =
				d == long_axis ? 2 + random_below(&seed, 700) : 1 + random_below(&seed, 5);
			const size_t offset_limit = (size_t)1 << random_below(&seed, 1 + 30 / grid.work_dim);

			grid.local[d] = d < grid.work_dim ? local[d] : 1;
			grid.global[d] = d < grid.work_dim ? groups * local[d] : 1;
			grid.offset[d] = d < grid.work_dim ? random_below(&seed, offset_limit) : 0;
		}
		assert_true(compare(&grid) > 1);
	}
}

/* PoCL miscompiles the prelude on one side of a width of 65,536 unless it hides the offsets' range. */
TEST(wide_grids_give_the_same_ids)
{
	assert_true(compare(&(struct grid){ 1, { 3, 0, 0 }, { 8 * 9000, 1, 1 }, { 8, 1, 1 } }) > 1);
	assert_true(compare(&(struct grid){ 1, { 0, 0, 0 }, { 8 * 50000, 1, 1 }, { 8, 1, 1 } }) > 1);
	assert_true(compare(&(struct grid){ 2, { 1, 2, 0 }, { 3, 2 * 70000, 1 }, { 3, 2, 1 } }) > 1);
}

TEST(a_local_size_left_to_the_runtime_is_the_runtimes_own)
{
	const uint64_t unknown = launches_with(WHOLE_LOCAL_SIZE);
	const unsigned seen = compare(&(struct grid){ 1, { 0, 0, 0 }, { 1 << 17, 1, 1 }, { 0 } }) +
			      compare(&(struct grid){ 2, { 4, 4, 0 }, { 360, 360, 1 }, { 0 } });

	/* A GPU may give this kernel other limits than the probe, and then it has to run whole. */
	assert_true(seen >= 4 || (rig.on_gpu && launches_with(WHOLE_LOCAL_SIZE) == unknown + 2));
}

/* These are wide, because on a narrow grid PoCL gets such offsets wrong by itself. */
TEST(a_counter_may_be_the_offset_of_any_dimension)
{
	static const size_t offsets[] = {
		1 << 20, 0x2a000000, 0x50000000, 0x7ffe0000, 0x80000000, 0xfff00000
	};

	for (size_t i = 0; i < ARRAY_SIZE(offsets); i++)
		for (unsigned work_dim = 1; work_dim <= 3; work_dim++) {
			struct grid grid = {
				work_dim, { 0 }, { 65536, work_dim > 1 ? 2 : 1, 1 }, { 32, 1, 1 }
			};

			grid.offset[i % work_dim] = offsets[i];
			/* Intel's CPU runtime gets such ids wrong by itself. */
			if (offsets[i] >> 31 && !rig.on_gpu && rig_runtime_is("Intel"))
				continue;
			/* Other runtimes may keep ids in signed registers. */
			assert_true(compare(&grid) > 1 || (!rig_runtime_is("Portable") && offsets[i] >> 31));
		}
}

TEST(offsets_that_do_not_fit_run_whole)
{
	const uint64_t before = launches_with(WHOLE_GEOMETRY);

	assert_int_equal(
		compare(&(struct grid){ 3, { 1 << 29, 1 << 29, 1 << 29 }, { 65536, 1, 2 }, { 32, 1, 1 } }),
		1);
	assert_int_equal(launches_with(WHOLE_GEOMETRY), before + 1);
}

TEST(a_grid_of_few_planes_is_cut_within_them)
{
	const uint32_t first = settled_spy_count();

	compare(&(struct grid){ 3, { 0 }, { 6, 3, 4 }, { 2, 1, 2 } });
	for (uint32_t i = first, end = settled_spy_count(); i < end; i++)
		assert_true(rig.spy->entries[i].items < 6 * 3 * 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(random_grids_give_the_same_ids),
		cmocka_unit_test(wide_grids_give_the_same_ids),
		cmocka_unit_test(a_local_size_left_to_the_runtime_is_the_runtimes_own),
		cmocka_unit_test(offsets_that_do_not_fit_run_whole),
		cmocka_unit_test(a_counter_may_be_the_offset_of_any_dimension),
		cmocka_unit_test(a_grid_of_few_planes_is_cut_within_them),
	};

	rig_start("5");
	/* PoCL 7.1 miscompiles its own built-ins when the dimension is not a constant. */
	AUTO_FREE char *version = device_text(clGetDeviceInfo, rig.device, CL_DRIVER_VERSION);
	const char *options = rig_runtime_is("Portable") && version[0] >= '7' ? "-DUNROLLED" : NULL;

	for (enum side side = LAYERED; side <= NATIVE; side++) {
		sessions[side] = session_open(side, 0);
		kernels[side] =
			session_kernel(&sessions[side], session_build(&sessions[side], source, options), "k");
	}
	return cmocka_run_group_tests(tests, NULL, NULL);
}
