

// Put after a program's source. The build fails if the source has undefined or redefined one of the
// prelude's macros, and its launches then run whole. Only the compiler knows which
// conditional branches are live. A block comment here would close one that the source left open.
#define gpunice_global_id 11
#define gpunice_group_id 12
#define gpunice_num_groups 13
#define gpunice_global_size 14
#define gpunice_global_offset 15
#define gpunice_work_dim 16
#define gpunice_global_linear_id 17
#if get_global_id != 11 || get_group_id != 12 || get_num_groups != 13 || get_global_size != 14 || \
	get_global_offset != 15 || get_work_dim != 16 || get_global_linear_id != 17
#error an id built-in was undefined or redefined
#endif
