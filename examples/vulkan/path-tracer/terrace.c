// What is in the scene: sculptures on a terrace by the sea, in a ring of columns. Most objects can carry one mistake.
#include "mistakes.h"
#include "scene.h"
#include "shapes.h"

#include <math.h>
#include <stdio.h>

enum { COLUMN_COUNT = 16, TERRACE_TRIANGLES = 288, MOSAIC_TRIANGLES = 2048, GOURD_PARTS = 61, PEARL_LAYERS = 4 };

static const float RING_RADIUS = 8, TERRACE_HALF_SIDE = 9.5f, MOSAIC_HALF_SIDE = 1.9f, MOSAIC_HEIGHT = 0.01f;

static bool planted(const Scene *scene, Mistake mistake) {
    return scene->options->mistakes[mistake];
}

static bool has_bug(const Scene *scene, Bug bug) {
    return scene->options->bugs[bug];
}

static uint32_t percent_of_triangles(const Scene *scene, uint32_t percent) {
    return (scene->options->triangles - TERRACE_TRIANGLES - MOSAIC_TRIANGLES) * percent / 100;
}

static VkTransformMatrixKHR placed(Vec3 at, float size, float turn) {
    float c = size * cosf(turn), s = size * sinf(turn);
    return (VkTransformMatrixKHR){{{c, 0, s, at.x}, {0, size, 0, at.y}, {-s, 0, c, at.z}}};
}

static VkTransformMatrixKHR moved(float x, float y, float z) {
    return placed((Vec3){x, y, z}, 1, 0);
}

static float ring_angle(int column) {
    return 2 * PI * (column + 0.5f) / COLUMN_COUNT;
}

static Vec3 on_ring(int column, float height) {
    return (Vec3){RING_RADIUS * sinf(ring_angle(column)), height, RING_RADIUS * cosf(ring_angle(column))};
}

static void add_terrace(Scene *scene) {
    Material stone = {{0.66f, 0.58f, 0.48f}, TILES, .gloss = 0.4f};
    VkGeometryFlagsKHR flags = planted(scene, NEEDLESS_ANY_HIT) ? 0 : OPAQUE;
    Mesh mesh = square_mesh(TERRACE_HALF_SIDE, TERRACE_TRIANGLES);
    add_instance(scene, add_mesh(scene, "terrace", mesh, stone, flags, STATIC), moved(0, 0, 0));
}

static void add_mosaic(Scene *scene) {
    Material glaze = {{0.02f, 0.09f, 0.26f}, STARS, .gloss = 1};
    Mesh mesh = (planted(scene, THIN_TRIANGLES) ? sliver_square_mesh : square_mesh)(MOSAIC_HALF_SIDE, MOSAIC_TRIANGLES);
    add_instance(scene, add_mesh(scene, "mosaic", mesh, glaze, OPAQUE, STATIC), moved(0, MOSAIC_HEIGHT, 0));
}

VkTransformMatrixKHR knot_transform(float seconds) {
    return placed((Vec3){0, 1.13f, 0}, 1, 0.3f * sinf(seconds));
}

static void add_knot(Scene *scene) {
    Material gold = {{1, 0.72f, 0.3f}, .metal = 1};
    VkBuildAccelerationStructureFlagsKHR flags = planted(scene, MISSING_COMPACTION) ? FAST_TRACE : STATIC;
    uint32_t knot = add_mesh(scene, "knot", knot_mesh(percent_of_triangles(scene, 40)), gold, OPAQUE, flags);
    scene->knot_instance = add_instance(scene, knot, knot_transform(0));
    if (has_bug(scene, WRONG_MASK)) scene->instances[scene->knot_instance].mask = VISIBLE;
}

static void add_urn(Scene *scene) {
    Material glaze = {{0.01f, 0.25f, 0.28f}, .gloss = 1};
    Mesh mesh = urn_mesh(percent_of_triangles(scene, 14));
    if (planted(scene, DEGENERATE_TRIANGLES)) add_strip_stitches(&mesh);
    if (has_bug(scene, NAN_NORMALS)) zero_normals_between(&mesh, 0.8f, 1.1f);
    add_instance(scene, add_mesh(scene, "urn", mesh, glaze, OPAQUE, STATIC), moved(-3.35f, 0, 0.1f));
}

static void add_gourd(Scene *scene) {
    Material skin = {{0.75f, 0.13f, 0.02f}, .gloss = 1};
    VkTransformMatrixKHR transform = placed((Vec3){2.45f, 0.47f, 1.5f}, 0.68f, 0);
    Mesh whole = gourd_mesh(percent_of_triangles(scene, 10));
    if (!planted(scene, INSTANCE_OVERLAP)) {
        uint32_t gourd = add_instance(scene, add_mesh(scene, "gourd", whole, skin, OPAQUE, STATIC), transform);
        if (has_bug(scene, WRONG_TABLE_OFFSET)) scene->instances[gourd].instanceShaderBindingTableRecordOffset++;
        return;
    }
    for (uint32_t i = 0; i < GOURD_PARTS; i++) {
        char name[32];
        snprintf(name, sizeof name, "gourd part %u", i);
        add_instance(scene, add_mesh(scene, name, interleaved_part(&whole, i, GOURD_PARTS), skin, OPAQUE, STATIC),
                     transform);
    }
    mesh_free(&whole);
}

static void add_boulder(Scene *scene) {
    Material steel = {{0.85f, 0.87f, 0.9f}, .metal = 1};
    VkBuildAccelerationStructureFlagsKHR flags = planted(scene, REDUNDANT_BUILD) ? FAST_TRACE : STATIC;
    scene->boulder_model =
        add_mesh(scene, "boulder", boulder_mesh(percent_of_triangles(scene, 14)), steel, OPAQUE, flags);
    add_instance(scene, scene->boulder_model, placed((Vec3){3.3f, 0.95f, -2}, 1, 0));
}

static void add_columns(Scene *scene) {
    Material marble = {.color = {0.72f, 0.68f, 0.62f}};
    Mesh single = column_mesh(percent_of_triangles(scene, 6), COLUMN_COUNT);
    if (!planted(scene, EMPTY_INSTANCE_BOX)) {
        uint32_t column = add_mesh(scene, "column", single, marble, OPAQUE, STATIC);
        for (int i = 0; i < COLUMN_COUNT; i++) add_instance(scene, column, placed(on_ring(i, 0), 1, 0));
        return;
    }
    // Four columns from all around the ring make one mesh, and four turned instances of it make the ring.
    enum { TURNS = 4 };
    Mesh group = {0};
    for (int i = 0; i < COLUMN_COUNT; i += TURNS) mesh_add_copy(&group, &single, on_ring(i, 0));
    mesh_free(&single);
    uint32_t columns = add_mesh(scene, "column", group, marble, OPAQUE, STATIC);
    for (int i = 0; i < TURNS; i++) add_instance(scene, columns, placed((Vec3){0}, 1, ring_angle(i) - ring_angle(0)));
}

static void add_orbs(Scene *scene) {
    Material copper = {{0.95f, 0.55f, 0.38f}, .metal = 1};
    const float radius = 0.36f;
    uint32_t orb = 0;
    for (int i = 0; i < COLUMN_COUNT; i++) {
        if (i == 0 || planted(scene, DUPLICATE_BLAS))
            orb = add_mesh(scene, "orb", sphere_mesh(percent_of_triangles(scene, 6)), copper, OPAQUE, STATIC);
        add_instance(scene, orb, placed(on_ring(i, COLUMN_HEIGHT + 0.8f * radius), radius, 0));
    }
}

Mesh banner_at(const Scene *scene, float seconds) {
    return banner_mesh(seconds, percent_of_triangles(scene, 7));
}

static void add_banner(Scene *scene) {
    Material cloth = {.color = {0.6f, 0.03f, 0.05f}, .pattern = STRIPES};
    Mesh mesh = banner_at(scene, 0);
    if (planted(scene, REFIT_DECAY)) fold_up(&mesh);
    bool moves = scene->options->frames > 1 || planted(scene, REFIT_DECAY);
    scene->banner_model = add_mesh(scene, "banner", mesh, cloth, OPAQUE, moves ? FAST_TRACE | ALLOW_UPDATE : STATIC);

    int left = COLUMN_COUNT / 2;
    Vec3 between = scale(add(on_ring(left, 0), on_ring(left + 1, 0)), 0.5f);
    between.y = COLUMN_HEIGHT - 0.1f;
    add_instance(scene, scene->banner_model, placed(between, 0.95f, 2 * PI / COLUMN_COUNT));
}

// The any-hit shader cuts the holes.
static void add_lantern(Scene *scene) {
    Material ivory = {{0.8f, 0.74f, 0.62f}, LATTICE, .gloss = 0.5f};
    uint32_t lantern = add_mesh(scene, "lantern", sphere_mesh(percent_of_triangles(scene, 3)), ivory, 0, STATIC);
    add_instance(scene, lantern, placed((Vec3){-1.7f, 0.55f, 2.5f}, 0.55f, 0));
}

// A pyramid of spheres, which the intersection shader finds in their boxes.
static void add_pearls(Scene *scene) {
    Material nacre = {{0.9f, 0.8f, 0.8f}, BEADS, .gloss = 1};
    VkAabbPositionsKHR boxes[PEARL_LAYERS * PEARL_LAYERS * PEARL_LAYERS];
    uint32_t count = 0;
    for (int layer = 0; layer < PEARL_LAYERS; layer++) {
        int side = PEARL_LAYERS - layer;
        for (int i = 0; i < side * side; i++) {
            float x = 2 * (i % side) - side, y = sqrtf(2) * layer, z = 2 * (i / side) - side;
            boxes[count++] = (VkAabbPositionsKHR){x, y, z, x + 2, y + 2, z + 2};
        }
    }
    add_instance(scene, add_spheres(scene, "pearls", boxes, count, nacre), placed((Vec3){1.1f, 0, 2.55f}, 0.095f, 0));
}

void add_objects(Scene *scene) {
    add_terrace(scene);
    add_mosaic(scene);
    add_knot(scene);
    add_urn(scene);
    add_gourd(scene);
    add_boulder(scene);
    add_columns(scene);
    add_orbs(scene);
    add_banner(scene);
    add_lantern(scene);
    add_pearls(scene);
}
