#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require

// Copies the instances that an array of pointers names into one plain array. The arguments are
// specialisation constants, because push constants and descriptors would disturb the program's.

layout(local_size_x = 64) in;

layout(constant_id = 0) const uint pointersLow = 0;
layout(constant_id = 1) const uint pointersHigh = 0;
layout(constant_id = 2) const uint targetLow = 0;
layout(constant_id = 3) const uint targetHigh = 0;
layout(constant_id = 4) const uint instanceCount = 0;

layout(buffer_reference, std430, buffer_reference_align = 8) readonly buffer Pointers { uvec2 at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) buffer Rows { uvec4 at[]; };

void main() {
  uint stride = gl_NumWorkGroups.x * gl_WorkGroupSize.x;
  for (uint instance = gl_GlobalInvocationID.x; instance < instanceCount; instance += stride) {
    Rows source = Rows(Pointers(uvec2(pointersLow, pointersHigh)).at[instance]);
    for (uint row = 0; row < 4; row++) Rows(uvec2(targetLow, targetHigh)).at[instance * 4 + row] = source.at[row];
  }
}
