#version 460
#extension GL_EXT_ray_tracing : require
// Variants: LARGE

layout(location = 0) rayPayloadInEXT float shade;

#define STIR x = fract(x * y + z); y = x * z - y; z = max(z, x) * y;
#define EIGHT(code) code code code code code code code code
#define SIX(code) code code code code code code

void main() {
  float x = gl_HitTEXT, y = float(gl_PrimitiveID), z = float(uint(gl_InstanceID) ^ 0x5a5a5a5au);
#ifdef LARGE
  SIX(EIGHT(EIGHT(STIR)))
#endif
  shade = x + y + z;
}
