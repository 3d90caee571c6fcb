/* Kernels with which the layer asks the runtime a question. */

#define MIX(value) (sum = ((sum ^ (uint)(value)) * 16777619u ^ (uint)((ulong)(value) >> 32)) * 16777619u)
/* No loop, as PoCL 7.1 miscompiles its own built-ins when the dimension is not a constant. */
#define MIX_DIMENSION(d)                                                                                  \
	(MIX(get_global_id(d)), MIX(get_global_size(d)), MIX(get_global_offset(d)), MIX(get_group_id(d)), \
	 MIX(get_num_groups(d)), MIX(get_local_id(d)), MIX(get_local_size(d)))

/* Each work-item stores a digest of every id built-in, at a place that needs no built-in but its id. */
kernel void gpunice_check(global uint *out, uint4 offset, uint4 size)
{
	uint x = get_global_id(0) - offset.x, y = get_global_id(1) - offset.y, z = get_global_id(2) - offset.z;
	uint sum = 2166136261u;

	MIX(get_work_dim());
#if __OPENCL_C_VERSION__ >= 200
	MIX(get_global_linear_id());
#endif
	MIX_DIMENSION(0);
	MIX_DIMENSION(1);
	MIX_DIMENSION(2);
	if (x < size.x && y < size.y && z < size.z)
		out[(z * size.y + y) * size.x + x] = sum | 1;
}

kernel void gpunice_local_size(global uint *out)
{
	if ((get_global_id(0) | get_global_id(1) | get_global_id(2)) == 0)
		vstore3((uint3)(get_local_size(0), get_local_size(1), get_local_size(2)), 0, out);
}
