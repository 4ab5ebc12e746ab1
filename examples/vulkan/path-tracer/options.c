#include "options.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_USAGE = 2, LARGEST_SIDE = 4096 };

static const char *const MISTAKE_NAMES[MISTAKE_COUNT] = {
    [THIN_TRIANGLES] = "thin-triangles",         [DEGENERATE_TRIANGLES] = "degenerate-triangles",
    [INSTANCE_OVERLAP] = "instance-overlap",     [EMPTY_INSTANCE_BOX] = "empty-instance-box",
    [DUPLICATE_BLAS] = "duplicate-blas",         [NEEDLESS_ANY_HIT] = "needless-any-hit",
    [MISSING_COMPACTION] = "missing-compaction", [REFIT_DECAY] = "refit-decay",
    [REDUNDANT_BUILD] = "redundant-build",
};

static const char *const BUG_NAMES[BUG_COUNT] = {
    [NAN_NORMALS] = "nan-normals",
    [SHADOW_ACNE] = "shadow-acne",
    [LIGHT_LEAK] = "light-leak",
    [WRONG_MASK] = "wrong-mask",
    [WRONG_TABLE_OFFSET] = "wrong-table-offset",
};

static const char *const SLOW_NAMES[SLOW_PART_COUNT] = {
    [SLOW_CLOSEST_HIT] = "closest-hit", [SLOW_MATERIAL] = "material",
    [SLOW_RARE_HIT] = "rare-hit",       [SLOW_MISS] = "miss",
    [SLOW_ANY_HIT] = "any-hit",         [SLOW_INTERSECTION] = "intersection",
    [SLOW_RAYGEN] = "raygen",
};

static const Options DEFAULTS = {
    .width = 512,
    .height = 288,
    .samples = 4,
    .bounces = 3,
    .triangles = 60000,
    .frames = 1,
    .output = "path-tracer.png",
    .slow = NOTHING_SLOW,
    .slow_turns = 2000,
    .present = true,
};

static _Noreturn void show_help(void) {
    printf("Usage: path-tracer [OPTION]...\n\n"
           "  --size WxH      size of the picture (%ux%u)\n"
           "  --samples N     paths for each pixel (%u)\n"
           "  --bounces N     bounces of each path, at most (%u)\n"
           "  --triangles N   roughly how many triangles to generate (%u)\n"
           "  --frames N      animate, presenting each frame to a headless surface\n"
           "  --no-present    animate without a surface\n"
           "  --output FILE   where the last frame goes (%s)\n"
           "  --times         print the GPU times of each frame as JSON\n"
           "  --queries       trace with ray queries in a compute shader\n"
           "  --hit-objects   trace through hit objects, and reorder before shading\n"
           "  --mistake NAME  plant a mistake, which makes the frame slow; may be repeated. The names:\n",
           DEFAULTS.width, DEFAULTS.height, DEFAULTS.samples, DEFAULTS.bounces, DEFAULTS.triangles, DEFAULTS.output);
    for (int i = 0; i < MISTAKE_COUNT; i++) printf("                    %s\n", MISTAKE_NAMES[i]);
    puts("  --bug NAME      plant a bug, which makes the picture wrong; may be repeated. The names:");
    for (int i = 0; i < BUG_COUNT; i++) printf("                    %s\n", BUG_NAMES[i]);
    puts("  --slow NAME     plant a loop in one shader. The names:");
    for (int i = 0; i < SLOW_PART_COUNT; i++) printf("                    %s\n", SLOW_NAMES[i]);
    printf("  --turns N       turns of that loop (%u)\n", DEFAULTS.slow_turns);
    puts("  --hashes        the loop hashes integers, in place of taking sines");
    exit(EXIT_SUCCESS);
}

static _Noreturn void reject(const char *option, const char *problem) {
    fprintf(stderr, "path-tracer: %s %s. See --help.\n", option, problem);
    exit(EXIT_USAGE);
}

// Reads a number that must be followed by `terminator`.
static uint32_t parse_number(const char *option, const char *text, char terminator, long least, long most) {
    char *end, problem[80];
    long value = strtol(text, &end, 10);
    if (end != text && *end == terminator && value >= least && value <= most) return (uint32_t)value;
    snprintf(problem, sizeof problem, "takes whole numbers from %ld to %ld", least, most);
    reject(option, problem);
}

static void parse_size(Options *options, const char *text) {
    const char *cross = strchr(text, 'x');
    if (!cross) reject("--size", "takes a width and a height, such as 640x360");
    options->width = parse_number("--size", text, 'x', 1, LARGEST_SIDE);
    options->height = parse_number("--size", cross + 1, '\0', 1, LARGEST_SIDE);
}

static int parse_name(const char *option, const char *name, const char *const *names, int count, const char *problem) {
    for (int i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0) return i;
    reject(option, problem);
}

static void parse_valued(Options *options, const char *name, const char *value) {
    if (strcmp(name, "--size") == 0) parse_size(options, value);
    else if (strcmp(name, "--samples") == 0) options->samples = parse_number(name, value, '\0', 1, 4096);
    else if (strcmp(name, "--bounces") == 0) options->bounces = parse_number(name, value, '\0', 0, 32);
    else if (strcmp(name, "--triangles") == 0) options->triangles = parse_number(name, value, '\0', 5000, 4000000);
    else if (strcmp(name, "--frames") == 0) options->frames = parse_number(name, value, '\0', 1, 1000000);
    else if (strcmp(name, "--mistake") == 0)
        options->mistakes[parse_name(name, value, MISTAKE_NAMES, MISTAKE_COUNT, "takes the name of a mistake")] = true;
    else if (strcmp(name, "--bug") == 0)
        options->bugs[parse_name(name, value, BUG_NAMES, BUG_COUNT, "takes the name of a bug")] = true;
    else if (strcmp(name, "--slow") == 0)
        options->slow = parse_name(name, value, SLOW_NAMES, SLOW_PART_COUNT, "takes the name of a shader");
    else if (strcmp(name, "--turns") == 0) options->slow_turns = parse_number(name, value, '\0', 0, 1000000);
    else if (strcmp(name, "--output") != 0) reject(name, "is not an option");
    else if (*value) options->output = value;
    else reject(name, "takes the name of a file");
}

Options parse_options(int argc, char **argv) {
    Options options = DEFAULTS;
    for (int i = 1; i < argc; i++) {
        const char *name = argv[i];
        if (strcmp(name, "--help") == 0) show_help();
        else if (strcmp(name, "--times") == 0) options.times = true;
        else if (strcmp(name, "--queries") == 0) options.queries = true;
        else if (strcmp(name, "--hashes") == 0) options.hashes = true;
        else if (strcmp(name, "--hit-objects") == 0) options.hit_objects = true;
        else if (strcmp(name, "--no-present") == 0) options.present = false;
        else parse_valued(&options, name, ++i < argc ? argv[i] : "");
    }
    if (options.queries && options.hit_objects) reject("--hit-objects", "does not go with --queries");
    if (options.hit_objects && options.slow == SLOW_RAYGEN) reject("--hit-objects", "does not go with --slow raygen");
    if (options.queries && options.slow > SLOW_MATERIAL && options.slow != NOTHING_SLOW)
        reject("--slow", "takes closest-hit or material with --queries");
    if (options.frames == 1) options.present = false;
    return options;
}
