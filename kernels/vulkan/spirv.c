#include "kernels/vulkan/spirv.h"

#include "base/base.h"

#include <spirv/unified1/spirv.h>
#include <string.h>

#define HEADER_WORDS 5
#define VERSION_WORD 1
#define BOUND_WORD 3
#define LARGEST_BOUND (1 << 22)
#define VERSION_1_4 0x10400
#define OPERANDS_READ 6
#define WORDS_ADDED 32

/* The ids that a fixed copy adds, from the old bound on. */
enum {
	VECTOR_POINTER,
	SCALAR_POINTER,
	FIRST_COUNT,
	COUNTS = FIRST_COUNT + 3,
	IDS_ADDED,
};

struct instruction {
	const uint32_t *words;
	uint32_t length, op;
	uint32_t operands[OPERANDS_READ]; /* 0 past its end */
};

/* A number for each id. */
struct table {
	uint32_t bound, spare;
	uint32_t values[];
};

struct spirv *spirv_new(const uint32_t *words, size_t bytes)
{
	struct spirv *code = malloc(sizeof(*code) + bytes);

	if (code) {
		code->count = bytes / sizeof(*words);
		memcpy(code->words, words, bytes);
	}
	return code;
}

/* Start with all zeroes. After the last one `words` is the end of the code, unless that is malformed. */
static bool next_instruction(const struct spirv *code, struct instruction *it)
{
	const uint32_t *at = it->words ? it->words + it->length : code->words + HEADER_WORDS;
	const size_t left = code->words + code->count - at;

	*it = (struct instruction){ .words = at, .length = left > 0 ? *at >> SpvWordCountShift : 0 };
	if (it->length == 0 || it->length > left)
		return false;
	it->op = *at & SpvOpCodeMask;
	memcpy(it->operands, at + 1, MIN(it->length - 1, OPERANDS_READ) * sizeof(*at));
	return true;
}

static struct table *table_new(const struct spirv *code)
{
	if (code->count < HEADER_WORDS || code->words[0] != SpvMagicNumber ||
	    code->words[BOUND_WORD] > LARGEST_BOUND)
		return NULL;
	struct table *table = calloc(1, sizeof(*table) + code->words[BOUND_WORD] * sizeof(*table->values));

	if (table)
		table->bound = code->words[BOUND_WORD];
	return table;
}

static uint32_t *value_of(struct table *table, uint32_t id)
{
	table->spare = 0;
	return id < table->bound ? &table->values[id] : &table->spare;
}

static bool decorates(const struct instruction *it, SpvDecoration decoration)
{
	return (it->op == SpvOpDecorate && it->operands[1] == decoration) ||
	       (it->op == SpvOpMemberDecorate && it->operands[2] == decoration);
}

static bool names_built_in(const struct instruction *it, SpvBuiltIn built_in)
{
	return decorates(it, SpvDecorationBuiltIn) && it->words[it->length - 1] == built_in;
}

static bool may_wait(const struct instruction *it)
{
	return (it->op >= SpvOpAtomicLoad && it->op <= SpvOpAtomicXor) || it->op == SpvOpAtomicFAddEXT ||
	       it->op == SpvOpAtomicFMinEXT || it->op == SpvOpAtomicFMaxEXT ||
	       (it->op == SpvOpLoad && (it->operands[3] & SpvMemoryAccessVolatileMask)) ||
	       decorates(it, SpvDecorationCoherent) || decorates(it, SpvDecorationVolatile);
}

static uint32_t specialized(const VkSpecializationInfo *specialization, uint32_t id)
{
	uint32_t value = 0;

	for (uint32_t i = 0; specialization && i < specialization->mapEntryCount; i++) {
		const VkSpecializationMapEntry *entry = &specialization->pMapEntries[i];

		if (entry->constantID == id && entry->size == sizeof(value))
			memcpy(&value, (const char *)specialization->pData + entry->offset, sizeof(value));
	}
	return value;
}

static uint64_t product(struct table *constants, const uint32_t sizes[3])
{
	uint64_t items = 1;

	for (unsigned i = 0; i < 3; i++)
		items *= (uint16_t)(constants ? *value_of(constants, sizes[i]) : sizes[i]) ?: 1;
	return items;
}

bool spirv_read(const struct spirv *code, const VkSpecializationInfo *specialization, struct shader *ret)
{
	AUTO_FREE struct table *constants = table_new(code);
	struct instruction it = { 0 }, sizes = { 0 };
	uint32_t size_constant = 0;
	unsigned entry_points = 0;

	*ret = (struct shader){ .group_items = 1 };
	while (constants && next_instruction(code, &it)) {
		const uint32_t *operands = it.operands;

		ret->may_wait |= may_wait(&it);
		ret->reads_group_count |= names_built_in(&it, SpvBuiltInNumWorkgroups);
		entry_points += it.op == SpvOpEntryPoint;
		if (names_built_in(&it, SpvBuiltInWorkgroupSize))
			size_constant = operands[0];
		else if (decorates(&it, SpvDecorationSpecId))
			*value_of(constants, operands[0]) = specialized(specialization, operands[2]);
		else if ((it.op == SpvOpConstant || it.op == SpvOpSpecConstant) &&
			 *value_of(constants, operands[1]) == 0)
			*value_of(constants, operands[1]) = operands[2];
		else if ((it.op == SpvOpExecutionMode && operands[1] == SpvExecutionModeLocalSize) ||
			 (it.op == SpvOpExecutionModeId && operands[1] == SpvExecutionModeLocalSizeId) ||
			 ((it.op == SpvOpConstantComposite || it.op == SpvOpSpecConstantComposite) &&
			  operands[1] == size_constant))
			sizes = it;
	}
	if (entry_points == 1)
		ret->group_items =
			product(sizes.op == SpvOpExecutionMode ? NULL : constants, sizes.operands + 2);
	return it.words == code->words + code->count;
}

static uint32_t *append(struct spirv *code, SpvOp op, const uint32_t *operands, size_t count)
{
	uint32_t *words = code->words + code->count;

	words[0] = (count + 1) << SpvWordCountShift | op;
	code->count += count + 1;
	return memcpy(words + 1, operands, count * sizeof(*operands));
}

#define APPEND(code, op, ...)                                                                                \
	append(code, op, (uint32_t[]){ __VA_ARGS__ }, sizeof((uint32_t[]){ __VA_ARGS__ }) / sizeof(uint32_t))

/* `inner` gives the type that each pointer points to and that each vector holds. */
static void append_variable(struct spirv *fixed, const struct instruction *variable, struct table *inner,
			    const uint32_t groups[3])
{
	const uint32_t vector = *value_of(inner, variable->operands[0]), scalar = *value_of(inner, vector);
	const uint32_t base = inner->bound, first = base + FIRST_COUNT;

	APPEND(fixed, SpvOpTypePointer, base + VECTOR_POINTER, SpvStorageClassPrivate, vector);
	APPEND(fixed, SpvOpTypePointer, base + SCALAR_POINTER, SpvStorageClassPrivate, scalar);
	for (uint32_t i = 0; i < 3; i++)
		APPEND(fixed, SpvOpConstant, scalar, first + i, groups[i]);
	APPEND(fixed, SpvOpConstantComposite, vector, base + COUNTS, first, first + 1, first + 2);
	APPEND(fixed, SpvOpVariable, base + VECTOR_POINTER, variable->operands[1], SpvStorageClassPrivate,
	       base + COUNTS);
}

/* Before SPIR-V 1.4 an entry point lists only its inputs and outputs, after its name. */
static void append_entry_point(struct spirv *fixed, const struct instruction *it, uint32_t variable)
{
	uint32_t *first_word = fixed->words + fixed->count;
	bool is_past_name = false;

	for (uint32_t i = 0; i < it->length; i++) {
		if (!is_past_name || it->words[i] != variable)
			fixed->words[fixed->count++] = it->words[i];
		is_past_name |= i > 2 && it->words[i] >> 24 == 0;
	}
	*first_word = (fixed->words + fixed->count - first_word) << SpvWordCountShift | SpvOpEntryPoint;
}

/* `retyped` gives the new type of each pointer into the variable. False if one gets out of sight. */
static bool append_retyped(struct spirv *fixed, const struct instruction *it, struct table *retyped)
{
	uint32_t *operands = append(fixed, it->op, it->words + 1, it->length - 1);
	const uint32_t base_type = *value_of(retyped, it->operands[2]);

	if (base_type &&
	    (it->op == SpvOpAccessChain || it->op == SpvOpInBoundsAccessChain || it->op == SpvOpCopyObject))
		operands[0] = *value_of(retyped, it->operands[1]) =
			it->length > 4 ? retyped->bound + SCALAR_POINTER : base_type;
	for (uint32_t i = 3; it->op == SpvOpFunctionCall && i < it->length; i++)
		if (*value_of(retyped, it->words[i]))
			return false;
	return true;
}

/* 0 unless there is just one. */
static uint32_t find_group_count(const struct spirv *code)
{
	uint32_t id = 0, count = 0;

	for (struct instruction it = { 0 }; next_instruction(code, &it);)
		if (names_built_in(&it, SpvBuiltInNumWorkgroups)) {
			id = it.operands[0];
			count++;
		}
	return count == 1 ? id : 0;
}

struct spirv *spirv_fix_group_count(const struct spirv *code, const uint32_t groups[3])
{
	AUTO_FREE struct table *inner = table_new(code), *retyped = table_new(code);
	const uint32_t variable = inner && retyped ? find_group_count(code) : 0;
	struct spirv *fixed =
		variable ? malloc(sizeof(*fixed) + (code->count + WORDS_ADDED) * sizeof(*fixed->words))
			 : NULL;
	bool is_replaced = false, is_followed = true;

	if (!fixed)
		return NULL;
	fixed->count = HEADER_WORDS;
	memcpy(fixed->words, code->words, HEADER_WORDS * sizeof(*fixed->words));
	fixed->words[BOUND_WORD] += IDS_ADDED;
	*value_of(retyped, variable) = retyped->bound + VECTOR_POINTER;
	for (struct instruction it = { 0 }; next_instruction(code, &it);) {
		if (it.op == SpvOpTypePointer || it.op == SpvOpTypeVector)
			*value_of(inner, it.operands[0]) = it.operands[it.op == SpvOpTypePointer ? 2 : 1];
		if (it.op == SpvOpVariable && it.operands[1] == variable && !is_replaced) {
			append_variable(fixed, &it, inner, groups);
			is_replaced = true;
		} else if (it.op == SpvOpEntryPoint && code->words[VERSION_WORD] < VERSION_1_4) {
			append_entry_point(fixed, &it, variable);
		} else if (it.op != SpvOpDecorate || it.operands[0] != variable) {
			is_followed &= append_retyped(fixed, &it, retyped);
		}
	}
	if (is_replaced && is_followed)
		return fixed;
	free(fixed);
	return NULL;
}
