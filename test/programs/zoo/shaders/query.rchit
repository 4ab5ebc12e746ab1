#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_ray_tracing : require
#include "query.glsl"

layout(location = 0) rayPayloadInEXT float distance;

void main() {
  distance = query(gl_LaunchIDEXT, 2) > 0 ? gl_HitTEXT : -2.0;
}
