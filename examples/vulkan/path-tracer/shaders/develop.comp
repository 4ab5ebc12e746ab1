#version 460
#extension GL_GOOGLE_include_directive : require
#include "film.glsl"

layout(local_size_x = 8, local_size_y = 8) in;
layout(binding = 3) writeonly buffer Pixels { uint pixels[]; };

const float EXPOSURE = 0.62;
const int FILTER_RADIUS = 3;

Texel texelAt(ivec2 pixel) {
    pixel = clamp(pixel, ivec2(0), ivec2(size) - 1);
    return unpackTexel(film[pixel.y * size.x + pixel.x]);
}

float distanceSquared(vec3 a, vec3 b) {
    return dot(a - b, a - b);
}

// Averages over neighbours with like paint, normal and light. The more samples there are, the less it blurs.
vec3 filteredLight(ivec2 pixel) {
    Texel center = texelAt(pixel);
    if (center.paint == vec3(0)) return center.light;
    vec4 sum = vec4(0);
    for (int y = -FILTER_RADIUS; y <= FILTER_RADIUS; y++) {
        for (int x = -FILTER_RADIUS; x <= FILTER_RADIUS; x++) {
            Texel other = texelAt(pixel + ivec2(x, y));
            float unlikeness = 0.05 * sqrt(samples) * (x * x + 2 * y * y) +
                               300 * distanceSquared(other.paint, center.paint) +
                               20 * distanceSquared(other.normal, center.normal) +
                               samples * distanceSquared(sqrt(other.light), sqrt(center.light));
            sum += exp(-unlikeness) * vec4(other.light, 1);
        }
    }
    return sum.rgb / sum.a;
}

// Narkowicz's fit of the ACES film curve.
vec3 toneMap(vec3 light) {
    return clamp(light * (2.51 * light + 0.03) / (light * (2.43 * light + 0.59) + 0.14), 0, 1);
}

void main() {
    uvec2 pixel = gl_GlobalInvocationID.xy;
    if (any(greaterThanEqual(pixel, size))) return;
    vec3 color = pow(toneMap(EXPOSURE * filteredLight(ivec2(pixel))), vec3(1 / 2.2));
    pixels[pixel.y * size.x + pixel.x] = packUnorm4x8(vec4(color.bgr, 1));
}
