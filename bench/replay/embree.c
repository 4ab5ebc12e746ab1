// Embree's side of the replay benchmark. Usage: embree SCENE wall|cpu
// It builds the scene and prints the seconds that took. Then, for each three lines that give a number of threads, a file
// of rays (origin and direction) and a file for their hits (distance and primitive), it traces them and prints the
// seconds again. `sceneBytes` in contenders.ts has the layout of SCENE.

#include <embree4/rtcore.h>
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { MAX_THREADS = 16, RAYS_PER_TURN = 4096 };

typedef struct {
  float t;
  unsigned primitive;
} Hit;

typedef struct {
  RTCScene scene;
  const float *rays;
  Hit *hits;
  size_t count;
  atomic_size_t next;
} Job;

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
  void *items = calloc(*count + 4, item_bytes);
  if (!items || fread(items, item_bytes, *count, file) != *count) fail(path);
  fclose(file);
  return items;
}

static RTCScene build_mesh(RTCDevice device, const unsigned **words) {
  size_t vertex_count = (*words)[0], triangle_count = (*words)[1];
  const unsigned *positions = *words + 2, *indices = positions + vertex_count * 3;
  *words = indices + triangle_count * 3;
  RTCScene scene = rtcNewScene(device);
  RTCGeometry mesh = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_TRIANGLE);
  rtcSetSharedGeometryBuffer(mesh, RTC_BUFFER_TYPE_VERTEX, 0, RTC_FORMAT_FLOAT3, positions, 0, 12, vertex_count);
  rtcSetSharedGeometryBuffer(mesh, RTC_BUFFER_TYPE_INDEX, 0, RTC_FORMAT_UINT3, indices, 0, 12, triangle_count);
  rtcCommitGeometry(mesh);
  rtcAttachGeometry(scene, mesh);
  rtcCommitScene(scene);
  return scene;
}

// Without instances, the only mesh is the scene.
static RTCScene build(RTCDevice device, const unsigned *words) {
  unsigned mesh_count = *words++, instance_count = *words++;
  if (instance_count == 0) return build_mesh(device, &words);
  RTCScene *meshes = malloc(mesh_count * sizeof(RTCScene));
  if (!meshes) fail("meshes");
  for (unsigned mesh = 0; mesh < mesh_count; mesh++) meshes[mesh] = build_mesh(device, &words);
  RTCScene scene = rtcNewScene(device);
  for (unsigned index = 0; index < instance_count; index++, words += 13) {
    RTCGeometry instance = rtcNewGeometry(device, RTC_GEOMETRY_TYPE_INSTANCE);
    rtcSetGeometryInstancedScene(instance, meshes[words[0]]);
    rtcSetGeometryTransform(instance, 0, RTC_FORMAT_FLOAT3X4_ROW_MAJOR, words + 1);
    rtcCommitGeometry(instance);
    rtcAttachGeometry(scene, instance);
  }
  rtcCommitScene(scene);
  free(meshes);
  return scene;
}

static void *trace_share(void *argument) {
  Job *job = argument;
  for (size_t first; (first = atomic_fetch_add(&job->next, RAYS_PER_TURN)) < job->count;) {
    for (size_t row = first; row < first + RAYS_PER_TURN && row < job->count; row++) {
      const float *ray = job->rays + row * 6;
      struct RTCRayHit query = {
          .ray = {.org_x = ray[0], .org_y = ray[1], .org_z = ray[2],
                  .dir_x = ray[3], .dir_y = ray[4], .dir_z = ray[5], .tfar = INFINITY, .mask = ~0u},
          .hit = {.geomID = RTC_INVALID_GEOMETRY_ID, .primID = RTC_INVALID_GEOMETRY_ID},
      };
      rtcIntersect1(job->scene, &query, NULL);
      job->hits[row] = (Hit){query.ray.tfar, query.hit.primID};
    }
  }
  return NULL;
}

static void trace(RTCScene scene, int thread_count, const char *rays_path, const char *hits_path) {
  Job job = {.scene = scene};
  float *rays = read_file(rays_path, 6 * sizeof(float), &job.count);
  job.rays = rays;
  job.hits = malloc(job.count * sizeof(Hit));
  if (!job.hits || thread_count > MAX_THREADS) fail(hits_path);
  memset(job.hits, 1, job.count * sizeof(Hit));
  pthread_t threads[MAX_THREADS];
  double start = seconds();
  for (int at = 1; at < thread_count; at++) {
    if (pthread_create(&threads[at], NULL, trace_share, &job)) fail("a thread");
  }
  trace_share(&job);
  for (int at = 1; at < thread_count; at++) pthread_join(threads[at], NULL);
  double elapsed = seconds() - start;
  FILE *file = fopen(hits_path, "wb");
  if (!file || fwrite(job.hits, sizeof(Hit), job.count, file) != job.count || fclose(file)) fail(hits_path);
  free(rays);
  free(job.hits);
  printf("%f\n", elapsed);
}

static int read_line(char *line, int size) {
  if (!fgets(line, size, stdin)) return 0;
  line[strcspn(line, "\n")] = 0;
  return 1;
}

int main(int argc, char **argv) {
  if (argc != 3) return 2;
  clock_id = strcmp(argv[2], "cpu") ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID;
  setvbuf(stdout, NULL, _IOLBF, 0);
  size_t word_count;
  const unsigned *words = read_file(argv[1], sizeof(unsigned), &word_count);
  RTCDevice device = rtcNewDevice("threads=1");
  if (!device) fail("Embree");
  double start = seconds();
  RTCScene scene = build(device, words);
  printf("%f\n", seconds() - start);
  char threads[16], rays_path[4096], hits_path[4096];
  while (read_line(threads, sizeof threads) && read_line(rays_path, sizeof rays_path) &&
         read_line(hits_path, sizeof hits_path)) {
    trace(scene, atoi(threads), rays_path, hits_path);
  }
  return 0;
}
