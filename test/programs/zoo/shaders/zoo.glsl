// Each launch sends one ray along z, and reports its distance to the wall or -1.
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require

layout(buffer_reference, std430) buffer Distances { float at[]; };
layout(push_constant) uniform Arguments { Distances results; uvec2 address; uint slot; };

// The four slots, two to a binding. Any later slot means the TLAS at `address`.
layout(set = 0, binding = 0) uniform accelerationStructureEXT first[2];
layout(set = 0, binding = 1) uniform accelerationStructureEXT second[2];

#define RAY(launch) vec3(vec2(launch.xy) + 0.5, -float(launch.z)), 0.0, vec3(0, 0, 1), 100.0

void report(uvec3 launch, float distance) {
  results.at[launch.x + 8 * (launch.y + 8 * launch.z)] = distance;
}
