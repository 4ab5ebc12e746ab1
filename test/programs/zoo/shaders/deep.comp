#version 460
#extension GL_GOOGLE_include_directive : require
#include "query.glsl"

layout(local_size_x = 2) in;

float innermost(accelerationStructureEXT tlas) {
  rayQueryEXT state;
  rayQueryInitializeEXT(state, tlas, gl_RayFlagsOpaqueEXT, 0xff, RAY(gl_GlobalInvocationID));
  rayQueryProceedEXT(state);
  return 1.0 + rayQueryGetIntersectionTypeEXT(state, true);
}

#include "deep.glsl"

void main() {
  report(gl_GlobalInvocationID, outermost(first[0]));
}
