#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_ray_tracing : require
// For its addressing model, which linked shaders must share.
#include "zoo.glsl"

layout(location = 0) rayPayloadInEXT float distance;

void main() {
  distance = -1.0;
}
