/*
 * The geometry of a slice. A launch's work-groups are numbered along x, then y, then z, and a slice is a run
 * of them that forms a box: whole planes, whole rows of one plane, or a part of one row.
 *
 * Every slice is a 3-D launch whose offsets carry only data for prelude.cl, 31 bits in each, since some
 * drivers keep offsets in signed 32-bit registers. From the low bits of offset[0] up they hold work_dim
 * (2 bits), and then for each dimension:
 *
 *   w (5 bits), v (6), the slice's first group (w), the launch's offset (v), the groups that it lacks (w)
 */
#pragma once

#include "base/base.h"

/* Dimensions past work_dim have offset 0 and size 1. */
struct grid {
	unsigned work_dim;
	size_t offset[3], global[3];
	size_t local[3]; /* all 0: left to the runtime */
};

struct cut {
	struct grid grid;
	size_t groups[3];
	uint64_t total_groups;
	unsigned lowest_axis; /* those below it are never divided */
};

struct box {
	size_t first[3], count[3]; /* in groups */
};

/* False for arguments that describe no work; the driver then gives its own answer. */
bool grid_read(struct grid *ret, unsigned work_dim, const size_t *offset, const size_t *global,
	       const size_t *local);
uint64_t grid_items(const struct grid *grid);
uint64_t grid_group_items(const struct grid *grid);

/* Fills in the largest even local size within the limits, favouring the first dimension. */
void grid_choose_local(struct grid *grid, size_t max_items, const size_t max_sizes[3]);

/* The bits that the largest id or size takes. */
unsigned grid_id_bits(const struct grid *grid);

/*
 * False if the groups are uneven, or the offsets have no room. With keep_order only the highest dimension
 * that has several groups is divided, so that slices follow the order in which any device starts the groups.
 */
bool cut_plan(struct cut *ret, const struct grid *grid, bool keep_order);

/* Rounds a number of groups up to whole rows or planes, where that adds little. */
uint64_t cut_round_up(const struct cut *cut, uint64_t groups);

/* The first group of the largest box that ends the launch and has at most `wanted` groups, or else the
 * finest. */
uint64_t cut_last_start(const struct cut *cut, uint64_t wanted);

/* The largest box from `first` on that has at most `wanted` groups, or else the finest. */
struct box cut_box(const struct cut *cut, uint64_t first, uint64_t wanted);
uint64_t box_groups(const struct box *box);

/* The launch that runs a box. */
struct grid cut_slice(const struct cut *cut, const struct box *box);
