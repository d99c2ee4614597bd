// Each ghost is the mirror image of a cell within the walls.
#include "perf/hydro/fields.h"

namespace hydro {

void reflectAtWalls(const Mesh &mesh, Field &primitive) {
  const int width = mesh.width;
  gpuc::parallel_for(gpuc::grid{gpuc::range{ghosts, ghosts + mesh.ny}, ghosts}, [&](int j, int k) {
    const int first = j * width + ghosts, end = first + mesh.nx;
    const State low = primitive[first + k], high = primitive[end - 1 - k];
    primitive.set(first - 1 - k, mirroredInX(low));
    primitive.set(end + k, mirroredInX(high));
  });
  // Whole rows, which fills the corners too.
  gpuc::parallel_for(gpuc::grid{ghosts, width}, [&](int k, int i) {
    const int first = ghosts * width + i, end = first + mesh.ny * width;
    const State low = primitive[first + k * width], high = primitive[end - (1 + k) * width];
    primitive.set(first - (1 + k) * width, mirroredInY(low));
    primitive.set(end + k * width, mirroredInY(high));
  });
}

} // namespace hydro
