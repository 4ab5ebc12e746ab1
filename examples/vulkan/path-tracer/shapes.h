// The scene's meshes, each of about as many triangles as asked for. Y is up.
#pragma once

#include "mesh.h"

#define COLUMN_HEIGHT 3.3f

Mesh square_mesh(float half_side, uint32_t triangles);
Mesh knot_mesh(uint32_t triangles);
Mesh urn_mesh(uint32_t triangles);
// Turning it by 1 / `symmetry` of a circle leaves it as it was.
Mesh column_mesh(uint32_t triangles, uint32_t symmetry);
Mesh sphere_mesh(uint32_t triangles);
Mesh gourd_mesh(uint32_t triangles);
Mesh boulder_mesh(uint32_t triangles);
// It hangs from the origin. Only the vertices depend on the time.
Mesh banner_mesh(float seconds, uint32_t triangles);
