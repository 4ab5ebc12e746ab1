#version 460
// Variants: SLOW
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_ray_tracing : require
#include "model.glsl"
#include "meshes.glsl"

layout(location = 0) rayPayloadInEXT Hit hit;
hitAttributeEXT vec2 barycentrics;

void main() {
    hit = shadeTriangle(CONTACT, barycentrics);
}
