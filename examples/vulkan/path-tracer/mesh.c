#include "mesh.h"

#include "common.h"

#include <math.h>
#include <stdlib.h>

Vec3 add(Vec3 a, Vec3 b) {
    return (Vec3){a.x + b.x, a.y + b.y, a.z + b.z};
}

Vec3 subtract(Vec3 a, Vec3 b) {
    return add(a, scale(b, -1));
}

Vec3 scale(Vec3 a, float factor) {
    return (Vec3){a.x * factor, a.y * factor, a.z * factor};
}

Vec3 cross(Vec3 a, Vec3 b) {
    return (Vec3){a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

static float length(Vec3 a) {
    return sqrtf(a.x * a.x + a.y * a.y + a.z * a.z);
}

Vec3 normalize(Vec3 a) {
    return scale(a, 1 / length(a));
}

void mesh_grow(Mesh *mesh, uint32_t vertices, uint32_t triangles) {
    mesh->vertex_count += vertices;
    mesh->triangle_count += triangles;
    mesh->vertices = realloc(mesh->vertices, mesh->vertex_count * sizeof(Vertex));
    mesh->triangles = realloc(mesh->triangles, mesh->triangle_count * sizeof(Triangle));
    if (!mesh->vertices || !mesh->triangles) fail("Out of memory.");
}

static void tangents(Surface *surface, float u, float v, float parameter, Vec3 *along_u, Vec3 *along_v) {
    const float step = 1e-3f;
    *along_u = subtract(surface(u + step, v, parameter), surface(u - step, v, parameter));
    *along_v = subtract(surface(u, v + step, parameter), surface(u, v - step, parameter));
}

// How much longer the surface is along u than along v. It is measured at parameter 0, so that all poses of a
// moving surface get the same grid.
static float aspect_ratio(Surface *surface) {
    enum { PROBES = 32 };
    float length_u = 0, length_v = 0;
    for (int i = 0; i < PROBES; i++) {
        Vec3 along_u, along_v;
        tangents(surface, (i + 0.5f) / PROBES, fmodf(0.3f + i * 0.618f, 1), 0, &along_u, &along_v);
        length_u += length(along_u);
        length_v += length(along_v);
    }
    return length_u / length_v;
}

void mesh_add_grid(Mesh *mesh, Surface *surface, float parameter, uint32_t columns, uint32_t rows) {
    uint32_t vertex = mesh->vertex_count, triangle = mesh->triangle_count;
    mesh_grow(mesh, (columns + 1) * (rows + 1), 2 * columns * rows);
    for (uint32_t row = 0; row <= rows; row++) {
        for (uint32_t column = 0; column <= columns; column++, vertex++) {
            float u = (float)column / columns, v = (float)row / rows;
            Vec3 along_u, along_v;
            tangents(surface, u, v, parameter, &along_u, &along_v);
            mesh->vertices[vertex] = (Vertex){surface(u, v, parameter), normalize(cross(along_u, along_v))};
            if (row == rows || column == columns) continue;
            uint32_t above = vertex + columns + 1;
            mesh->triangles[triangle++] = (Triangle){vertex, vertex + 1, above};
            mesh->triangles[triangle++] = (Triangle){above, vertex + 1, above + 1};
        }
    }
}

Mesh mesh_of_surface(Surface *surface, float parameter, uint32_t triangles) {
    uint32_t columns = (uint32_t)lroundf(sqrtf(triangles / 2.0f * aspect_ratio(surface)));
    Mesh mesh = {0};
    mesh_add_grid(&mesh, surface, parameter, columns, (uint32_t)lroundf(triangles / 2.0f / columns));
    return mesh;
}

void mesh_add_copy(Mesh *mesh, const Mesh *source, Vec3 offset) {
    uint32_t first_vertex = mesh->vertex_count, first_triangle = mesh->triangle_count;
    mesh_grow(mesh, source->vertex_count, source->triangle_count);
    for (uint32_t i = 0; i < source->vertex_count; i++)
        mesh->vertices[first_vertex + i] =
            (Vertex){add(source->vertices[i].position, offset), source->vertices[i].normal};
    for (uint32_t i = 0; i < source->triangle_count; i++) {
        Triangle t = source->triangles[i];
        mesh->triangles[first_triangle + i] = (Triangle){first_vertex + t.a, first_vertex + t.b, first_vertex + t.c};
    }
}

void mesh_free(Mesh *mesh) {
    free(mesh->vertices);
    free(mesh->triangles);
    *mesh = (Mesh){0};
}
