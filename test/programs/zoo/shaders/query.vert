#version 460
#extension GL_GOOGLE_include_directive : require
#include "query.glsl"

// Covers the target only if its query hits.
void main() {
  float reach = query(uvec3(0), slot) > 0 ? 3 : -1;
  gl_Position = vec4(gl_VertexIndex == 1 ? reach : -1, gl_VertexIndex == 2 ? reach : -1, 0, 1);
}
