#version 460
#extension GL_GOOGLE_include_directive : require
#include "model.glsl"

layout(location = 0) rayPayloadInEXT Hit hit;
hitAttributeEXT vec2 barycentrics;

const vec3 OCHRE = vec3(0.85, 0.6, 0.25);

vec3 tiles(vec3 color, vec2 point) {
    vec2 diagonal = vec2(point.x + point.y, point.x - point.y) * 0.62;
    return color * (mod(floor(diagonal.x) + floor(diagonal.y), 2) < 1 ? vec3(1) : vec3(0.74, 0.56, 0.48));
}

vec3 stars(vec3 color, vec2 point) {
    float fromCenter = max(abs(point.x), abs(point.y));
    if (fromCenter > 1.6) return abs(fromCenter - 1.75) < 0.05 ? OCHRE : color;
    vec2 inCell = abs(fract(point / 0.8) - 0.5);
    return sqrt(inCell.x) + sqrt(inCell.y) < 0.68 ? vec3(0.7, 0.75, 0.75) : color;
}

vec3 paint(vec3 color, uint pattern, vec3 point) {
    if (pattern == TILES) return tiles(color, point.xz);
    if (pattern == STARS) return stars(color, point.xz);
    if (pattern == STRIPES && abs(abs(point.x) - 1.12) < 0.07) return OCHRE;
    return color;
}

void main() {
    Model model = models[gl_InstanceCustomIndexEXT];
    uvec3 corners = model.triangles.at[gl_PrimitiveID];
    Vertex a = model.vertices.at[corners.x], b = model.vertices.at[corners.y], c = model.vertices.at[corners.z];
    vec3 normal = a.normal + barycentrics.x * (b.normal - a.normal) + barycentrics.y * (c.normal - a.normal);
    vec3 faceNormal = facingNormal(cross(b.position - a.position, c.position - a.position));
    normal = facingNormal(normal);
    if (dot(normal, faceNormal) < 0) normal = faceNormal;
    hit = Hit(paint(model.color, model.pattern, objectHitPoint()), gl_HitTEXT, normal, model.metal, faceNormal,
              model.gloss);
}
