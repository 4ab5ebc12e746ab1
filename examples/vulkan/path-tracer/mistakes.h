// Meshes as careless tools make them. Each looks the same as its well-made counterpart and is slower to trace.
#pragma once

#include "mesh.h"

// A square whose triangles all run diagonally from edge to edge.
Mesh sliver_square_mesh(float half_side, uint32_t triangles);
// Appends what joining short strips into one leaves behind: triangles without area, from each strip to the next.
void add_strip_stitches(Mesh *mesh);
// One of `part_count` meshes that are scattered through each other and together make the whole.
Mesh interleaved_part(const Mesh *whole, uint32_t part, uint32_t part_count);
// Folds a sheet in the xy plane into a small packet, so that distant parts of it touch.
void fold_up(Mesh *sheet);
// The one that shows in the picture: a shader that normalises these gets NaN.
void zero_normals_between(Mesh *mesh, float low_y, float high_y);
