// Follows the paths of one pixel. The shader that includes this traces the rays.
#include "film.glsl"
#include "sky.glsl"

Hit findHit(vec3 origin, vec3 direction);
bool seesSun(vec3 point, vec3 toSun);

const vec3 EYE = vec3(0.2, 1.9, 7.6), TARGET = vec3(0, 0.95, 0);
const float HALF_HEIGHT = 0.33, FAR = 100, BRIGHTEST = 4, SURFACE_OFFSET = 1e-3, PI = 3.14159265;
// Matches scene.h.
const uint CASTS_SHADOW = 0x02;

// Sums over the first hits of this pixel's paths.
vec3 firstPaint = vec3(0), firstNormal = vec3(0);

// Even cover of the unit square by few samples. Neighbouring pixels get very different points, which makes the
// remaining noise fine-grained; `use` tells the draws of one path apart.
vec2 draw(uint path, uint use) {
    const vec2 PLASTIC = vec2(0.7548777, 0.5698403);
    vec2 pixel = vec2(LAUNCH.xy + use * uvec2(37, 59));
    vec2 shift = vec2(dot(pixel, PLASTIC), 52.9829189 * fract(dot(pixel, vec2(0.06711056, 0.00583715))));
    return fract(fract((use & 1) == 0 ? shift : shift.yx) +
                 vec2(float(path) / samples, path * (0.618034 + use * 0.414214)));
}

vec3 pointOnSphere(vec2 random) {
    float y = 1 - 2 * random.x, angle = 2 * PI * random.y;
    return vec3(sqrt(1 - y * y) * vec2(cos(angle), sin(angle)), y).xzy;
}

float highlight(vec3 normal, vec3 toEye) {
    return pow(max(dot(normal, normalize(toEye + TO_SUN)), 0), 300);
}

vec3 followPath(vec3 origin, vec3 direction, uint path) {
    vec3 light = vec3(0), weight = vec3(1);
    for (uint bounce = 0;; bounce++) {
        Hit surface = findHit(origin, direction);
        if (surface.t < 0) return light + weight * surface.color;
        vec3 point = origin + surface.t * direction;
        origin = point + SURFACE_OFFSET * surface.faceNormal;

        if (bounce == 0) {
            firstPaint += (1 - surface.metal) * surface.color;
            firstNormal += surface.normal;
        }

        // A surface is a metal, or paint under a clear coat.
        float fresnel = 0.05 + 0.95 * pow(1 - clamp(-dot(direction, surface.normal), 0, 1), 5);
        vec3 mirror = mix(vec3(surface.gloss * fresnel), surface.color, surface.metal);
        vec3 matte = (1 - surface.metal) * (1 - surface.gloss * fresnel) * surface.color;

        vec3 toSun = normalize(TO_SUN + SUN_RADIUS * pointOnSphere(draw(path, 3 * bounce + 1)));
        if (dot(toSun, surface.faceNormal) > 0 && seesSun(point + shadowOffset * surface.faceNormal, toSun)) {
            // Highlights seen in a bounce would be rare and bright, and so speckle the picture.
            float shine = bounce == 0 ? 30 * highlight(surface.normal, -direction) : 0;
            light += weight * SUNLIGHT * (matte * max(dot(toSun, surface.normal), 0) + mirror * shine);
        }

        vec3 reflected = reflect(direction, surface.normal);
        if (bounce == bounces) return light + 0.6 * weight * (matte * sky(surface.normal) + mirror * sky(reflected));

        float mirrorChance = dot(mirror, vec3(1)) / dot(mirror + matte, vec3(1));
        bool mirrors = draw(path, 3 * bounce + 2).x < mirrorChance;
        weight *= mirrors ? mirror / mirrorChance : matte / (1 - mirrorChance);
        direction = mirrors ? reflected : normalize(surface.normal + 0.999 * pointOnSphere(draw(path, 3 * bounce + 3)));
        if (dot(direction, surface.faceNormal) < 0) direction = reflect(direction, surface.faceNormal);
    }
}

void renderPixel() {
    vec3 forward = normalize(TARGET - EYE), right = normalize(cross(forward, vec3(0, 1, 0))),
         down = cross(forward, right);
    vec3 light = vec3(0);
    for (uint path = 0; path < samples; path++) {
        vec2 inPixel = fract(vec2((path + 0.5) / samples, 0.5 + path * 0.618034));
        vec2 onFilm = HALF_HEIGHT * (2 * (LAUNCH.xy + inPixel) - size) / size.y;
        light += min(followPath(EYE, normalize(forward + onFilm.x * right + onFilm.y * down), path), BRIGHTEST);
    }
    film[LAUNCH.y * size.x + LAUNCH.x] =
        packTexel(Texel(light / samples, firstPaint / samples, firstNormal / samples));
}
