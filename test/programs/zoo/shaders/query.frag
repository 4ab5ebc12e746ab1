#version 460
// Variants: OTHER
#extension GL_GOOGLE_include_directive : require
#include "query.glsl"

layout(location = 0) out float distance;

void main() {
  distance = query(uvec3(gl_FragCoord.xy, 0), slot);
#ifdef OTHER
  distance = max(distance, -1);
#endif
}
