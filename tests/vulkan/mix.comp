// Adds to its target, so a group that runs twice shows as plainly as one that never runs. It reads other groups' part
// of the source, so a dispatch that starts too early shows too.
#version 450

layout(local_size_x = 16, local_size_y = 2, local_size_z = 2) in;
layout(constant_id = 0) const uint FACTOR = 3;
layout(push_constant) uniform Constants {
	uint rounds, salt, width, height;
};
layout(set = 0, binding = 0) readonly buffer Source {
	uint source[];
};
layout(set = 0, binding = 1) buffer Target {
	uint target[];
};

uint fold(uvec3 id)
{
	return id.x + id.y * 1009 + id.z * 1000003;
}

#ifdef READS_COUNT
uint depth()
{
	return gl_NumWorkGroups.z;
}
#endif

void main()
{
	uint group = gl_WorkGroupID.x + width * (gl_WorkGroupID.y + height * gl_WorkGroupID.z);
	uint at = group * 64 + gl_LocalInvocationIndex;
	uint value = source[4095 - at % 4096] + salt + fold(gl_GlobalInvocationID) * 7 + fold(gl_WorkGroupID);

#ifdef READS_COUNT
	value += fold(gl_NumWorkGroups) * 31 + depth() + gl_NumWorkGroups[at % 3];
#endif
	for (uint i = 0; i < rounds; i++)
		value = (value * 1664525 + 1013904223) ^ (value >> 13);
#ifdef ATOMIC
	atomicAdd(target[at % 64], value * FACTOR);
#else
	target[at] = target[at] * FACTOR + value;
#endif
}
