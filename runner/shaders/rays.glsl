// What the host has put in memory, and the stand-ins for the program's shaders. See src/measure/ray-layout.ts.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#include "constants.glsl"

struct Segment {
    vec3 origin;
    float tMin;
    vec3 direction;
    float tMax;
};

// What the program's shaders decided for a ray. `calls` counts down to the candidate that is accepted regardless.
struct Outcome {
    float t;
    uint calls;
};

struct Step {
    uint next;
    uint options;
    Outcome outcome;
};

layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Segments { Segment at[]; };
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Steps { Step at[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) readonly buffer Words { uint at[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Floats { float at[]; };
layout(buffer_reference, std430, buffer_reference_align = 8) readonly buffer Addresses { uvec2 at[]; };

struct Scene {
    uvec2 tlas;
    // Per procedural geometry, the address of its boxes. An instance's custom index is its first entry.
    uvec2 boxes;
};
layout(buffer_reference, std430, buffer_reference_align = 16) readonly buffer Scenes { Scene at[]; };

// An intersection shader sees no payload, so it finds its ray through its launch.
struct Current {
    Outcome outcome;
    uvec2 boxes;
};
layout(buffer_reference, std430, buffer_reference_align = 16) coherent buffer Currents { Current at[]; };

layout(push_constant) uniform Launch {
    Segments segments;
    Steps steps;
    Words firstRays;
    Scenes scenes;
    Currents currents;
    // Null while timing.
    Floats distances;
    // The part of the grid that this submit traces.
    uvec2 corner;
    uvec2 size;
    uint gridWidth;
};

struct Payload {
    Outcome outcome;
    float t;
};

const float MISSED = -1;

bool keepsDistances() {
    return uvec2(distances) != uvec2(0);
}

uint firstRayOf(uvec2 launch) {
    return firstRays.at[corner.x + launch.x + gridWidth * (corner.y + launch.y)];
}

uint flagsOf(Step step) {
    return step.options & OPTION_FLAGS_MASK;
}

uint cullMaskOf(Step step) {
    return (step.options >> OPTION_CULL_MASK_SHIFT) & 0xff;
}

Scene sceneOf(Step step) {
    return scenes.at[step.options >> OPTION_SCENE_SHIFT];
}

float longest(vec3 vector) {
    return max(abs(vector.x), max(abs(vector.y), abs(vector.z)));
}

float slack(float t, vec3 origin, vec3 direction) {
    return t * DISTANCE_SLACK + ORIGIN_SLACK * longest(origin) / longest(direction);
}

// What lies before the recorded hit was rejected. Of what lies behind it nothing is known.
bool acceptsTriangle(inout Payload ray, float t, vec3 origin, vec3 direction) {
    if (t + slack(t, origin, direction) >= ray.outcome.t) return true;
    if ((ray.outcome.calls & 0xffff) == 0) return false;
    // Something stopped this ray. In case nothing else turns up, it was this.
    ray.t = t;
    return (--ray.outcome.calls & 0xffff) == 0;
}

// Where the ray enters and leaves a box, in the space of its BLAS.
vec2 boxSpan(uvec2 table, uint geometry, uint primitive, vec3 origin, vec3 direction) {
    Floats box = Floats(Addresses(table).at[geometry]);
    uint at = primitive * 6;
    vec3 inverse = 1 / mix(direction, vec3(1e-30), equal(direction, vec3(0)));
    vec3 a = (vec3(box.at[at], box.at[at + 1], box.at[at + 2]) - origin) * inverse;
    vec3 b = (vec3(box.at[at + 3], box.at[at + 4], box.at[at + 5]) - origin) * inverse;
    vec3 near = min(a, b), far = max(a, b);
    return vec2(max(near.x, max(near.y, near.z)), min(far.x, min(far.y, far.z)));
}

// The distance at which a box is hit, or MISSED. A box that holds the recorded hit is hit there.
float hitInBox(inout Outcome outcome, vec2 span, float tMin, vec3 origin, vec3 direction) {
    float entry = max(span.x, tMin);
    if (outcome.t == ACCEPT_ALL) return entry <= span.y ? entry : MISSED;
    if (outcome.calls >> 16 > 1) outcome.calls -= 1 << 16;
    else if (outcome.calls >> 16 == 1) return entry;
    float reach = slack(outcome.t, origin, direction);
    bool holdsHit = outcome.t != REJECT_ALL && span.x - reach <= outcome.t && outcome.t <= span.y + reach;
    return holdsHit ? outcome.t : MISSED;
}
