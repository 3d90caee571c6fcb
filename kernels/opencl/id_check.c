#include "kernels/opencl/id_check.h"

#include "kernels/opencl/probe.h"

/* PoCL compiles a kernel differently from a width of 65,536 on, and Intel's CPU runtime for groups of 32. */
#define WIDE 65568
#define MAX_ITEMS (WIDE * 2 * 4)

static const struct grid grids[] = {
	{ 1, { 5, 0, 0 }, { 28, 1, 1 }, { 4, 1, 1 } },
	{ 1, { 70001, 0, 0 }, { WIDE, 1, 1 }, { 32, 1, 1 } },
	{ 2, { 5, 3, 0 }, { 12, 600, 1 }, { 4, 2, 1 } },
	{ 2, { 0x7ffe0005, 3, 0 }, { WIDE, 4, 1 }, { 4, 2, 1 } },
	{ 3, { 5, 3, 7 }, { 8, 3, 10 }, { 4, 1, 2 } },
	{ 3, { 5, 3, 7 }, { WIDE, 2, 4 }, { 4, 1, 2 } },
};

/* Drivers that keep ids in 32 bits, with a sign or without, differ from the prelude on these. */
static const struct grid past_31_bits = { 1, { 0x7fffff00, 0, 0 }, { WIDE, 1, 1 }, { 32, 1, 1 } };
static const struct grid within_32_bits = { 1, { 0xfffe0000, 0, 0 }, { WIDE, 1, 1 }, { 32, 1, 1 } };
static const struct grid past_32_bits = { 1, { 0x1ffffff00, 0, 0 }, { WIDE, 1, 1 }, { 32, 1, 1 } };

struct check {
	struct probe probes[2]; /* whole and sliced */
	cl_uint *digests[2];
	bool could_not_run;
};

/* All but the last group, in as few boxes as can be, and then that. */
static cl_int launch_slices(const struct probe *probe, const struct grid *grid)
{
	struct cut cut;
	cl_int error = cut_plan(&cut, grid, false) ? CL_SUCCESS : CL_INVALID_GLOBAL_OFFSET;

	for (uint64_t first = 0; !error && first < cut.total_groups;) {
		const struct box box = cut_box(&cut, first, cut.total_groups - 1 - first);
		const struct grid slice = cut_slice(&cut, &box);

		error = probe_launch(probe, &slice, NULL);
		first += box_groups(&box);
	}
	return error;
}

static cl_int run(const struct check *check, const struct grid *grid, bool sliced)
{
	const struct probe *probe = &check->probes[sliced];
	const cl_uint4 offset = { { grid->offset[0], grid->offset[1], grid->offset[2] } };
	const cl_uint4 size = { { grid->global[0], grid->global[1], grid->global[2] } };
	const size_t bytes = grid_items(grid) * sizeof(cl_uint);
	cl_uint *digests = memset(check->digests[sliced], 0, bytes);
	cl_int error = driver.clEnqueueWriteBuffer(probe->queue, probe->buffer, CL_TRUE, 0, bytes, digests, 0,
						   NULL, NULL);

	if (!error)
		error = driver.clSetKernelArg(probe->kernel, 1, sizeof(offset), &offset);
	if (!error)
		error = driver.clSetKernelArg(probe->kernel, 2, sizeof(size), &size);
	if (!error)
		error = sliced ? launch_slices(probe, grid) : probe_launch(probe, grid, NULL);
	return error ?: probe_read(probe, digests, bytes);
}

static bool agree(struct check *check, const struct grid *grid)
{
	cl_int error = run(check, grid, false) ?: run(check, grid, true);

	/* A runtime that fails the whole launch has shown nothing about slices. */
	for (uint64_t i = 0; !error && i < grid_items(grid); i++)
		if (check->digests[0][i] == 0)
			error = CL_OUT_OF_RESOURCES;
	check->could_not_run |= error && grid_id_bits(grid) < 32;
	return !error &&
	       memcmp(check->digests[0], check->digests[1], grid_items(grid) * sizeof(cl_uint)) == 0;
}

static int compare_all(struct check *check)
{
	for (size_t i = 0; i < ARRAY_SIZE(grids); i++)
		if (!agree(check, &grids[i]))
			return check->could_not_run ? ID_CHECK_NOT_RUN : 0;
	if (!agree(check, &past_31_bits) || !agree(check, &within_32_bits))
		return 31;
	return agree(check, &past_32_bits) ? 64 : 32;
}

int id_check_run(cl_context context, cl_device_id device)
{
	struct check check = { 0 };

	for (int sliced = 0; sliced < 2; sliced++) {
		check.digests[sliced] = calloc(MAX_ITEMS, sizeof(cl_uint));
		check.could_not_run |= !check.digests[sliced] ||
				       probe_open(&check.probes[sliced], context, device, "gpunice_check",
						  sliced, MAX_ITEMS * sizeof(cl_uint)) != CL_SUCCESS;
	}
	const int bits = check.could_not_run ? ID_CHECK_NOT_RUN : compare_all(&check);

	for (int sliced = 0; sliced < 2; sliced++) {
		probe_close(&check.probes[sliced]);
		free(check.digests[sliced]);
	}
	return bits;
}
