// Each work-group adds all that it knows of its place to a result of its own.
#version 450

layout(local_size_x = 32) in;
layout(binding = 0) buffer Results {
	uint results[];
};

void main()
{
	uvec3 place = gl_GlobalInvocationID + gl_NumWorkGroups * 1000;

	if (gl_LocalInvocationIndex == 31)
		results[gl_WorkGroupID.x % 16 + gl_WorkGroupID.y % 4 * 16] += place.x + place.y * 7919 + place.z;
}
