#extension GL_EXT_buffer_reference : require
#extension GL_EXT_scalar_block_layout : require
#include "payload.glsl"
#include "settings.glsl"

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

// Where a ray meets a model, in the model's own space.
struct Contact {
    uint model, primitive;
    vec3 origin, direction;
    float t;
    mat3 toWorld;
};

// That of the ray which a hit or intersection shader serves.
#define CONTACT                                                                                                  \
    Contact(gl_InstanceCustomIndexEXT, gl_PrimitiveID, gl_ObjectRayOriginEXT, gl_ObjectRayDirectionEXT, gl_RayTmaxEXT, \
            mat3(gl_ObjectToWorldEXT))

vec3 pointOf(Contact contact) {
    return contact.origin + contact.t * contact.direction;
}

// A unit normal in world space, on the side that the ray came from. Instances are scaled evenly.
vec3 facingNormal(Contact contact, vec3 objectNormal) {
    return normalize(contact.toWorld * faceforward(objectNormal, contact.direction, objectNormal));
}
