#version 460
#extension GL_GOOGLE_include_directive : require
#include "model.glsl"

layout(location = 0) rayPayloadInEXT Hit hit;
hitAttributeEXT vec3 outward;

void main() {
    Model model = models[gl_InstanceCustomIndexEXT];
    vec3 tint = model.pattern == BEADS ? 0.7 + 0.3 * cos(2.4 * gl_PrimitiveID + vec3(0, 1.2, 2.4)) : vec3(1);
    vec3 normal = facingNormal(outward);
    hit = Hit(model.color * tint, gl_HitTEXT, normal, model.metal, normal, model.gloss);
}
