#pragma once

#include <stdint.h>

#define PI 3.14159265f

typedef struct {
    float x, y, z;
} Vec3;

typedef struct {
    Vec3 position, normal;
} Vertex;

typedef struct {
    uint32_t a, b, c;
} Triangle;

typedef struct {
    Vertex *vertices;
    Triangle *triangles;
    uint32_t vertex_count, triangle_count;
} Mesh;

// A point of a surface, for u and v from 0 to 1. What `parameter` means is up to the surface.
typedef Vec3 Surface(float u, float v, float parameter);

Vec3 add(Vec3 a, Vec3 b);
Vec3 subtract(Vec3 a, Vec3 b);
Vec3 scale(Vec3 a, float factor);
Vec3 cross(Vec3 a, Vec3 b);
Vec3 normalize(Vec3 a);

// Makes room for more, and counts it as present.
void mesh_grow(Mesh *mesh, uint32_t vertices, uint32_t triangles);
void mesh_add_grid(Mesh *mesh, Surface *surface, float parameter, uint32_t columns, uint32_t rows);
// A grid of about so many triangles, whose cells are near to square.
Mesh mesh_of_surface(Surface *surface, float parameter, uint32_t triangles);
void mesh_add_copy(Mesh *mesh, const Mesh *source, Vec3 offset);
void mesh_free(Mesh *mesh);
