#version 460
#extension GL_GOOGLE_include_directive : require
#include "trace.glsl"

layout(location = 0) rayPayloadInEXT int self;
layout(shaderRecordEXT) buffer Record { uint data; };

void main() {
    rays[self].record = data;
    traceChildren(self);
}
