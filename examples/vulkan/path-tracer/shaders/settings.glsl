#ifndef SETTINGS
#define SETTINGS

const uint EVERY_MODEL = ~0u;

layout(push_constant) uniform Settings {
    uvec2 size;
    uint samples, bounces;
    float shadowOffset, shadowTMin;
    uint slowTurns, slowModel;
    bool slowHashes;
    // A compiler cannot know that it is 0.
    float zero;
};

// Always 0. In a shader's SLOW variant, it takes a while to find that out.
float delay(vec3 seed) {
#ifdef SLOW
    if (slowHashes) {
        uint hash = floatBitsToUint(seed.x);
        for (uint i = 0; i < slowTurns; i++) {
            hash = hash * 747796405u + 2891336453u;
            hash = (hash ^ hash >> (hash >> 28) + 4) * 277803737u;
            hash ^= hash >> 22;
        }
        return zero * (hash & 255);
    }
    for (uint i = 0; i < slowTurns; i++) seed = sin(seed.yzx) + 0.5 * cos(seed);
    return zero * (seed.x + seed.y + seed.z);
#else
    return 0;
#endif
}

#endif
