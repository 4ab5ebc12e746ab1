#version 460
#extension GL_GOOGLE_include_directive : require
#include "trace.glsl"

layout(location = 0) rayPayloadInEXT int self;
layout(shaderRecordEXT) buffer Record { uint data; };

void main() {
    rays[self].record = data;
    rays[self].t = gl_HitTEXT;
    rays[self].instance = gl_InstanceID;
    rays[self].customIndex = gl_InstanceCustomIndexEXT;
    rays[self].geometry = gl_GeometryIndexEXT;
    rays[self].primitive = gl_PrimitiveID;
    rays[self].hitKind = gl_HitKindEXT;
    traceChildren(self);
}
