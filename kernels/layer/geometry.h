/*
 * The geometry of a slice: a run of whole work-groups along one axis of a launch.
 *
 * Every slice is a 3-D launch whose offsets carry data for prelude.cl. They stay below 2^31, since
 * some drivers keep offsets in signed 32-bit registers. Fields are listed from the low bits up:
 *
 *   launch     offset[0]              offset[1]                     offset[2], bits 0-25
 *   1-D        own offset             first group                   groups
 *   2-D, 3-D   own x (20), z (10)     own y (20), first group >> 8  first group (8), groups (18)
 *   escape     own x (26), z >> 26    own y                         own z (26)
 *
 * Bits 26-27 of offset[2] hold the axis (3 for an escape), bits 28-29 work_dim, and bit 30 is set.
 * An escape carries an uncut launch whose own z offset would be taken for such a word.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Dimensions past work_dim have offset 0 and size 1. */
struct grid {
	unsigned work_dim;
	size_t offset[3], global[3];
	size_t local[3]; /* all 0: left to the runtime */
};

struct cut {
	struct grid grid;
	unsigned axis;
	size_t slabs;	     /* work-groups along the axis */
	uint64_t slab_items; /* work-items in a slice of one slab */
};

/* False for arguments that describe no work; the driver then gives its own answer. */
bool grid_read(struct grid *ret, unsigned work_dim, const size_t *offset, const size_t *global,
	       const size_t *local);
uint64_t grid_items(const struct grid *grid);
uint64_t grid_group_items(const struct grid *grid);

/* Fills in the largest even local size within the limits, favouring the first dimension. */
void grid_choose_local(struct grid *grid, size_t max_items, const size_t max_sizes[3]);

bool grid_needs_escape(const struct grid *grid);
bool grid_escape(struct grid *grid);

/* With keep_order, slices follow the order in which a device starts the groups of the whole launch. */
bool cut_plan(struct cut *ret, const struct grid *grid, bool keep_order);
struct grid cut_slice(const struct cut *cut, size_t first_slab, size_t slabs);
