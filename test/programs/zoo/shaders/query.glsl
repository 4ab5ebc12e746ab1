#extension GL_EXT_ray_query : require
#include "zoo.glsl"

float query(uvec3 launch, uint which) {
  rayQueryEXT state;
  if (which < 2) rayQueryInitializeEXT(state, first[which], gl_RayFlagsOpaqueEXT, 0xff, RAY(launch));
  else if (which < 4) rayQueryInitializeEXT(state, second[which - 2], gl_RayFlagsOpaqueEXT, 0xff, RAY(launch));
  else rayQueryInitializeEXT(state, accelerationStructureEXT(address), gl_RayFlagsOpaqueEXT, 0xff, RAY(launch));
  rayQueryProceedEXT(state);
  bool hit = rayQueryGetIntersectionTypeEXT(state, true) != gl_RayQueryCommittedIntersectionNoneEXT;
  return hit ? rayQueryGetIntersectionTEXT(state, true) : -1.0;
}
