#include "mistakes.h"

#include <math.h>

Mesh sliver_square_mesh(float half_side, uint32_t triangles) {
    uint32_t strips = triangles / 4 * 2;
    Mesh mesh = {0};
    mesh_grow(&mesh, 2 * (strips + 1), 2 * strips - 2);
    uint32_t triangle = 0;
    for (uint32_t i = 0; i <= strips; i++) {
        // Two points walk from one corner to the opposite one, each by its own way round.
        float walked = 4.0f * i / strips;
        float first = half_side * (fminf(walked, 2) - 1), second = half_side * (fmaxf(walked, 2) - 3);
        mesh.vertices[2 * i] = (Vertex){{first, 0, second}, {0, 1, 0}};
        mesh.vertices[2 * i + 1] = (Vertex){{second, 0, first}, {0, 1, 0}};
        // At the two corners the points coincide, and the strip is a single triangle.
        if (i > 1) mesh.triangles[triangle++] = (Triangle){2 * i - 2, 2 * i - 1, 2 * i};
        if (i > 0 && i < strips) mesh.triangles[triangle++] = (Triangle){2 * i, 2 * i - 1, 2 * i + 1};
    }
    return mesh;
}

void add_strip_stitches(Mesh *mesh) {
    uint32_t count = mesh->triangle_count, jump = count / 40;
    mesh_grow(mesh, 0, 4 * count);
    Triangle *stitch = mesh->triangles + count;
    for (uint32_t i = 0; i < count; i++) {
        Triangle from = mesh->triangles[i], to = mesh->triangles[i + jump < count ? i + jump : i - jump];
        *stitch++ = (Triangle){from.b, from.c, from.c};
        *stitch++ = (Triangle){from.c, from.c, to.a};
        *stitch++ = (Triangle){from.c, to.a, to.a};
        *stitch++ = (Triangle){to.a, to.a, to.b};
    }
}

Mesh interleaved_part(const Mesh *whole, uint32_t part, uint32_t part_count) {
    uint32_t count = (whole->triangle_count - part + part_count - 1) / part_count;
    Mesh mesh = {0};
    mesh_grow(&mesh, 3 * count, count);
    for (uint32_t i = 0; i < count; i++) {
        Triangle t = whole->triangles[i * part_count + part];
        mesh.vertices[3 * i] = whole->vertices[t.a];
        mesh.vertices[3 * i + 1] = whole->vertices[t.b];
        mesh.vertices[3 * i + 2] = whole->vertices[t.c];
        mesh.triangles[i] = (Triangle){3 * i, 3 * i + 1, 3 * i + 2};
    }
    return mesh;
}

void fold_up(Mesh *sheet) {
    const float packet_size = 0.4f, flattening = 0.05f;
    for (uint32_t i = 0; i < sheet->vertex_count; i++) {
        Vec3 *p = &sheet->vertices[i].position;
        *p = (Vec3){fabsf(remainderf(p->x, 2 * packet_size)), fabsf(remainderf(p->y, 2 * packet_size)),
                    flattening * p->z};
    }
}

void zero_normals_between(Mesh *mesh, float low_y, float high_y) {
    for (Vertex *vertex = mesh->vertices; vertex < mesh->vertices + mesh->vertex_count; vertex++)
        if (vertex->position.y > low_y && vertex->position.y < high_y) vertex->normal = (Vec3){0};
}
