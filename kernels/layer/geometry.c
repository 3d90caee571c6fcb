#include "kernels/layer/geometry.h"

#define BIT(n) ((size_t)1 << (n))
#define ESCAPE_AXIS 3

static size_t tag(unsigned work_dim, unsigned axis)
{
	return BIT(30) | (size_t)work_dim << 28 | (size_t)axis << 26;
}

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

bool grid_needs_escape(const struct grid *grid)
{
	return grid->offset[2] >= tag(1, 0) && grid->offset[2] < BIT(31);
}

bool grid_escape(struct grid *grid)
{
	if (grid->offset[0] >= BIT(26) || grid->offset[1] >= BIT(31))
		return false;
	grid->offset[0] |= grid->offset[2] & (BIT(30) - BIT(26));
	grid->offset[2] = tag(3, ESCAPE_AXIS) | (grid->offset[2] & (BIT(26) - 1));
	return true;
}

static bool fits_the_offsets(const struct cut *cut)
{
	const struct grid *grid = &cut->grid;

	if (grid->work_dim == 1)
		return cut->slabs < BIT(26) && grid->offset[0] < BIT(31);
	return cut->slabs < BIT(18) && grid->offset[0] < BIT(20) && grid->offset[1] < BIT(20) &&
	       grid->offset[2] < BIT(10) && grid->global[2] < BIT(26);
}

bool cut_plan(struct cut *ret, const struct grid *grid, bool keep_order)
{
	*ret = (struct cut){ .grid = *grid, .slabs = 1 };
	for (unsigned d = 0; d < grid->work_dim; d++) {
		const size_t groups = grid->global[d] / grid->local[d];

		/* Ids near 2^31 could wrap differently in a slice on a driver that keeps them in 32 bits. */
		if (grid->global[d] % grid->local[d] != 0 ||
		    grid->global[d] > BIT(grid->work_dim == 1 ? 31 : 30))
			return false;
		if (keep_order ? groups > 1 : groups >= ret->slabs) {
			ret->axis = d;
			ret->slabs = groups;
		}
	}
	ret->slab_items = grid_items(grid) / ret->slabs;
	return fits_the_offsets(ret) && grid->offset[0] + grid->global[0] <= BIT(31);
}

struct grid cut_slice(const struct cut *cut, size_t first_slab, size_t slabs)
{
	const struct grid *whole = &cut->grid;
	struct grid slice = *whole;

	slice.work_dim = 3;
	slice.global[cut->axis] = slabs * whole->local[cut->axis];
	slice.offset[2] = tag(whole->work_dim, cut->axis);
	if (whole->work_dim == 1) {
		slice.offset[1] = first_slab;
		slice.offset[2] |= cut->slabs;
	} else {
		slice.offset[0] |= whole->offset[2] << 20;
		slice.offset[1] |= first_slab >> 8 << 20;
		slice.offset[2] |= cut->slabs << 8 | (first_slab & 0xff);
	}
	return slice;
}
