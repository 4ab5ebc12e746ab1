#version 460

layout(location = 0) out float distance;

void main() {
  distance = 9.0;
}
