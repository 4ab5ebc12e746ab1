#version 460
// Variants: SLOW
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_ray_tracing : require
#include "model.glsl"
#include "spheres.glsl"

layout(location = 0) rayPayloadInEXT Hit hit;
hitAttributeEXT vec3 outward;

void main() {
    hit = shadeSphere(CONTACT, outward);
#ifdef SLOW
    hit.color += delay(outward);
#endif
}
