/* Put before a program's source. It makes the id built-ins of a slice answer for the whole launch,
 * whose geometry travels in the slice's offsets as geometry.h describes. Every name has a prefix,
 * because a program's -D options are in force here. Built-ins are called outside of branches, where
 * llvmpipe warns of them. */
#ifndef GPUNICE_PLAIN
#if defined(get_global_id) || defined(get_group_id) || defined(get_num_groups) || defined(get_global_size) || \
	defined(get_global_offset) || defined(get_work_dim) || defined(get_global_linear_id)
#error an id built-in is already a macro
#endif

#if __OPENCL_C_VERSION__ >= 120
#define GPUNICE_INLINE static inline __attribute__((__always_inline__, __unused__))
#else
#define GPUNICE_INLINE inline __attribute__((__always_inline__))
#endif

GPUNICE_INLINE size_t gpunice_word(unsigned gpunice_d)
{
#ifdef POCL_DEVICE_ADDRESS_BITS
	/* On a narrow grid PoCL assumes small offsets and folds our tests away. This hides the range. */
	return (long)((double)(long)get_global_offset(gpunice_d) + (double)0.25f);
#else
	return get_global_offset(gpunice_d);
#endif
}

GPUNICE_INLINE int gpunice_packed(void)
{
	return (gpunice_word(2) >> 28) - 5 < 3;
}

GPUNICE_INLINE unsigned gpunice_work_dim(void)
{
	unsigned gpunice_native = get_work_dim(), gpunice_z = (unsigned)gpunice_word(2);

	return gpunice_packed() ? gpunice_z >> 28 & 3 : gpunice_native;
}

GPUNICE_INLINE unsigned gpunice_axis(void)
{
	return (unsigned)gpunice_word(2) >> 26 & 3;
}

GPUNICE_INLINE int gpunice_cut(unsigned gpunice_d)
{
	return gpunice_packed() & (gpunice_d == gpunice_axis()) & (gpunice_d < 3);
}

GPUNICE_INLINE size_t gpunice_first_group(unsigned gpunice_d)
{
	unsigned gpunice_y = (unsigned)gpunice_word(1), gpunice_z = (unsigned)gpunice_word(2);
	unsigned gpunice_first = gpunice_work_dim() == 1 ? gpunice_y : gpunice_y >> 20 << 8 | (gpunice_z & 0xff);

	return gpunice_cut(gpunice_d) ? gpunice_first : 0;
}

GPUNICE_INLINE size_t gpunice_num_groups(unsigned gpunice_d)
{
	unsigned gpunice_z = (unsigned)gpunice_word(2) & 0x3ffffff;
	size_t gpunice_native = get_num_groups(gpunice_d);
	size_t gpunice_whole = gpunice_work_dim() == 1 ? gpunice_z : gpunice_z >> 8;

	return gpunice_cut(gpunice_d) ? gpunice_whole : gpunice_native;
}

GPUNICE_INLINE size_t gpunice_global_offset(unsigned gpunice_d)
{
	unsigned gpunice_x = (unsigned)gpunice_word(0), gpunice_y = (unsigned)gpunice_word(1);
	unsigned gpunice_z = (unsigned)gpunice_word(2), gpunice_dims = gpunice_work_dim();
	size_t gpunice_native = get_global_offset(gpunice_d);
	int gpunice_escape = gpunice_axis() == 3;

	if (!gpunice_packed())
		return gpunice_native;
	if (gpunice_d >= gpunice_dims)
		return 0;
	if (gpunice_dims == 1)
		return gpunice_x;
	if (!gpunice_escape)
		return gpunice_d == 0 ? gpunice_x & 0xfffff : gpunice_d == 1 ? gpunice_y & 0xfffff : gpunice_x >> 20;
	if (gpunice_d < 2)
		return gpunice_d == 0 ? gpunice_x & 0x3ffffff : gpunice_y;
	return 0x40000000 | (gpunice_x & 0x3c000000) | (gpunice_z & 0x3ffffff);
}

GPUNICE_INLINE size_t gpunice_group_id(unsigned gpunice_d)
{
	return get_group_id(gpunice_d) + gpunice_first_group(gpunice_d);
}

GPUNICE_INLINE size_t gpunice_global_size(unsigned gpunice_d)
{
	size_t gpunice_native = get_global_size(gpunice_d);
	size_t gpunice_whole = gpunice_num_groups(gpunice_d) * get_local_size(gpunice_d);

	return gpunice_cut(gpunice_d) ? gpunice_whole : gpunice_native;
}

GPUNICE_INLINE size_t gpunice_global_id(unsigned gpunice_d)
{
	size_t gpunice_shift = gpunice_global_offset(gpunice_d) - gpunice_word(gpunice_d) +
			       gpunice_first_group(gpunice_d) * get_local_size(gpunice_d);

	return get_global_id(gpunice_d) + ((gpunice_packed() & (gpunice_d < 3)) ? gpunice_shift : 0);
}

#if __OPENCL_C_VERSION__ >= 200
GPUNICE_INLINE size_t gpunice_global_linear_id(void)
{
	return ((gpunice_global_id(2) - gpunice_global_offset(2)) * gpunice_global_size(1) +
		(gpunice_global_id(1) - gpunice_global_offset(1))) * gpunice_global_size(0) +
	       (gpunice_global_id(0) - gpunice_global_offset(0));
}
#define get_global_linear_id gpunice_global_linear_id
#endif

#define get_global_id gpunice_global_id
#define get_group_id gpunice_group_id
#define get_num_groups gpunice_num_groups
#define get_global_size gpunice_global_size
#define get_global_offset gpunice_global_offset
#define get_work_dim gpunice_work_dim
#endif
#line 1
