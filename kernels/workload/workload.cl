/* Arithmetic for a chosen time. Each work-group leaves one result, which depends on where it is. */
kernel void heavy(global float *results, uint rounds)
{
	size_t group = get_global_id(0) / get_local_size(0);
	float x = (float)(get_global_id(0) & 0xffff);

	for (uint i = 0; i < rounds; i++)
		x = x * 0.99999f + 0.25f;
	/* x is never negative, but the compiler must not drop the other work-items' loops. */
	if (get_local_id(0) == 0 || x < 0)
		results[group] = x + (float)(group >> 10);
}
