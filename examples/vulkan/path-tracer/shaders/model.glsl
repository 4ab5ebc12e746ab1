#extension GL_EXT_buffer_reference : require
#extension GL_EXT_scalar_block_layout : require
#include "payload.glsl"

const uint PLAIN = 0, TILES = 1, STARS = 2, LATTICE = 3, STRIPES = 4, BEADS = 5;

struct Vertex {
    vec3 position, normal;
};

layout(buffer_reference, scalar, buffer_reference_align = 4) readonly buffer Vertices { Vertex at[]; };
layout(buffer_reference, scalar, buffer_reference_align = 4) readonly buffer Triangles { uvec3 at[]; };

struct Model {
    vec3 color;
    uint pattern;
    float metal, gloss;
    Vertices vertices;
    Triangles triangles;
};

layout(binding = 1, scalar) readonly buffer Models { Model models[]; };

vec3 objectHitPoint() {
    return gl_ObjectRayOriginEXT + gl_RayTmaxEXT * gl_ObjectRayDirectionEXT;
}

// A unit normal in world space, on the side that the ray came from. Instances are scaled evenly.
vec3 facingNormal(vec3 objectNormal) {
    return normalize(mat3(gl_ObjectToWorldEXT) * faceforward(objectNormal, gl_ObjectRayDirectionEXT, objectNormal));
}
