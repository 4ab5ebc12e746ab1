// Embree's side of the replay benchmark. Usage: embree POSITIONS INDICES wall|cpu
// It builds the mesh and prints the seconds that took. Then, for each pair of lines that name a file of rays (origin
// and direction) and a file for their hits (distance and primitive), it traces them and prints the seconds again.

#include <embree4/rtcore.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef struct {
  float t;
  unsigned primitive;
} Hit;

static clockid_t clock_id;

static void fail(const char *what) {
  perror(what);
  exit(1);
}

static double seconds(void) {
  struct timespec now;
  clock_gettime(clock_id, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void *read_file(const char *path, size_t item_bytes, size_t *count) {
  FILE *file = fopen(path, "rb");
  if (!file || fseek(file, 0, SEEK_END)) fail(path);
  *count = (size_t)ftell(file) / item_bytes;
  rewind(file);
  // Embree reads vertices 16 bytes at a time.
  void *items = calloc(*count + 2, item_bytes);
  if (!items || fread(items, item_bytes, *count, file) != *count) fail(path);
  fclose(file);
  return items;
}

static RTCScene build(const char *positions_path, const char *indices_path) {
  size_t vertex_count, triangle_count;
  void *positions = read_file(positions_path, 12, &vertex_count);
  void *indices = read_file(indices_path, 12, &triangle_count);
  RTCDevice device = rtcNewDevice("threads=1");
  if (!device) fail("Embree");
  double start = seconds();
  RTCScene scene = rtcNewScene(device);
  RTCGeometry mesh = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE);
  rtcSetSharedGeometryBuffer(mesh, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, positions, 0, 12, vertex_count);
  rtcSetSharedGeometryBuffer(mesh, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, indices, 0, 12, triangle_count);
  rtcCommitGeometry(mesh);
  rtcAttachGeometry(scene, mesh);
  rtcCommitScene(scene);
  printf("%f\n", seconds() - start);
  return scene;
}

static void trace(RTCScene scene, const char *rays_path, const char *hits_path) {
  size_t count;
  float *rays = read_file(rays_path, 6 * sizeof(float), &count);
  Hit *hits = malloc(count * sizeof(Hit));
  if (!hits) fail(hits_path);
  double start = seconds();
  for (size_t row = 0; row < count; row++) {
    const float *ray = rays + row * 6;
    struct RTCRayHit query = {
        .ray = {.org_x = ray[0], .org_y = ray[1], .org_z = ray[2],
                .dir_x = ray[3], .dir_y = ray[4], .dir_z = ray[5], .tfar = INFINITY, .mask = ~0u},
        .hit = {.geomID = RTC_INVALID_GEOMETRY_ID, .primID = RTC_INVALID_GEOMETRY_ID},
    };
    rtcIntersect1(scene, &query, NULL);
    hits[row] = (Hit){query.ray.tfar, query.hit.primID};
  }
  double elapsed = seconds() - start;
  FILE *file = fopen(hits_path, "wb");
  if (!file || fwrite(hits, sizeof(Hit), count, file) != count || fclose(file)) fail(hits_path);
  free(rays);
  free(hits);
  printf("%f\n", elapsed);
}

static int read_line(char *line, int size) {
  if (!fgets(line, size, stdin)) return 0;
  line[strcspn(line, "\n")] = 0;
  return 1;
}

int main(int argc, char **argv) {
  if (argc != 4) return 2;
  clock_id = strcmp(argv[3], "cpu") ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID;
  setvbuf(stdout, NULL, _IOLBF, 0);
  RTCScene scene = build(argv[1], argv[2]);
  char rays_path[4096], hits_path[4096];
  while (read_line(rays_path, sizeof rays_path) && read_line(hits_path, sizeof hits_path)) {
    trace(scene, rays_path, hits_path);
  }
  return 0;
}
