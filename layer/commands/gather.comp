#version 460
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require

// Makes the copies that gather.h describes. gather.c says how it finds its job.

layout(local_size_x = 128) in;

layout(constant_id = 0) const uint highBits = 0;

const uint ITEMS = 0, MOTION_INSTANCES = 1, RANGE = 2, TABLE = 3;

struct Job {
  uvec2 source, indices, target, condition;
  uint count, indexBytes, indexLimit, sourceStride, itemBytes, kind;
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

void copyRange(uvec2 source, uint bytes, uvec2 target) {
  const uint LANES = gl_WorkGroupSize.x;
  uint word = gl_LocalInvocationID.x;
  // A load after a store must wait for it, so several loads go first.
  for (; (source.x & 3) == 0 && (word + 7 * LANES) * 4 < bytes; word += 8 * LANES) {
    uint values[8];
    for (uint i = 0; i < 8; i++) values[i] = Words(source).at[word + i * LANES];
    for (uint i = 0; i < 8; i++) Words(target).at[word + i * LANES] = values[i];
  }
  for (; word * 4 < bytes; word += LANES) Words(target).at[word] = wordOf(source, bytes, word);
}

void copyTable(Job job) {
  const uint WIDTH = 22;
  Words rays = Words(job.source), command = Words(job.indices);
  bool launches = command.at[WIDTH] != 0 && command.at[WIDTH + 1] != 0 && command.at[WIDTH + 2] != 0;
  uint at = job.indexLimit;
  uvec2 table = uvec2(command.at[at], command.at[at + 1]);
  if ((rays.at[0] | rays.at[1]) == 0 || !launches || table == uvec2(0)) return;
  copyRange(table, command.at[at + 3] != 0 ? job.itemBytes : min(command.at[at + 2], job.itemBytes), job.target);
}

void copyItems(Job job) {
  uint itemWords = (job.itemBytes + 3) / 4;
  for (uint n = gl_LocalInvocationID.x; n < job.count; n += gl_WorkGroupSize.x) {
    uvec2 place = advance(job.indices, n, job.indexBytes), item;
    uint index = wordOf(place, job.indexBytes, 0), first = n * itemWords, bytes = job.itemBytes;
    if (job.indexBytes == 8) {
      item = uvec2(index, wordOf(place, 8, 1));
    } else {
      if (job.indexBytes == 2) index &= 0xffff;
      if (index >= job.indexLimit) continue;
      item = advance(job.source, index, job.sourceStride);
    }
    if (job.kind == MOTION_INSTANCES) {
      // The target is a VkAccelerationStructureMotionInstanceNV: a type, flags, and one of three layouts.
      uint type = item.x & 15;
      Words(job.target).at[first] = type;
      item.x -= type;
      first += 2;
      bytes = type == 1 ? 112 : type == 2 ? 144 : 64;
    }
    for (uint word = 0; word * 4 < bytes; word++) Words(job.target).at[first + word] = wordOf(item, bytes, word);
  }
}

void main() {
  uvec3 group = gl_WorkGroupID;
  uvec2 jobs = uvec2(group.y << 8 | group.z << 23, group.z >> 9 | highBits << 6);
  Job job = Jobs(jobs).at[group.x];
  // Lavapipe makes a load that all lanes share even in a branch that none takes, so each needs a sound address.
  bool isConditional = job.condition != uvec2(0);
  if (Words(isConditional ? job.condition : jobs).at[0] == 0 && isConditional) return;
  if (job.kind == RANGE) copyRange(job.source, job.itemBytes, job.target);
  else if (job.kind == TABLE) copyTable(job);
  else copyItems(job);
}
