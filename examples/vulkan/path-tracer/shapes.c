#include "shapes.h"

#include <math.h>

// A blown-up cube, which has no poles where triangles would collapse.
static Vec3 sphere(float u, float v, float face) {
    float side = face < 3 ? 1 : -1, point[3];
    int axis = (int)face % 3;
    point[axis] = side;
    point[(axis + 1) % 3] = side * tanf((u - 0.5f) * PI / 2);
    point[(axis + 2) % 3] = tanf((v - 0.5f) * PI / 2);
    return normalize((Vec3){point[0], point[1], point[2]});
}

static Mesh displaced_sphere(Vec3 displace(Vec3 direction), uint32_t triangles) {
    const float step = 1e-3f;
    Mesh mesh = sphere_mesh(triangles);
    for (uint32_t i = 0; i < mesh.vertex_count; i++) {
        Vec3 direction = mesh.vertices[i].position, position = displace(direction);
        Vec3 east = normalize(cross(fabsf(direction.y) < 0.9f ? (Vec3){0, 1, 0} : (Vec3){1, 0, 0}, direction));
        Vec3 to_east = subtract(displace(normalize(add(direction, scale(east, step)))), position);
        Vec3 to_north = subtract(displace(normalize(add(direction, scale(cross(direction, east), step)))), position);
        mesh.vertices[i] = (Vertex){position, normalize(cross(to_east, to_north))};
    }
    return mesh;
}

static Vec3 gourd(Vec3 d) {
    float from_axis_squared = 1 - d.y * d.y;
    float radius = 1 + 0.055f * from_axis_squared * cosf(12 * atan2f(d.z, d.x) + 3 * d.y);
    return (Vec3){d.x * radius, d.y * (0.85f - 0.2f * expf(-7 * from_axis_squared)), d.z * radius};
}

static Vec3 boulder(Vec3 d) {
    return scale(d, 1 + 0.07f * sinf(4 * d.x + 1) * sinf(3 * d.y + 2) + 0.05f * sinf(5 * d.z + 3 * d.y));
}

static Vec3 square(float u, float v, float unused) {
    (void)unused;
    return (Vec3){2 * u - 1, 0, 1 - 2 * v};
}

static Vec3 knot_center(float angle) {
    float radius = 0.78f + 0.34f * cosf(3 * angle);
    return (Vec3){radius * sinf(2 * angle), radius * cosf(2 * angle), 0.42f * sinf(3 * angle)};
}

static Vec3 knot(float u, float v, float unused) {
    (void)unused;
    float along = 2 * PI * u, around = 2 * PI * v;
    Vec3 tangent = normalize(subtract(knot_center(along + 0.05f), knot_center(along - 0.05f)));
    Vec3 side = normalize(cross(tangent, (Vec3){0, 0, 1}));
    Vec3 outward = add(scale(side, cosf(around)), scale(cross(side, tangent), sinf(around)));
    return add(knot_center(along), scale(outward, 0.27f));
}

static Vec3 turned(float u, float radius, float height) {
    return (Vec3){radius * sinf(2 * PI * u), height, radius * cosf(2 * PI * u)};
}

static float bump(float x, float center, float width) {
    return expf(-(x - center) * (x - center) / (width * width));
}

static Vec3 urn(float u, float v, float unused) {
    (void)unused;
    float radius = 0.2f + 0.5f * bump(v, 0.42f, 0.27f) + 0.24f * bump(v, 1.05f, 0.11f) + 0.12f * bump(v, -0.02f, 0.06f);
    return turned(u, radius, 2.1f * v);
}

static Vec3 column(float u, float v, float unused) {
    (void)unused;
    float radius = 0.29f - 0.06f * v * v + 0.12f * bump(v, 0.015f, 0.04f) + 0.12f * bump(v, 0.97f, 0.035f);
    return turned(u, radius, COLUMN_HEIGHT * v);
}

static Vec3 banner(float u, float v, float seconds) {
    float ripple = 0.1f * sinf(20 * u + 2 * v + 2 * seconds) + 0.08f * sinf(7 * u - 4 * v + 3 * seconds);
    return (Vec3){2.8f * (u - 0.5f), -2.7f * v - 0.22f * sinf(PI * u), (0.35f + v) * ripple};
}

Mesh square_mesh(float half_side, uint32_t triangles) {
    Mesh mesh = mesh_of_surface(square, 0, triangles);
    for (uint32_t i = 0; i < mesh.vertex_count; i++)
        mesh.vertices[i].position = scale(mesh.vertices[i].position, half_side);
    return mesh;
}

Mesh knot_mesh(uint32_t triangles) {
    return mesh_of_surface(knot, 0, triangles);
}

Mesh urn_mesh(uint32_t triangles) {
    return mesh_of_surface(urn, 0, triangles);
}

Mesh column_mesh(uint32_t triangles, uint32_t symmetry) {
    // It is about twice as tall as it is round.
    uint32_t around = symmetry * (uint32_t)ceilf(sqrtf(triangles / 4.0f) / symmetry);
    Mesh mesh = {0};
    mesh_add_grid(&mesh, column, 0, around, triangles / 2 / around);
    return mesh;
}

Mesh sphere_mesh(uint32_t triangles) {
    // The faces meet without gaps only if their grids are square.
    uint32_t side = (uint32_t)lroundf(sqrtf(triangles / 12.0f));
    Mesh mesh = {0};
    for (int face = 0; face < 6; face++) mesh_add_grid(&mesh, sphere, face, side, side);
    return mesh;
}

Mesh gourd_mesh(uint32_t triangles) {
    return displaced_sphere(gourd, triangles);
}

Mesh boulder_mesh(uint32_t triangles) {
    return displaced_sphere(boulder, triangles);
}

Mesh banner_mesh(float seconds, uint32_t triangles) {
    return mesh_of_surface(banner, seconds, triangles);
}
