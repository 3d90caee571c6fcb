/* Put before the source of a twin, which runs nothing but slices. It makes their id built-ins answer for the
 * whole launch, whose geometry travels in the offsets as geometry.h describes. Every name has a prefix,
 * because a program's -D options are in force here. */
#if defined(get_global_id) || defined(get_group_id) || defined(get_num_groups) || defined(get_global_size) || \
	defined(get_global_offset) || defined(get_work_dim) || defined(get_global_linear_id)
#error an id built-in is already a macro
#endif

#if __OPENCL_C_VERSION__ >= 120
#define GPUNICE_INLINE static inline __attribute__((__always_inline__, __unused__))
#else
#define GPUNICE_INLINE inline __attribute__((__always_inline__))
#endif

GPUNICE_INLINE unsigned long gpunice_word(unsigned gpunice_d)
{
#ifdef POCL_DEVICE_ADDRESS_BITS
	/* On a narrow grid PoCL assumes small offsets, and drops their high bits. It cannot tell that this is 0. */
	return get_global_offset(gpunice_d) << (get_group_id(0) >> 40);
#else
	return (unsigned)get_global_offset(gpunice_d);
#endif
}

GPUNICE_INLINE unsigned long gpunice_bits(unsigned gpunice_at, unsigned gpunice_width)
{
	unsigned long gpunice_low = gpunice_word(0) | gpunice_word(1) << 31 | gpunice_word(2) << 62;
	unsigned long gpunice_high = gpunice_word(2) >> 2;
	unsigned long gpunice_rest = gpunice_at < 64 ? gpunice_low >> gpunice_at | gpunice_high << 1 << (63 - gpunice_at)
						     : gpunice_high >> (gpunice_at - 64);

	return gpunice_rest & ~(~0UL << gpunice_width);
}

GPUNICE_INLINE unsigned gpunice_skip(unsigned gpunice_at)
{
	return gpunice_at + 11 + 2 * (unsigned)gpunice_bits(gpunice_at, 5) + (unsigned)gpunice_bits(gpunice_at + 5, 6);
}

/* 0: the first group, 1: the offset, 2: the groups that the slice lacks. All are 0 past work_dim. */
GPUNICE_INLINE size_t gpunice_field(unsigned gpunice_d, unsigned gpunice_index)
{
	unsigned gpunice_y = gpunice_skip(2), gpunice_z = gpunice_skip(gpunice_y);
	unsigned gpunice_at = gpunice_d == 0 ? 2 : gpunice_d == 1 ? gpunice_y : gpunice_d == 2 ? gpunice_z : 96;
	unsigned gpunice_w = (unsigned)gpunice_bits(gpunice_at, 5), gpunice_v = (unsigned)gpunice_bits(gpunice_at + 5, 6);

	return (size_t)gpunice_bits(gpunice_at + 11 + (gpunice_index > 0) * gpunice_w + (gpunice_index > 1) * gpunice_v,
				    gpunice_index == 1 ? gpunice_v : gpunice_w);
}

GPUNICE_INLINE unsigned gpunice_work_dim(void)
{
	return (unsigned)gpunice_bits(0, 2);
}

GPUNICE_INLINE size_t gpunice_group_id(unsigned gpunice_d)
{
	return (unsigned)get_group_id(gpunice_d) + (unsigned)gpunice_field(gpunice_d, 0);
}

GPUNICE_INLINE size_t gpunice_num_groups(unsigned gpunice_d)
{
	return get_num_groups(gpunice_d) + (unsigned)gpunice_field(gpunice_d, 2);
}

GPUNICE_INLINE size_t gpunice_global_offset(unsigned gpunice_d)
{
	return gpunice_field(gpunice_d, 1);
}

GPUNICE_INLINE size_t gpunice_global_size(unsigned gpunice_d)
{
	return get_global_size(gpunice_d) + (unsigned)gpunice_field(gpunice_d, 2) * get_local_size(gpunice_d);
}

GPUNICE_INLINE size_t gpunice_global_id(unsigned gpunice_d)
{
	return gpunice_global_offset(gpunice_d) + gpunice_group_id(gpunice_d) * (unsigned)get_local_size(gpunice_d) +
	       get_local_id(gpunice_d);
}

/* Older dialects get only the macro: a function of the program's own is renamed, and any other use fails. */
#if __OPENCL_C_VERSION__ >= 200 || defined(__cplusplus)
GPUNICE_INLINE size_t gpunice_global_linear_id(void)
{
	return ((gpunice_global_id(2) - gpunice_global_offset(2)) * gpunice_global_size(1) +
		(gpunice_global_id(1) - gpunice_global_offset(1))) * gpunice_global_size(0) +
	       (gpunice_global_id(0) - gpunice_global_offset(0));
}
#endif

#define get_global_id gpunice_global_id
#define get_group_id gpunice_group_id
#define get_num_groups gpunice_num_groups
#define get_global_size gpunice_global_size
#define get_global_offset gpunice_global_offset
#define get_work_dim gpunice_work_dim
#define get_global_linear_id gpunice_global_linear_id
#line 1
