#version 460
// Variants: SLOW
#extension GL_GOOGLE_include_directive : require
// The same paths as those of camera.rgen, traced with ray queries.
#extension GL_EXT_ray_query : require
#define LAUNCH gl_GlobalInvocationID
#include "model.glsl"
#include "meshes.glsl"
#include "paths.glsl"
#include "spheres.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 0) uniform accelerationStructureEXT scene;

rayQueryEXT query;
// From the centre of the nearest sphere so far.
vec3 outward;

#define CONTACT_OF(committed, t)                                                        \
    Contact(rayQueryGetIntersectionInstanceCustomIndexEXT(query, committed),            \
            rayQueryGetIntersectionPrimitiveIndexEXT(query, committed),                 \
            rayQueryGetIntersectionObjectRayOriginEXT(query, committed),                \
            rayQueryGetIntersectionObjectRayDirectionEXT(query, committed), t,          \
            mat3(rayQueryGetIntersectionObjectToWorldEXT(query, committed)))

bool hasHit() {
    return rayQueryGetIntersectionTypeEXT(query, true) != gl_RayQueryCommittedIntersectionNoneEXT;
}

void judgeCandidate() {
    if (rayQueryGetIntersectionTypeEXT(query, false) == gl_RayQueryCandidateIntersectionTriangleEXT) {
        Contact contact = CONTACT_OF(false, rayQueryGetIntersectionTEXT(query, false));
        if (!isHole(contact.model, pointOf(contact))) rayQueryConfirmIntersectionEXT(query);
        return;
    }
    float t, farthest = hasHit() ? rayQueryGetIntersectionTEXT(query, true) : FAR;
    vec3 fromCenter;
    if (!meetsSphere(CONTACT_OF(false, 0), t, fromCenter) || t < rayQueryGetRayTMinEXT(query) || t > farthest) return;
    outward = fromCenter;
    rayQueryGenerateIntersectionEXT(query, t);
}

Hit findHit(vec3 origin, vec3 direction) {
    rayQueryInitializeEXT(query, scene, gl_RayFlagsNoneEXT, 0xff, origin, 0, direction, FAR);
    while (rayQueryProceedEXT(query)) judgeCandidate();
    if (!hasHit()) return Hit(sky(direction), -1, vec3(0), 0, vec3(0), 0);
    Contact contact = CONTACT_OF(true, rayQueryGetIntersectionTEXT(query, true));
    if (rayQueryGetIntersectionTypeEXT(query, true) == gl_RayQueryCommittedIntersectionGeneratedEXT)
        return shadeSphere(contact, outward);
    return shadeTriangle(contact, rayQueryGetIntersectionBarycentricsEXT(query, true));
}

bool seesSun(vec3 point, vec3 toSun) {
    rayQueryInitializeEXT(query, scene, gl_RayFlagsTerminateOnFirstHitEXT, CASTS_SHADOW, point, shadowTMin, toSun, FAR);
    while (rayQueryProceedEXT(query)) judgeCandidate();
    return !hasHit();
}

void main() {
    if (all(lessThan(LAUNCH.xy, size))) renderPixel();
}
