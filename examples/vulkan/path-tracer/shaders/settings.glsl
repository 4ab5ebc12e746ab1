#ifndef SETTINGS
#define SETTINGS

const uint EVERY_MODEL = ~0u;

layout(push_constant) uniform Settings {
    uvec2 size;
    uint samples, bounces;
    float shadowOffset, shadowTMin;
    uint slowTurns, slowModel;
    // A compiler cannot know that it is 0.
    float zero;
};

// Always 0. In a shader's SLOW variant, it takes a while to find that out.
float delay(vec3 seed) {
#ifdef SLOW
    for (uint i = 0; i < slowTurns; i++) seed = sin(seed.yzx) + 0.5 * cos(seed);
    return zero * (seed.x + seed.y + seed.z);
#else
    return 0;
#endif
}

#endif
