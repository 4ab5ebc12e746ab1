#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_multiview : require
#include "query.glsl"

layout(location = 0) out float distance;

void main() {
  distance = query(uvec3(gl_FragCoord.xy, gl_ViewIndex), slot);
}
