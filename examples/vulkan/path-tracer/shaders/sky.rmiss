#version 460
#extension GL_GOOGLE_include_directive : require
#include "payload.glsl"
#include "sky.glsl"

layout(location = 0) rayPayloadInEXT Hit hit;

void main() {
    hit.t = -1;
    hit.color = sky(gl_WorldRayDirectionEXT);
}
