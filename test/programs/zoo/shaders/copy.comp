#version 460
#extension GL_EXT_buffer_reference : require

layout(buffer_reference, std430, buffer_reference_align = 4) buffer Words { uint at[]; };
layout(push_constant) uniform Arguments { Words source; Words target; };

void main() {
  target.at[gl_GlobalInvocationID.x] = source.at[gl_GlobalInvocationID.x];
}
