// Writes PNG without compression, so that the programs link to nothing but Vulkan and libc.
#include "common.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STORED_BLOCK_HEADER_BYTES = 5, ADLER_MODULUS = 65521 };

static uint8_t *put_big_endian(uint8_t *out, uint32_t value) {
  for (int shift = 24; shift >= 0; shift -= 8) *out++ = (uint8_t)(value >> shift);
  return out;
}

static uint32_t update_crc(uint32_t crc, const uint8_t *bytes, size_t size) {
  for (size_t i = 0; i < size; i++) {
    crc ^= bytes[i];
    for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1) * 0xedb88320u;
  }
  return crc;
}

static void write_chunk(FILE *file, const char *type, const uint8_t *data, size_t size) {
  uint8_t length[4], crc[4];
  put_big_endian(length, (uint32_t)size);
  put_big_endian(crc, ~update_crc(update_crc(~0u, (const uint8_t *)type, 4), data, size));
  fwrite(length, 1, 4, file);
  fwrite(type, 1, 4, file);
  fwrite(data, 1, size, file);
  fwrite(crc, 1, 4, file);
}

// A zlib stream with one stored block for each row: a filter byte of 0, then red, green and blue.
static void write_pixels(FILE *file, const uint8_t *bgra, uint32_t width, uint32_t height) {
  uint32_t row_bytes = 1 + 3 * width, sum = 1, sum_of_sums = 0;
  size_t size = 2 + (size_t)height * (STORED_BLOCK_HEADER_BYTES + row_bytes) + 4;
  uint8_t *stream = allocate_zeroed(size, 1), *out = stream;
  *out++ = 0x78;
  *out++ = 0x01;
  for (uint32_t y = 0; y < height; y++) {
    const uint8_t header[] = {y == height - 1, row_bytes, row_bytes >> 8, ~row_bytes, ~row_bytes >> 8};
    memcpy(out, header, sizeof header);
    uint8_t *row = out + sizeof header;
    out = row + 1;
    for (uint32_t x = 0; x < width; x++, bgra += 4)
      for (int channel = 2; channel >= 0; channel--) *out++ = bgra[channel];
    for (; row < out; row++) {
      sum = (sum + *row) % ADLER_MODULUS;
      sum_of_sums = (sum_of_sums + sum) % ADLER_MODULUS;
    }
  }
  put_big_endian(out, sum_of_sums << 16 | sum);
  write_chunk(file, "IDAT", stream, size);
  free(stream);
}

void write_png(const char *path, const uint8_t *bgra, uint32_t width, uint32_t height) {
  if (1 + 3 * width > UINT16_MAX) fail("Cannot write %s: the picture is too wide.", path);
  FILE *file = fopen(path, "wb");
  if (!file) fail("Cannot write %s: %s.", path, strerror(errno));
  uint8_t header[13] = {[8] = 8 /* bits a channel */, [9] = 2 /* RGB */};
  put_big_endian(put_big_endian(header, width), height);
  fputs("\x89PNG\r\n\x1a\n", file);
  write_chunk(file, "IHDR", header, sizeof header);
  write_pixels(file, bgra, width, height);
  write_chunk(file, "IEND", header, 0);
  if (ferror(file) || fclose(file) != 0) fail("Cannot write %s: %s.", path, strerror(errno));
}
