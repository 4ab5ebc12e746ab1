const vec3 TO_SUN = normalize(vec3(-0.82, 0.42, 0.3));
const vec3 SUNLIGHT = vec3(2.7, 1.95, 1.25);
const float SUN_RADIUS = 0.028;

// An evening sky over the sea, without the sun's disc, which is sampled on its own.
vec3 sky(vec3 direction) {
    float height = abs(direction.y);
    float sunward = 0.5 + 0.5 * dot(direction, TO_SUN);
    vec3 horizon = mix(vec3(0.75, 0.4, 0.42), vec3(1.5, 0.8, 0.38), sunward);
    vec3 color = mix(vec3(0.1, 0.22, 0.5), vec3(0.3, 0.42, 0.62), exp(-4 * height));
    color = mix(color, horizon, exp(-11 * height)) + vec3(1.6, 1.1, 0.6) * pow(sunward, 24);
    if (direction.y >= 0) return color;
    return mix(vec3(0.01, 0.08, 0.14), color, 0.15 + 0.5 * exp(-40 * height));
}
