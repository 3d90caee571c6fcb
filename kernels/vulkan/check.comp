#version 450

// The last item of each group notes every id that a part of a dispatch could get wrong.
layout(local_size_x = 2, local_size_y = 3, local_size_z = 2) in;
layout(binding = 0) writeonly buffer Notes { uvec4 notes[10][4][131][2]; };

void main()
{
	uvec3 id = gl_GlobalInvocationID, group = id / gl_WorkGroupSize;

	if (gl_LocalInvocationID == gl_WorkGroupSize - 1 && all(lessThan(group, uvec3(131, 4, 10)))) {
		notes[group.z][group.y][group.x][0] = uvec4(gl_WorkGroupID, gl_LocalInvocationIndex);
		notes[group.z][group.y][group.x][1] = uvec4(gl_NumWorkGroups, id.x + id.y + id.z);
	}
}
