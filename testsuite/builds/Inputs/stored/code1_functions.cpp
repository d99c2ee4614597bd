#include "code1.h"

#include <cmath>

double flux(const Mesh &mesh, int cell) {
  if (cell < 0)
    gpuc::fail(7);
  return mesh.gain * std::exp2(mesh.cells[cell]);
}

void tally(int &count) { gpuc::atomic_add(count, 1); }
