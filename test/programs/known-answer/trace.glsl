#include "script.glsl"

layout(binding = 0) uniform accelerationStructureEXT boundTlas;
layout(push_constant) uniform Constants { uint dispatch; };
layout(location = 1) rayPayloadEXT int child;

// Traces this launch's rays that have the given parent. The payload is a ray's place in the script.
void traceChildren(int parent) {
    uint launch = gl_LaunchIDEXT.x + gl_LaunchSizeEXT.x * (gl_LaunchIDEXT.y + gl_LaunchSizeEXT.y * gl_LaunchIDEXT.z);
    for (int i = parent + 1; i < rays.length(); i++) {
        if (rays[i].dispatch != dispatch || rays[i].launch != launch || rays[i].parent != parent) continue;
        Ray ray = rays[i];
        child = i;
        if (ray.tlasAddress == uvec2(0)) {
            traceRayEXT(boundTlas, ray.flags, ray.cullMask, ray.sbtOffset, ray.sbtStride, ray.missIndex, ray.origin,
                        ray.tMin, ray.direction, ray.tMax, 1);
        } else {
            traceRayEXT(accelerationStructureEXT(ray.tlasAddress), ray.flags, ray.cullMask, ray.sbtOffset,
                        ray.sbtStride, ray.missIndex, ray.origin, ray.tMin, ray.direction, ray.tMax, 1);
        }
    }
}
