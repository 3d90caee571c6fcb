/* What the Vulkan layer decides without a driver: a shader's traits, and the boxes of a part of a dispatch.
 */
#include "kernels/vulkan/replay.h"
#include "tests/unit/unit.h"

#include <spirv/unified1/spirv.h>

#define OP(name, length) ((length) << SpvWordCountShift | SpvOp##name)
#define HEADER SpvMagicNumber, 0x10000, 0, 20, 0, OP(EntryPoint, 4), SpvExecutionModelGLCompute, 1, 0
#define READ(specialization, ...)                                                                            \
	read_words((uint32_t[]){ HEADER, __VA_ARGS__ }, sizeof((uint32_t[]){ HEADER, __VA_ARGS__ }),         \
		   specialization)

static const uint32_t reads_count[] = {
#include "kernels/vulkan/check.spv.inc"
};

static const uint32_t grid[3] = { 3, 4, 5 }, base[3] = { 100, 200, 300 };
static unsigned next_group, boxes;

static struct shader read_words(const uint32_t *words, size_t bytes,
				const VkSpecializationInfo *specialization)
{
	AUTO_FREE struct spirv *code = spirv_new(words, bytes);
	struct shader shader;

	assert_true(spirv_read(code, specialization, &shader));
	return shader;
}

TEST(a_groups_size_comes_from_literals_constants_and_specialization)
{
	const VkSpecializationInfo sixteen = { 1, &(VkSpecializationMapEntry){ 7, 4, 4 }, 8,
					       (uint32_t[]){ 0, 16 } };

	assert_int_equal(READ(NULL, OP(ExecutionMode, 6), 1, SpvExecutionModeLocalSize, 2, 3, 4).group_items,
			 24);
#define CONSTANTS                                                                                            \
	OP(Decorate, 4), 10, SpvDecorationSpecId, 7, OP(SpecConstant, 4), 2, 10, 5, OP(Constant, 4), 2, 11, 3
#define BY_IDS OP(ExecutionModeId, 6), 1, SpvExecutionModeLocalSizeId, 10, 11, 11, CONSTANTS
	assert_int_equal(READ(NULL, BY_IDS).group_items, 45);
	assert_int_equal(READ(&sixteen, BY_IDS).group_items, 144);
	/* The built-in wins over the mode. */
	assert_int_equal(READ(&sixteen, OP(ExecutionMode, 6), 1, SpvExecutionModeLocalSize, 1, 1, 1,
			      OP(Decorate, 4), 12, SpvDecorationBuiltIn, SpvBuiltInWorkgroupSize, CONSTANTS,
			      OP(SpecConstantComposite, 6), 3, 12, 10, 10, 11)
				 .group_items,
			 768);
}

TEST(groups_may_wait_for_each_other_through_atomics_and_coherent_or_volatile_memory)
{
	assert_false(READ(NULL, OP(Load, 4), 2, 3, 4).may_wait);
	assert_true(READ(NULL, OP(Load, 5), 2, 3, 4, SpvMemoryAccessVolatileMask).may_wait);
	assert_true(READ(NULL, OP(AtomicIAdd, 7), 2, 3, 4, 5, 6, 7).may_wait);
	assert_true(READ(NULL, OP(Decorate, 3), 2, SpvDecorationCoherent).may_wait);
	assert_true(READ(NULL, OP(MemberDecorate, 4), 2, 0, SpvDecorationVolatile).may_wait);
}

TEST(a_twin_no_longer_reads_the_number_of_groups)
{
	AUTO_FREE struct spirv *code = spirv_new(reads_count, sizeof(reads_count));
	AUTO_FREE struct spirv *twin = spirv_fix_group_count(code, grid);
	struct shader shader;

	assert_true(spirv_read(code, NULL, &shader) && shader.reads_group_count);
	assert_non_null(twin);
	assert_true(spirv_read(twin, NULL, &shader));
	assert_false(shader.reads_group_count);
	assert_int_equal(shader.group_items, 12);
}

TEST(there_is_no_twin_where_the_built_in_gets_out_of_sight)
{
#define VARIABLE                                                                                             \
	OP(Decorate, 4), 5, SpvDecorationBuiltIn, SpvBuiltInNumWorkgroups, OP(Variable, 4), 4, 5,            \
		SpvStorageClassInput
	const uint32_t loaded[] = { HEADER, VARIABLE, OP(CopyObject, 4), 4, 6, 5, OP(Load, 4), 3, 7, 6 };
	const uint32_t passed[] = { HEADER, VARIABLE, OP(CopyObject, 4), 4, 6, 5, OP(FunctionCall, 5), 3, 7,
				    8,	    6 };
	const uint32_t member[] = { HEADER, OP(MemberDecorate, 5), 5,
				    0,	    SpvDecorationBuiltIn,  SpvBuiltInNumWorkgroups };
	AUTO_FREE struct spirv *first = spirv_new(loaded, sizeof(loaded)),
			       *second = spirv_new(passed, sizeof(passed)),
			       *third = spirv_new(member, sizeof(member));
	AUTO_FREE struct spirv *twin = spirv_fix_group_count(first, grid);

	assert_non_null(twin);
	assert_null(spirv_fix_group_count(second, grid));
	assert_null(spirv_fix_group_count(third, grid));
}

/* The sanitizers see any stray access. */
TEST(damaged_code_is_refused_or_read_within_its_bounds)
{
	static const uint32_t damages[] = { 0, 1, OP(Variable, 1), OP(EntryPoint, 2), UINT32_MAX };
	const size_t count = sizeof(reads_count) / sizeof(uint32_t);
	struct shader shader;
	unsigned refused = 0;

	for (size_t at = 0; at < count; at++)
		for (size_t i = 0; i <= ARRAY_SIZE(damages); i++) {
			AUTO_FREE struct spirv *code = spirv_new(
				reads_count, (i < ARRAY_SIZE(damages) ? count : at) * sizeof(uint32_t));

			if (i < ARRAY_SIZE(damages))
				code->words[at] = damages[i];
			refused += !spirv_read(code, NULL, &shader);
			assert_true(shader.group_items > 0);
			free(spirv_fix_group_count(code, grid));
		}
	assert_true(refused > count / 2);
}

static void take_box(VkCommandBuffer buffer, uint32_t x, uint32_t y, uint32_t z, uint32_t width,
		     uint32_t height, uint32_t depth)
{
	(void)buffer;
	boxes++;
	assert_true(x - base[0] + width <= grid[0] && y - base[1] + height <= grid[1]);
	for (uint32_t i = 0; i < width * height * depth; i++)
		assert_int_equal(x - base[0] + i % width +
					 grid[0] * (y - base[1] + i / width % height +
						    grid[1] * (z - base[2] + i / width / height)),
				 next_group++);
}

TEST(every_run_of_groups_is_at_most_five_boxes_in_ascending_order)
{
	static const struct device device = { .CmdDispatchBase = take_box };
	const struct step step = { .base = { base[0], base[1], base[2] },
				   .groups = { grid[0], grid[1], grid[2] } };
	const unsigned total = grid[0] * grid[1] * grid[2];

	for (unsigned first = 0; first < total; first++)
		for (unsigned end = first + 1; end <= total; end++) {
			next_group = first;
			boxes = 0;
			replay_groups(&device, &step, first, end - first, NULL);
			assert_int_equal(next_group, end);
			assert_in_range(boxes, 1, 5);
		}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_groups_size_comes_from_literals_constants_and_specialization),
		cmocka_unit_test(
			groups_may_wait_for_each_other_through_atomics_and_coherent_or_volatile_memory),
		cmocka_unit_test(a_twin_no_longer_reads_the_number_of_groups),
		cmocka_unit_test(there_is_no_twin_where_the_built_in_gets_out_of_sight),
		cmocka_unit_test(damaged_code_is_refused_or_read_within_its_bounds),
		cmocka_unit_test(every_run_of_groups_is_at_most_five_boxes_in_ascending_order),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
