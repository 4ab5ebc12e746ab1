#version 460

layout(local_size_x = 1) in;
layout(binding = 1) buffer Output { uint values[]; };

void main() {
  values[0] = 0x5a5a5a5au;
}
