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

Hit shadeTriangle(Contact contact, vec2 barycentrics) {
    Model model = models[contact.model];
    uvec3 corners = model.triangles.at[contact.primitive];
    Vertex a = model.vertices.at[corners.x], b = model.vertices.at[corners.y], c = model.vertices.at[corners.z];
    vec3 normal = a.normal + barycentrics.x * (b.normal - a.normal) + barycentrics.y * (c.normal - a.normal);
    vec3 faceNormal = facingNormal(contact, cross(b.position - a.position, c.position - a.position));
    normal = facingNormal(contact, normal);
    if (dot(normal, faceNormal) < 0) normal = faceNormal;
    vec3 color = paint(model.color, model.pattern, pointOf(contact));
#ifdef SLOW
    if (slowModel == EVERY_MODEL || slowModel == contact.model) color += delay(contact.direction);
#endif
    return Hit(color, contact.t, normal, model.metal, faceNormal, model.gloss);
}

// Stands in for an alpha texture: bands of round holes on a unit sphere.
float latticeAlpha(vec3 point) {
    const float BANDS_PER_RADIAN = 2.9;
    float band = acos(clamp(point.y, -1, 1)) * BANDS_PER_RADIAN;
    float holes = floor(6.2832 * BANDS_PER_RADIAN * sin((floor(band) + 0.5) / BANDS_PER_RADIAN));
    vec2 inCell = fract(vec2(band, holes * atan(point.z, point.x) / 6.2832)) - 0.5;
    return step(0.37, length(inCell));
}

// Stands in for the cost of sampling a solid material's textures. It never falls to the cut-off.
float solidAlpha(vec3 point) {
    const int WAVES = 64;
    float sum = 0;
    for (int i = 0; i < WAVES; i++) {
        point = point.yzx + sin(point);
        sum += sin(point.x);
    }
    return 0.8 + 0.2 * sum / WAVES;
}

bool isHole(uint model, vec3 point) {
    return (models[model].pattern == LATTICE ? latticeAlpha(point) : solidAlpha(point)) < 0.5;
}
