#include "zoo.h"

#include <stdio.h>

static const Case *const GROUPS[] = {barrier_cases,   binding_cases,     command_cases,    fault_cases,
                                     frame_cases,     pass_cases,        pipeline_cases,   queue_cases,
                                     structure_cases, translation_cases, unrecorded_cases, extension_cases,
                                     generated_cases, lifetime_cases,    table_cases,      argument_cases,
                                     device_cases,    predicate_cases};

int main(int argc, char **argv) {
  bool lists = argc == 2 && strcmp(argv[1], "--list") == 0;
  bool by_pipeline = argc == 3 && strcmp(argv[2], "--pipeline") == 0;
  for (uint32_t group = 0; (argc == 2 || by_pipeline) && group < COUNT(GROUPS); group++) {
    for (const Case *test = GROUPS[group]; test->name; test++) {
      if (lists) puts(test->name);
      if (strcmp(test->name, argv[1]) != 0) continue;
      Zoo *zoo = zoo_create(test, test->tracer ? test->tracer : by_pipeline ? BY_PIPELINE : BY_QUERY);
      test->run(zoo);
      zoo_destroy(zoo);
      return 0;
    }
  }
  if (!lists) fail("Usage: zoo --list | CASE [--pipeline]");
}
