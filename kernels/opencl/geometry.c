#include "kernels/opencl/geometry.h"

#define WORD_BITS 31
#define WORK_DIM_BITS 2
#define GROUP_WIDTH_BITS 5
#define OFFSET_WIDTH_BITS 6

bool grid_read(struct grid *ret, unsigned work_dim, const size_t *offset, const size_t *global,
	       const size_t *local)
{
	uint64_t items = 1;

	if (work_dim < 1 || work_dim > 3 || !global)
		return false;
	ret->work_dim = work_dim;
	for (unsigned d = 0; d < 3; d++) {
		ret->offset[d] = d < work_dim && offset ? offset[d] : 0;
		ret->global[d] = d < work_dim ? global[d] : 1;
		ret->local[d] = !local ? 0 : d < work_dim ? local[d] : 1;
		if (__builtin_mul_overflow(items, ret->global[d], &items) || (local && ret->local[d] == 0))
			return false;
	}
	return items > 0;
}

uint64_t grid_items(const struct grid *grid)
{
	return (uint64_t)grid->global[0] * grid->global[1] * grid->global[2];
}

uint64_t grid_group_items(const struct grid *grid)
{
	return (uint64_t)grid->local[0] * grid->local[1] * grid->local[2];
}

void grid_choose_local(struct grid *grid, size_t max_items, const size_t max_sizes[3])
{
	for (unsigned d = 0; d < 3; d++) {
		size_t size = max_items < max_sizes[d] ? max_items : max_sizes[d];

		while (size > 1 && grid->global[d] % size != 0)
			size--;
		grid->local[d] = size > 1 ? size : 1;
		max_items /= grid->local[d];
	}
}

unsigned grid_id_bits(const struct grid *grid)
{
	uint64_t all = 0;

	for (unsigned d = 0; d < 3; d++)
		all |= grid->offset[d] | grid->global[d] | (grid->offset[d] + grid->global[d] - 1);
	return bit_width(all);
}

static unsigned group_width(const struct cut *cut, unsigned axis)
{
	return axis < cut->lowest_axis ? 0 : bit_width(cut->groups[axis] - 1);
}

static bool fits_the_offsets(const struct cut *cut)
{
	unsigned bits = WORK_DIM_BITS;

	for (unsigned d = 0; d < cut->grid.work_dim; d++) {
		if (bit_width(cut->groups[d] - 1) >> GROUP_WIDTH_BITS)
			return false;
		bits += GROUP_WIDTH_BITS + OFFSET_WIDTH_BITS + 2 * group_width(cut, d) +
			bit_width(cut->grid.offset[d]);
	}
	return bits <= 3 * WORD_BITS;
}

bool cut_plan(struct cut *ret, const struct grid *grid, bool keep_order)
{
	unsigned highest_axis = 0;

	*ret = (struct cut){ .grid = *grid, .total_groups = 1 };
	for (unsigned d = 0; d < 3; d++) {
		if (grid->global[d] % grid->local[d] != 0 || (grid->offset[d] | grid->global[d]) >> 62)
			return false;
		ret->groups[d] = grid->global[d] / grid->local[d];
		ret->total_groups *= ret->groups[d];
		if (ret->groups[d] > 1)
			highest_axis = d;
	}
	ret->lowest_axis = keep_order ? highest_axis : 0;
	while (ret->lowest_axis < highest_axis && !fits_the_offsets(ret))
		ret->lowest_axis++;
	return fits_the_offsets(ret);
}

/* The groups from one row, or plane, to the next. */
static uint64_t stride(const struct cut *cut, unsigned axis)
{
	return (axis > 0 ? cut->groups[0] : 1) * (axis > 1 ? cut->groups[1] : 1);
}

static unsigned coarsest_axis(const struct cut *cut, uint64_t first, uint64_t wanted)
{
	unsigned axis = 2;

	while (axis > cut->lowest_axis && (wanted < stride(cut, axis) || first % stride(cut, axis) != 0))
		axis--;
	return axis;
}

uint64_t cut_round_up(const struct cut *cut, uint64_t groups)
{
	return roundup(groups, stride(cut, coarsest_axis(cut, 0, groups / 4)));
}

uint64_t cut_last_start(const struct cut *cut, uint64_t wanted)
{
	const struct box first = cut_box(cut, 0, wanted);

	return cut->total_groups - box_groups(&first);
}

struct box cut_box(const struct cut *cut, uint64_t first, uint64_t wanted)
{
	const unsigned axis = coarsest_axis(cut, first, wanted);
	struct box box;

	for (unsigned d = 0; d < 3; d++) {
		box.first[d] = first / stride(cut, d) % cut->groups[d];
		box.count[d] = d < axis ? cut->groups[d] : 1;
	}
	box.count[axis] = MIN(MAX(wanted / stride(cut, axis), 1), cut->groups[axis] - box.first[axis]);
	return box;
}

uint64_t box_groups(const struct box *box)
{
	return (uint64_t)box->count[0] * box->count[1] * box->count[2];
}

struct bits {
	unsigned __int128 value;
	unsigned used;
};

static void append(struct bits *bits, uint64_t value, unsigned count)
{
	bits->value |= (unsigned __int128)value << bits->used;
	bits->used += count;
}

struct grid cut_slice(const struct cut *cut, const struct box *box)
{
	const struct grid *whole = &cut->grid;
	struct grid slice = *whole;
	struct bits bits = { whole->work_dim, WORK_DIM_BITS };

	for (unsigned d = 0; d < whole->work_dim; d++) {
		append(&bits, group_width(cut, d), GROUP_WIDTH_BITS);
		append(&bits, bit_width(whole->offset[d]), OFFSET_WIDTH_BITS);
		append(&bits, box->first[d], group_width(cut, d));
		append(&bits, whole->offset[d], bit_width(whole->offset[d]));
		append(&bits, cut->groups[d] - box->count[d], group_width(cut, d));
	}
	slice.work_dim = 3;
	for (unsigned d = 0; d < 3; d++) {
		slice.global[d] = box->count[d] * whole->local[d];
		slice.offset[d] = (size_t)(bits.value >> d * WORD_BITS) & ((1u << WORD_BITS) - 1);
	}
	return slice;
}
