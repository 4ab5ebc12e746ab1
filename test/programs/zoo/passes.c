// Ray queries in render passes. The fragment shader's colour is its distance.
#include "zoo.h"

static const VkFormat FORMAT = VK_FORMAT_R32_SFLOAT;
static const VkRect2D AREA = {.extent = {WIDTH, HEIGHT}};
static const VkRect2D ROWS[] = {{{0, 0}, {WIDTH, 1}}, {{0, 1}, {WIDTH, 1}}};

typedef struct {
  Zoo *zoo;
  VkImage image;
  VkImageView view;
  // Null for dynamic rendering.
  VkRenderPass pass;
  VkFramebuffer framebuffer;
} Target;

static VkPhysicalDeviceMultiviewFeatures view_features = {STYPE(PHYSICAL_DEVICE_MULTIVIEW_FEATURES),
                                                          .multiview = VK_TRUE};

static uint32_t layer_count(const Zoo *zoo) {
  return zoo->test->features == &view_features ? 2 : 1;
}

static uint32_t view_mask(const Zoo *zoo) {
  return layer_count(zoo) > 1 ? 3 : 0;
}

static void create_image(Target *target) {
  Zoo *zoo = target->zoo;
  VkDevice device = zoo->gpu.device;
  VkImageCreateInfo image = {STYPE(IMAGE_CREATE_INFO),
                             .imageType = VK_IMAGE_TYPE_2D,
                             .format = FORMAT,
                             .extent = {WIDTH, HEIGHT, 1},
                             .mipLevels = 1,
                             .arrayLayers = layer_count(zoo),
                             .samples = VK_SAMPLE_COUNT_1_BIT,
                             .usage = VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | VK_IMAGE_USAGE_TRANSFER_SRC_BIT};
  CHECK(vkCreateImage(device, &image, NULL, &target->image));
  VkMemoryRequirements needs;
  vkGetImageMemoryRequirements(device, target->image, &needs);
  VkMemoryAllocateInfo allocation = {STYPE(MEMORY_ALLOCATE_INFO), .allocationSize = needs.size,
                                     .memoryTypeIndex = (uint32_t)__builtin_ctz(needs.memoryTypeBits)};
  VkDeviceMemory memory;
  CHECK(vkAllocateMemory(device, &allocation, NULL, &memory));
  CHECK(
      vkBindImageMemory(device, OWN(zoo, vkDestroyImage, target->image), OWN(zoo, vkFreeMemory, memory), 0));
  VkImageViewCreateInfo view = {STYPE(IMAGE_VIEW_CREATE_INFO), .image = target->image,
                                .viewType = VK_IMAGE_VIEW_TYPE_2D_ARRAY, .format = FORMAT,
                                .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 1, 0, layer_count(zoo)}};
  CHECK(vkCreateImageView(device, &view, NULL, &target->view));
  OWN(zoo, vkDestroyImageView, target->view);

  VkImageMemoryBarrier barrier = {STYPE(IMAGE_MEMORY_BARRIER), .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                                  .image = target->image, .subresourceRange = view.subresourceRange};
  const VkPipelineStageFlags all = VK_PIPELINE_STAGE_ALL_COMMANDS_BIT;
  VkCommandBuffer commands = commands_begin(&zoo->gpu);
  vkCmdPipelineBarrier(commands, all, all, 0, 0, NULL, 0, NULL, 1, &barrier);
  commands_run(&zoo->gpu, commands);
}

static void create_pass(Target *target) {
  Zoo *zoo = target->zoo;
  VkAttachmentDescription attachment = {.format = FORMAT,
                                        .samples = VK_SAMPLE_COUNT_1_BIT,
                                        .loadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE,
                                        .initialLayout = VK_IMAGE_LAYOUT_GENERAL,
                                        .finalLayout = VK_IMAGE_LAYOUT_GENERAL};
  VkSubpassDescription subpass = {.colorAttachmentCount = 1,
                                  .pColorAttachments = &(VkAttachmentReference){0, VK_IMAGE_LAYOUT_GENERAL}};
  VkRenderPassMultiviewCreateInfo views = {STYPE(RENDER_PASS_MULTIVIEW_CREATE_INFO), .subpassCount = 1,
                                           .pViewMasks = &(uint32_t){view_mask(zoo)}};
  VkRenderPassCreateInfo pass = {STYPE(RENDER_PASS_CREATE_INFO), .pNext = &views,   .attachmentCount = 1,
                                 .pAttachments = &attachment,    .subpassCount = 1, .pSubpasses = &subpass};
  CHECK(vkCreateRenderPass(zoo->gpu.device, &pass, NULL, &target->pass));
  VkFramebufferCreateInfo framebuffer = {STYPE(FRAMEBUFFER_CREATE_INFO),
                                         .renderPass = OWN(zoo, vkDestroyRenderPass, target->pass),
                                         .attachmentCount = 1,
                                         .pAttachments = &target->view,
                                         .width = WIDTH,
                                         .height = HEIGHT,
                                         .layers = 1};
  CHECK(vkCreateFramebuffer(zoo->gpu.device, &framebuffer, NULL, &target->framebuffer));
  OWN(zoo, vkDestroyFramebuffer, target->framebuffer);
}

static VkPhysicalDeviceGraphicsPipelineLibraryFeaturesEXT library_features = {
    STYPE(PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT), .graphicsPipelineLibrary = VK_TRUE};

static VkPipeline create(Zoo *zoo, const VkGraphicsPipelineCreateInfo *info) {
  VkPipeline pipeline;
  CHECK(vkCreateGraphicsPipelines(zoo->gpu.device, VK_NULL_HANDLE, 1, info, NULL, &pipeline));
  return pipeline;
}

// One library for each of the two stages.
static VkPipeline link_libraries(Zoo *zoo, const VkGraphicsPipelineCreateInfo *whole) {
  const VkGraphicsPipelineLibraryFlagsEXT halves[] = {
      VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT |
          VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT,
      VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT |
          VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_OUTPUT_INTERFACE_BIT_EXT};
  VkPipeline libraries[COUNT(halves)];
  for (uint32_t i = 0; i < COUNT(halves); i++) {
    VkGraphicsPipelineLibraryCreateInfoEXT half = {STYPE(GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT),
                                                   .pNext = whole->pNext, .flags = halves[i]};
    VkGraphicsPipelineCreateInfo info = *whole;
    info.pNext = &half;
    info.flags = VK_PIPELINE_CREATE_LIBRARY_BIT_KHR;
    info.stageCount = 1;
    info.pStages += i;
    libraries[i] = OWN(zoo, vkDestroyPipeline, create(zoo, &info));
  }
  VkPipelineLibraryCreateInfoKHR list = {STYPE(PIPELINE_LIBRARY_CREATE_INFO_KHR),
                                         .libraryCount = COUNT(libraries), .pLibraries = libraries};
  return create(zoo, &(VkGraphicsPipelineCreateInfo){STYPE(GRAPHICS_PIPELINE_CREATE_INFO), .pNext = &list,
                                                     .layout = zoo->layout});
}

static void create_pipeline(const Target *target, const Shader *vertex, const Shader *fragment) {
  Zoo *zoo = target->zoo;
  VkPipelineShaderStageCreateInfo stages[] = {shader_stage(&zoo->gpu, vertex),
                                              shader_stage(&zoo->gpu, fragment)};
  for (uint32_t i = 0; i < COUNT(stages); i++) OWN(zoo, vkDestroyShaderModule, stages[i].module);
  VkPipelineRenderingCreateInfo rendering = {STYPE(PIPELINE_RENDERING_CREATE_INFO),
                                             .viewMask = view_mask(zoo), .colorAttachmentCount = 1,
                                             .pColorAttachmentFormats = &FORMAT};
  VkPipelineVertexInputStateCreateInfo input = {STYPE(PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO)};
  VkPipelineInputAssemblyStateCreateInfo assembly = {STYPE(PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO),
                                                     .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
  VkPipelineViewportStateCreateInfo viewport = {
      STYPE(PIPELINE_VIEWPORT_STATE_CREATE_INFO), .viewportCount = 1,
      .pViewports = &(VkViewport){0, 0, WIDTH, HEIGHT, 0, 1}, .scissorCount = 1};
  VkPipelineRasterizationStateCreateInfo raster = {STYPE(PIPELINE_RASTERIZATION_STATE_CREATE_INFO),
                                                   .lineWidth = 1};
  VkPipelineMultisampleStateCreateInfo samples = {STYPE(PIPELINE_MULTISAMPLE_STATE_CREATE_INFO),
                                                  .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT};
  VkPipelineColorBlendStateCreateInfo blend = {
      STYPE(PIPELINE_COLOR_BLEND_STATE_CREATE_INFO), .attachmentCount = 1,
      .pAttachments = &(VkPipelineColorBlendAttachmentState){.colorWriteMask = VK_COLOR_COMPONENT_R_BIT}};
  VkPipelineDynamicStateCreateInfo dynamic = {STYPE(PIPELINE_DYNAMIC_STATE_CREATE_INFO),
                                              .dynamicStateCount = 1,
                                              .pDynamicStates = &(VkDynamicState){VK_DYNAMIC_STATE_SCISSOR}};
  VkGraphicsPipelineCreateInfo info = {STYPE(GRAPHICS_PIPELINE_CREATE_INFO),
                                       .pNext = target->pass ? NULL : &rendering,
                                       .flags = zoo_pipeline_flags(zoo),
                                       .stageCount = COUNT(stages),
                                       .pStages = stages,
                                       .pVertexInputState = &input,
                                       .pInputAssemblyState = &assembly,
                                       .pViewportState = &viewport,
                                       .pRasterizationState = &raster,
                                       .pMultisampleState = &samples,
                                       .pColorBlendState = &blend,
                                       .pDynamicState = &dynamic,
                                       .layout = zoo->layout,
                                       .renderPass = target->pass};
  zoo_use_pipeline(zoo, zoo->test->features == &library_features ? link_libraries(zoo, &info)
                                                                 : create(zoo, &info));
}

static Target create_target(Zoo *zoo, bool has_pass) {
  Target target = {.zoo = zoo};
  zoo->point = VK_PIPELINE_BIND_POINT_GRAPHICS;
  create_image(&target);
  if (has_pass) create_pass(&target);
  create_pipeline(&target, &cover_vert, view_mask(zoo) && has_pass ? &views_frag : &query_frag);
  return target;
}

static void begin_pass(const Target *target, VkCommandBuffer commands, VkSubpassContents contents) {
  VkRenderPassBeginInfo info = {STYPE(RENDER_PASS_BEGIN_INFO), .renderPass = target->pass,
                                .framebuffer = target->framebuffer, .renderArea = AREA};
  vkCmdBeginRenderPass(commands, &info, contents);
}

static void begin_rendering(const Target *target, VkCommandBuffer commands, VkRenderingFlags flags) {
  VkRenderingAttachmentInfo colour = {STYPE(RENDERING_ATTACHMENT_INFO), .imageView = target->view,
                                      .imageLayout = VK_IMAGE_LAYOUT_GENERAL,
                                      .loadOp = VK_ATTACHMENT_LOAD_OP_DONT_CARE};
  VkRenderingInfo info = {STYPE(RENDERING_INFO),
                          .flags = flags,
                          .renderArea = AREA,
                          .layerCount = 1,
                          .viewMask = view_mask(target->zoo),
                          .colorAttachmentCount = 1,
                          .pColorAttachments = &colour};
  vkCmdBeginRendering(commands, &info);
}

static void draw(Zoo *zoo, VkCommandBuffer commands, uint32_t slot, VkRect2D area) {
  zoo_aim(zoo, commands, slot, 0);
  vkCmdSetScissor(commands, 0, 1, &area);
  vkCmdDraw(commands, 3, 1, 0, 0);
}

static void read_picture(const Target *target, VkCommandBuffer commands) {
  VkBufferImageCopy region = {
      zoo_aim(target->zoo, commands, 0, 0), .imageExtent = {WIDTH, HEIGHT, 1},
      .imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, layer_count(target->zoo)}};
  full_barrier(commands);
  vkCmdCopyImageToBuffer(commands, target->image, VK_IMAGE_LAYOUT_GENERAL, target->zoo->results.handle, 1,
                         &region);
  full_barrier(commands);
}

static void bind_set_of(Zoo *zoo, VkCommandBuffer commands, uint32_t scene) {
  VkDescriptorSet set = zoo_allocate_set(zoo);
  for (uint32_t slot = 0; slot < SLOT_COUNT; slot++) zoo_write_slot(zoo, set, slot, &zoo->scenes[scene].tlas);
  vkCmdBindDescriptorSets(commands, zoo->point, zoo->layout, 0, 1, &set, 0, NULL);
}

static void render_pass(Zoo *zoo) {
  Target target = create_target(zoo, true);
  VkCommandBuffer commands = zoo_begin(zoo);
  begin_pass(&target, commands, VK_SUBPASS_CONTENTS_INLINE);
  // A pass with views forgets what was bound before it.
  if (view_mask(zoo)) zoo_bind(zoo, commands);
  draw(zoo, commands, B, AREA);
  // For draws that never come.
  bind_set_of(zoo, commands, D);
  vkCmdEndRenderPass(commands);
  read_picture(&target, commands);
  commands_run(&zoo->gpu, commands);
}

static void render(const Target *target, VkCommandBuffer commands, uint32_t slot) {
  zoo_bind(target->zoo, commands);
  begin_rendering(target, commands, 0);
  draw(target->zoo, commands, slot, AREA);
  vkCmdEndRendering(commands);
  read_picture(target, commands);
}

static void dynamic_rendering(Zoo *zoo) {
  Target target = create_target(zoo, false);
  VkCommandBuffer commands = commands_begin(&zoo->gpu);
  render(&target, commands, B);
  render(&target, commands, C);
  commands_run(&zoo->gpu, commands);
}

static void one_rendering(Zoo *zoo) {
  Target target = create_target(zoo, false);
  VkCommandBuffer commands = commands_begin(&zoo->gpu);
  render(&target, commands, B);
  commands_run(&zoo->gpu, commands);
}

// The second pipeline's only query is in its vertex shader.
static void vertex_query(Zoo *zoo) {
  Target target = create_target(zoo, false);
  VkCommandBuffer commands = commands_begin(&zoo->gpu);
  render(&target, commands, B);
  create_pipeline(&target, &query_vert, &flat_frag);
  render(&target, commands, C);
  commands_run(&zoo->gpu, commands);
}

static void secondary_pass(Zoo *zoo) {
  Target target = create_target(zoo, true);
  VkCommandBufferInheritanceInfo inherited = {STYPE(COMMAND_BUFFER_INHERITANCE_INFO),
                                              .renderPass = target.pass};
  VkCommandBuffer rows[COUNT(ROWS)];
  for (uint32_t i = 0; i < COUNT(rows); i++) {
    rows[i] =
        zoo_begin_with(zoo, zoo->gpu.pool, VK_COMMAND_BUFFER_USAGE_RENDER_PASS_CONTINUE_BIT, &inherited);
    if (!zoo->set) bind_descriptor_buffer(zoo, rows[i]);
    draw(zoo, rows[i], C, ROWS[i]);
    CHECK(vkEndCommandBuffer(rows[i]));
  }
  VkCommandBuffer commands = commands_begin(&zoo->gpu);
  begin_pass(&target, commands, VK_SUBPASS_CONTENTS_SECONDARY_COMMAND_BUFFERS);
  vkCmdExecuteCommands(commands, COUNT(rows), rows);
  vkCmdEndRenderPass(commands);
  read_picture(&target, commands);
  commands_run(&zoo->gpu, commands);
}

// Each command buffer draws one row of the same pass. The one between them, of a thread that had no work, is
// empty.
static void suspended(Zoo *zoo, const VkCommandBufferInheritanceInfo *secondary) {
  Target target = create_target(zoo, false);
  VkCommandBuffer parts[COUNT(ROWS)];
  for (uint32_t i = 0; i < COUNT(parts); i++) {
    parts[i] = zoo_begin_with(zoo, zoo->gpu.pool, 0, secondary);
    if (i == 0) zoo_build(zoo, parts[i], &zoo->scenes[D].tlas);
    label_begin(&zoo->gpu, parts[i], "part");
    begin_rendering(&target, parts[i], i == 0 ? VK_RENDERING_SUSPENDING_BIT : VK_RENDERING_RESUMING_BIT);
    draw(zoo, parts[i], D, ROWS[i]);
    vkCmdEndRendering(parts[i]);
    label_end(&zoo->gpu, parts[i]);
    if (i > 0) read_picture(&target, parts[i]);
    CHECK(vkEndCommandBuffer(parts[i]));
  }
  const VkCommandBuffer all[] = {parts[0], zoo_begin_with(zoo, zoo->gpu.pool, 0, secondary), parts[1]};
  CHECK(vkEndCommandBuffer(all[1]));
  scene_move(&zoo->scenes[D], 5);
  if (secondary) {
    VkCommandBuffer commands = commands_begin(&zoo->gpu);
    zoo_build(zoo, commands, &zoo->scenes[A].tlas);
    vkCmdExecuteCommands(commands, 2, all);
    label_begin(&zoo->gpu, commands, "between");
    label_end(&zoo->gpu, commands);
    vkCmdExecuteCommands(commands, 1, all + 2);
    commands_run(&zoo->gpu, commands);
  } else {
    zoo_submit(zoo->gpu.queues[0], COUNT(all), all);
  }
}

static void suspended_primaries(Zoo *zoo) {
  suspended(zoo, NULL);
}

static void suspended_secondaries(Zoo *zoo) {
  suspended(zoo, &(VkCommandBufferInheritanceInfo){STYPE(COMMAND_BUFFER_INHERITANCE_INFO)});
}

// Two draws of one pass find different structures in the same descriptor.
static void rebound_in_pass(Zoo *zoo) {
  Target target = create_target(zoo, false);
  VkCommandBuffer commands = zoo_begin(zoo);
  begin_rendering(&target, commands, 0);
  draw(zoo, commands, B, ROWS[0]);
  bind_set_of(zoo, commands, D);
  draw(zoo, commands, B, ROWS[1]);
  vkCmdEndRendering(commands);
  read_picture(&target, commands);
  commands_run(&zoo->gpu, commands);
}

static void two_pipelines_in_pass(Zoo *zoo) {
  Target target = create_target(zoo, false);
  VkCommandBuffer commands = zoo_begin(zoo);
  begin_rendering(&target, commands, 0);
  draw(zoo, commands, B, ROWS[0]);
  create_pipeline(&target, &cover_vert, &query_frag_OTHER);
  zoo_bind(zoo, commands);
  draw(zoo, commands, B, ROWS[1]);
  vkCmdEndRendering(commands);
  read_picture(&target, commands);
  commands_run(&zoo->gpu, commands);
}

// A menu, whose resumed passes trace nothing, and then a frame that does.
static void menu_first(Zoo *zoo) {
  enum { MENU_FRAMES = 20 };
  Target target = create_target(zoo, false);
  Swapchain swapchain = swapchain_create(&zoo->gpu, AREA.extent);
  for (uint32_t frame = 0; frame <= MENU_FRAMES; frame++) {
    VkCommandBuffer commands = commands_begin(&zoo->gpu);
    for (uint32_t part = 0; part < 2; part++) {
      begin_rendering(&target, commands, part ? VK_RENDERING_RESUMING_BIT : VK_RENDERING_SUSPENDING_BIT);
      vkCmdEndRendering(commands);
    }
    full_barrier(commands);
    if (frame == MENU_FRAMES) render(&target, commands, B);
    commands_run(&zoo->gpu, commands);
    swapchain_present(&zoo->gpu, &swapchain, &zoo->results);
  }
  swapchain_destroy(&zoo->gpu, &swapchain);
}

const Case pass_cases[] = {
    {"render-pass", render_pass, BY_QUERY, .own_pipeline = true},
    {"dynamic-rendering", dynamic_rendering, BY_QUERY, .own_pipeline = true},
    {"graphics-library", dynamic_rendering, BY_QUERY, .own_pipeline = true,
     .extensions = {VK_KHR_PIPELINE_LIBRARY_EXTENSION_NAME, VK_EXT_GRAPHICS_PIPELINE_LIBRARY_EXTENSION_NAME},
     .features = &library_features},
    {"secondary-pass", secondary_pass, BY_QUERY, .own_pipeline = true},
    {"descriptor-buffer-in-pass", secondary_pass, BY_QUERY, .own_pipeline = true, IN_DESCRIPTOR_BUFFER},
    {"suspended-pass", suspended_primaries, BY_QUERY, .own_pipeline = true},
    {"suspended-secondaries", suspended_secondaries, BY_QUERY, .own_pipeline = true},
    {"rebound-in-pass", rebound_in_pass, BY_QUERY, .own_pipeline = true},
    {"two-pipelines-in-pass", two_pipelines_in_pass, BY_QUERY, .own_pipeline = true},
    {"vertex-query", vertex_query, BY_QUERY, .own_pipeline = true},
    {"multiview-pass", render_pass, BY_QUERY, .own_pipeline = true, .features = &view_features},
    {"multiview-rendering", one_rendering, BY_QUERY, .own_pipeline = true, .features = &view_features},
    {"menu-first", menu_first, BY_QUERY, .own_pipeline = true, .presents = true},
    {0},
};
