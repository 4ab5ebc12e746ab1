// A scene that feeds builds in as many ways as Vulkan allows. expected.ts states what it amounts to.
#include "known-answer.h"

#include <string.h>

// Fills whatever a build must skip.
#define JUNK 99

#define INPUT(name, data) add_input(gpu, scene, name, &(data), sizeof(data), 0)->address

static Buffer *add_input(const Gpu *gpu, Scene *scene, const char *name, const void *data, size_t size,
                         VkBufferUsageFlags usage) {
    scene->inputs[scene->input_count] = buffer_from(gpu, name, data, size, BUILD_INPUT | usage);
    return &scene->inputs[scene->input_count++];
}

// One triangle in each format that every driver must take, moved to x = 0, 4, 8... by geometry transforms.
static Structure create_formats(const Gpu *gpu, Scene *scene) {
    enum { HALF_1 = 0x3c00, HALF_MINUS_1 = 0xbc00, SNORM_1 = 32767 };
    typedef struct {
        float rg32[3][2], rgb32[3][3];
        uint16_t rg16[3][2], rgba16[3][4];
        int16_t rg_snorm[3][2], rgba_snorm[3][4];
    } Vertices;
    static const Vertices vertices = {
        {{-1, -1}, {1, -1}, {-1, 1}},
        {{-1, -1, 1}, {1, -1, 1}, {-1, 1, 1}},
        {{HALF_MINUS_1, HALF_MINUS_1}, {HALF_1, HALF_MINUS_1}, {HALF_MINUS_1, HALF_1}},
        {{HALF_MINUS_1, HALF_MINUS_1, HALF_1, JUNK},
         {HALF_1, HALF_MINUS_1, HALF_1, JUNK},
         {HALF_MINUS_1, HALF_1, HALF_1, JUNK}},
        {{-SNORM_1, -SNORM_1}, {SNORM_1, -SNORM_1}, {INT16_MIN, SNORM_1}},
        {{-SNORM_1, -SNORM_1, SNORM_1, JUNK}, {SNORM_1, -SNORM_1, SNORM_1, JUNK}, {INT16_MIN, SNORM_1, SNORM_1, JUNK}},
    };
    static const struct {
        VkFormat format;
        size_t offset, stride;
    } layouts[] = {
        {VK_FORMAT_R32G32_SFLOAT, offsetof(Vertices, rg32), 8},
        {VK_FORMAT_R32G32B32_SFLOAT, offsetof(Vertices, rgb32), 12},
        {VK_FORMAT_R16G16_SFLOAT, offsetof(Vertices, rg16), 4},
        {VK_FORMAT_R16G16B16A16_SFLOAT, offsetof(Vertices, rgba16), 8},
        {VK_FORMAT_R16G16_SNORM, offsetof(Vertices, rg_snorm), 4},
        {VK_FORMAT_R16G16B16A16_SNORM, offsetof(Vertices, rgba_snorm), 8},
    };
    VkTransformMatrixKHR transforms[COUNT(layouts)];
    for (uint32_t i = 0; i < COUNT(layouts); i++)
        transforms[i] = (VkTransformMatrixKHR){{{1, 0, 0, 4.0f * i}, {0, 1, 0, 0}, {0, 0, 1, 0}}};

    VkDeviceAddress vertex_address = INPUT("format vertices", vertices);
    VkDeviceAddress transform_address = INPUT("format transforms", transforms);
    Geometry geometries[COUNT(layouts)];
    for (uint32_t i = 0; i < COUNT(layouts); i++) {
        geometries[i] = triangle_geometry(vertex_address + layouts[i].offset, 3, 0, 1);
        geometries[i].info.geometry.triangles.vertexFormat = layouts[i].format;
        geometries[i].info.geometry.triangles.vertexStride = layouts[i].stride;
        geometries[i].info.geometry.triangles.transformData.deviceAddress = transform_address;
        geometries[i].range.transformOffset = i * sizeof transforms[0];
    }
    return structure_create(gpu, "formats", FAST_TRACE, geometries, COUNT(geometries));
}

// Quads with 16-bit and 32-bit indices and a triangle with none, all at offsets in one buffer of padded vertices.
static Structure create_indexed(const Gpu *gpu, Scene *scene, VkBuffer *vertex_buffer) {
    static const float vertices[][4] = {
        {JUNK, JUNK, JUNK, JUNK}, {JUNK, JUNK, JUNK, JUNK},
        {-1, -1, 0, JUNK}, {1, -1, 0, JUNK}, {-1, 1, 0, JUNK}, {1, 1, 0, JUNK},
        {3, -1, 1, JUNK},  {5, -1, 1, JUNK}, {3, 1, 1, JUNK},  {5, 1, 1, JUNK},
        {7, -1, 2, JUNK},  {9, -1, 2, JUNK}, {7, 1, 2, JUNK},
    };
    static const uint16_t short_indices[] = {JUNK, JUNK, JUNK, 0, 1, 2, 2, 1, 3};
    static const uint32_t long_indices[] = {JUNK, 1, 2, 3, 3, 2, 4};
    const Buffer *buffer =
        add_input(gpu, scene, "indexed vertices", vertices, sizeof vertices, VK_BUFFER_USAGE_TRANSFER_DST_BIT);
    *vertex_buffer = buffer->handle;

    Geometry geometries[] = {
        triangle_geometry(buffer->address, 6, INPUT("16-bit indices", short_indices), 2),
        triangle_geometry(buffer->address, 10, INPUT("32-bit indices", long_indices), 2),
        triangle_geometry(buffer->address, 13, 0, 1),
    };
    for (uint32_t i = 0; i < COUNT(geometries); i++) geometries[i].info.geometry.triangles.vertexStride = 16;
    geometries[0].info.geometry.triangles.indexType = VK_INDEX_TYPE_UINT16;
    geometries[0].range.primitiveOffset = 3 * sizeof short_indices[0];
    geometries[0].range.firstVertex = 2;
    geometries[1].range.primitiveOffset = sizeof long_indices[0];
    geometries[1].range.firstVertex = 5;
    geometries[2].range.primitiveOffset = 6 * sizeof vertices[0];
    geometries[2].range.firstVertex = 4;
    return structure_create(gpu, "indexed", FAST_BUILD, geometries, COUNT(geometries));
}

// Three triangles, one above another. The any-hit shader lets rays through the upper two.
static Structure create_layers(const Gpu *gpu, Scene *scene) {
    static const float vertices[] = {
        -1, -1, 2, 1, -1, 2, -1, 1, 2,
        -1, -1, 1, 1, -1, 1, -1, 1, 1,
        -1, -1, 0, 1, -1, 0, -1, 1, 0,
    };
    Geometry geometry = triangle_geometry(INPUT("layer vertices", vertices), 9, 0, 3);
    geometry.info.flags = VK_GEOMETRY_NO_DUPLICATE_ANY_HIT_INVOCATION_BIT_KHR;
    return structure_create(gpu, "layers", FAST_TRACE, &geometry, 1);
}

static Structure create_boxes(const Gpu *gpu, Scene *scene) {
    static const float boxes[][8] = {
        {JUNK, JUNK, JUNK, JUNK, JUNK, JUNK, JUNK, JUNK},
        {-1, -1, 0, 1, 1, 1, JUNK, JUNK},
        {3, -1, 0, 5, 1, 1, JUNK, JUNK},
    };
    Geometry geometry = box_geometry(INPUT("boxes", boxes), 2);
    geometry.info.geometry.aabbs.stride = sizeof boxes[0];
    geometry.range.primitiveOffset = sizeof boxes[0];
    return structure_create(gpu, "boxes", FAST_TRACE, &geometry, 1);
}

static void build_bottom_level(const Gpu *gpu, Scene *scene) {
    static const float before[] = {-1, -1, 0, 1, -1, 0, -1, 1, 0};
    static const float after[] = {-1, -1, 3, 1, -1, 3, -1, 1, 3};
    static const float quad_vertices[] = {-1, -1, 0, 1, -1, 0, -1, 1, 0, -1, 1, 0, 1, -1, 0, 1, 1, 0};
    Buffer *moving_vertices = add_input(gpu, scene, "moving vertices", before, sizeof before, 0);
    Geometry moving = triangle_geometry(moving_vertices->address, 3, 0, 1);
    Geometry quad = triangle_geometry(INPUT("quad vertices", quad_vertices), 6, 0, 2);
    VkBuffer indexed_vertices;
    scene->blas[FORMATS] = create_formats(gpu, scene);
    scene->blas[INDEXED] = create_indexed(gpu, scene, &indexed_vertices);
    scene->blas[LAYERS] = create_layers(gpu, scene);
    scene->blas[BOXES] = create_boxes(gpu, scene);
    scene->blas[MOVING] = structure_create(gpu, "moving", ALLOW_UPDATE, &moving, 1);
    scene->blas[QUAD] = structure_create(gpu, "quad before compaction", FAST_TRACE | ALLOW_COMPACTION, &quad, 1);

    // One input is overwritten by the GPU and one by the host, so a capture that reads either late is wrong.
    VkCommandBuffer commands = commands_begin(gpu);
    label_begin(gpu, commands, "bottom level");
    structures_build(gpu, commands, scene->blas, BLAS_COUNT, MODE_BUILD);
    label_end(gpu, commands);
    vkCmdFillBuffer(commands, indexed_vertices, 0, VK_WHOLE_SIZE, 0);
    commands_run(gpu, commands);

    memcpy(moving_vertices->mapped, after, sizeof after);
    commands = commands_begin(gpu);
    structures_build(gpu, commands, &scene->blas[MOVING], 1, MODE_UPDATE);
    commands_run(gpu, commands);

    structure_compact(gpu, &scene->blas[QUAD], "quad");
}

static VkAccelerationStructureInstanceKHR place(const Structure *blas, int row, float z, uint32_t record) {
    return (VkAccelerationStructureInstanceKHR){
        .transform = {{{1, 0, 0, 0}, {0, 1, 0, 4.0f * row}, {0, 0, 1, z}}},
        .mask = 0xff,
        .instanceShaderBindingTableRecordOffset = record,
        .accelerationStructureReference = blas ? blas->address : 0,
    };
}

static void build_top_level(const Gpu *gpu, Scene *scene) {
    const Structure *blas = scene->blas;
    VkAccelerationStructureInstanceKHR instances[] = {
        place(&blas[FORMATS], ROW_FORMATS, 0, HIT_PLAIN),
        place(&blas[INDEXED], ROW_INDEXED, 0, HIT_PLAIN),
        place(&blas[LAYERS], ROW_LAYERS, 0, HIT_LAYERS),
        place(&blas[BOXES], ROW_BOXES, 0, HIT_BOXES),
        place(&blas[MOVING], ROW_MOVING, 0, HIT_PLAIN),
        place(&blas[QUAD], ROW_MASKED, 2, HIT_PLAIN),
        place(&blas[QUAD], ROW_MASKED, -2, HIT_OTHER),
        place(&blas[QUAD], ROW_NO_CLOSEST, 0, HIT_NO_CLOSEST),
        place(&blas[QUAD], ROW_NULL, 0, HIT_NULL),
        // Last, because lavapipe (Mesa 26.2) crashes on a ray into the last instance if an earlier one is inactive.
        place(NULL, ROW_EMPTY, 0, HIT_PLAIN),
    };
    for (uint32_t i = 0; i < COUNT(instances); i++) instances[i].instanceCustomIndex = 10 + i;
    instances[5].mask = 0x01;
    instances[6].mask = 0x02;
    instances[6].transform.matrix[0][0] = 2;
    instances[6].flags = VK_GEOMETRY_INSTANCE_TRIANGLE_FLIP_FACING_BIT_KHR;
    VkAccelerationStructureInstanceKHR side_instance = place(&blas[QUAD], ROW_EMPTY, 5, HIT_PLAIN);
    side_instance.instanceCustomIndex = 0xabcdef;

    Geometry main_geometry = instance_geometry(INPUT("main instances", instances), COUNT(instances));
    Geometry side_geometry = instance_geometry(INPUT("side instance", side_instance), 1);
    scene->tlas[MAIN_TLAS] = structure_create(gpu, "main", FAST_TRACE, &main_geometry, 1);
    scene->tlas[SIDE_TLAS] = structure_create(gpu, "side", FAST_BUILD, &side_geometry, 1);
    VkCommandBuffer commands = commands_begin(gpu);
    label_begin(gpu, commands, "top level");
    structures_build(gpu, commands, scene->tlas, TLAS_COUNT, MODE_BUILD);
    label_end(gpu, commands);
    commands_run(gpu, commands);
}

void scene_build(const Gpu *gpu, Scene *scene) {
    build_bottom_level(gpu, scene);
    build_top_level(gpu, scene);
}

void scene_destroy(const Gpu *gpu, Scene *scene) {
    for (uint32_t i = 0; i < TLAS_COUNT; i++) structure_destroy(gpu, &scene->tlas[i]);
    for (uint32_t i = 0; i < BLAS_COUNT; i++) structure_destroy(gpu, &scene->blas[i]);
    for (uint32_t i = 0; i < scene->input_count; i++) buffer_destroy(gpu, &scene->inputs[i]);
}
