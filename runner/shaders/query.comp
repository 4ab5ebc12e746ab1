#version 460
#extension GL_EXT_ray_query : require
#extension GL_EXT_ray_flags_primitive_culling : require
#extension GL_GOOGLE_include_directive : require
#include "rays.glsl"

layout(primitive_culling);
layout(local_size_x = QUERY_TILE_SIDE * QUERY_TILE_SIDE) in;

// A workgroup takes a square of a picture, and a run of a single row.
uvec2 launchOfInvocation() {
    if (size.y == 1) return gl_GlobalInvocationID.xy;
    uint lane = gl_LocalInvocationIndex;
    return gl_WorkGroupID.xy * QUERY_TILE_SIDE + uvec2(lane % QUERY_TILE_SIDE, lane / QUERY_TILE_SIDE);
}

float trace(Segment segment, Step step) {
    Scene scene = sceneOf(step);
    Payload ray = Payload(step.outcome, MISSED);
    float closest = segment.tMax;
    rayQueryEXT query;
    rayQueryInitializeEXT(query, accelerationStructureEXT(scene.tlas), flagsOf(step), cullMaskOf(step),
                          segment.origin, segment.tMin, segment.direction, segment.tMax);
    while (rayQueryProceedEXT(query)) {
        if (rayQueryGetIntersectionTypeEXT(query, false) == gl_RayQueryCandidateIntersectionTriangleEXT) {
            if (acceptsTriangle(ray, rayQueryGetIntersectionTEXT(query, false), segment.origin, segment.direction))
                rayQueryConfirmIntersectionEXT(query);
            continue;
        }
        uint geometry = rayQueryGetIntersectionInstanceCustomIndexEXT(query, false) +
                        rayQueryGetIntersectionGeometryIndexEXT(query, false);
        vec2 span = boxSpan(scene.boxes, geometry, rayQueryGetIntersectionPrimitiveIndexEXT(query, false),
                            rayQueryGetIntersectionObjectRayOriginEXT(query, false),
                            rayQueryGetIntersectionObjectRayDirectionEXT(query, false));
        float t = hitInBox(ray.outcome, span, segment.tMin, segment.origin, segment.direction);
        if (rayQueryGetIntersectionTypeEXT(query, true) != gl_RayQueryCommittedIntersectionNoneEXT)
            closest = rayQueryGetIntersectionTEXT(query, true);
        if (segment.tMin <= t && t <= closest) rayQueryGenerateIntersectionEXT(query, t);
    }
    bool isHit = rayQueryGetIntersectionTypeEXT(query, true) != gl_RayQueryCommittedIntersectionNoneEXT;
    return isHit ? rayQueryGetIntersectionTEXT(query, true) : ray.t;
}

void main() {
    uvec2 launch = launchOfInvocation();
    if (any(greaterThanEqual(launch, size))) return;
    float sum = 0;
    for (uint ray = firstRayOf(launch); ray != NO_RAY;) {
        Step step = steps.at[ray];
        float t = trace(segments.at[ray], step);
        if (keepsDistances()) distances.at[ray] = t;
        sum += abs(t);
        ray = step.next;
    }
    // Never true, but it keeps a compiler from skipping queries whose distances are not kept.
    if (sum == -float(gridWidth)) distances.at[0] = sum;
}
