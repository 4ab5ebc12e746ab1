#version 460
#extension GL_GOOGLE_include_directive : require
#include "query.glsl"

layout(local_size_x = 2) in;

void main() {
  report(gl_GlobalInvocationID, query(gl_GlobalInvocationID, slot));
}
