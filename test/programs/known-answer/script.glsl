#extension GL_EXT_ray_tracing : require
#extension GL_EXT_scalar_block_layout : require

// Matches `Ray` in known-answer.h.
struct Ray {
    uint dispatch, launch;
    int parent;
    uvec2 tlasAddress;
    uint flags, cullMask, sbtOffset, sbtStride, missIndex;
    vec3 origin;
    float tMin;
    vec3 direction;
    float tMax;

    uint record, anyHits;
    float t;
    uint instance, customIndex, geometry, primitive, hitKind;
};

layout(binding = 1, scalar) buffer Script { Ray rays[]; };
