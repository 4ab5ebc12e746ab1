#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require

// Copies the items that indices or pointers name into a plain array. gather.c says how it finds its job.

layout(local_size_x = 128) in;

layout(constant_id = 0) const uint highBits = 0;

struct Job {
  uvec2 source, indices, target;
  uint count, indexBytes, indexLimit, sourceStride, itemBytes, padding;
};

layout(buffer_reference, std430, buffer_reference_align = 8) readonly buffer Jobs { Job at[]; };
layout(buffer_reference, std430, buffer_reference_align = 4) buffer Words { uint at[]; };

uvec2 advance(uvec2 address, uint count, uint stride) {
  uint high, low, carry;
  umulExtended(count, stride, high, low);
  low = uaddCarry(address.x, low, carry);
  return uvec2(low, address.y + high + carry);
}

// A word of an item that may start at any byte. It reads no word that lies wholly outside the item.
uint wordOf(uvec2 item, uint itemBytes, uint word) {
  uint skew = item.x & 3;
  Words words = Words(uvec2(item.x - skew, item.y));
  uint value = words.at[word] >> skew * 8;
  if (skew != 0 && word * 4 + 4 < skew + itemBytes) value |= words.at[word + 1] << (32 - skew * 8);
  return value;
}

void main() {
  uvec3 group = gl_WorkGroupID;
  Job job = Jobs(uvec2(group.y << 8 | group.z << 23, group.z >> 9 | highBits << 6)).at[group.x];
  uint itemWords = (job.itemBytes + 3) / 4;
  for (uint n = gl_LocalInvocationID.x; n < job.count; n += gl_WorkGroupSize.x) {
    uvec2 place = advance(job.indices, n, job.indexBytes), item;
    uint index = wordOf(place, job.indexBytes, 0);
    if (job.indexBytes == 8) {
      item = uvec2(index, wordOf(place, 8, 1));
    } else {
      if (job.indexBytes == 2) index &= 0xffff;
      if (index >= job.indexLimit) continue;
      item = advance(job.source, index, job.sourceStride);
    }
    for (uint word = 0; word < itemWords; word++)
      Words(job.target).at[n * itemWords + word] = wordOf(item, job.itemBytes, word);
  }
}
