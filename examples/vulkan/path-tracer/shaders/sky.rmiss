#version 460
// Variants: SLOW
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_ray_tracing : require
#include "payload.glsl"
#include "settings.glsl"
#include "sky.glsl"

layout(location = 0) rayPayloadInEXT Hit hit;

void main() {
    hit.t = -1;
    hit.color = sky(gl_WorldRayDirectionEXT);
#ifdef SLOW
    hit.color += delay(gl_WorldRayDirectionEXT);
#endif
}
