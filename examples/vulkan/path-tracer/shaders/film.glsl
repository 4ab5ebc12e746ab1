#include "settings.glsl"

// What the paths of a pixel found: their light, and the paint and normal of their first hits, which guide the filter.
// Sky and metal have no paint.
struct Texel {
    vec3 light, paint, normal;
};

layout(binding = 2) buffer Film { uvec4 film[]; };

uvec4 packTexel(Texel texel) {
    return uvec4(packHalf2x16(texel.light.rg), floatBitsToUint(texel.light.b), packUnorm4x8(vec4(texel.paint, 0)),
                 packSnorm4x8(vec4(texel.normal, 0)));
}

Texel unpackTexel(uvec4 bits) {
    return Texel(vec3(unpackHalf2x16(bits.x), uintBitsToFloat(bits.y)), unpackUnorm4x8(bits.z).rgb,
                 unpackSnorm4x8(bits.w).xyz);
}
