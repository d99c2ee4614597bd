// The source of three stored files, each made with -O2 -fPIC --offload-arch=sm_90:
//
// - released_steps.o, by commit cc5bb39, with -DLOOP=releasedLoop -DRESIDENT=releasedResident;
// - released_steps.so, by the same, with -shared -s, and with releasedLibraryLoop and
//   releasedLibraryResident for those macros;
// - marks1.o, with version 1 of the marks, and without the macros.
#include "steps.h"

#include <gpuc/gpuc.hpp>

#ifndef LOOP
#define LOOP markedLoop
#define RESIDENT markedResident
#endif

static void bump(std::vector<int> &cells) {
  gpuc::parallel_for(cells.size(), [&](int i) { ++cells[i]; });
}

void LOOP(std::vector<int> &cells, int steps, void (*after)(std::vector<int> &)) {
  for (int step = 0; step < steps; ++step) {
    bump(cells);
    cells.back() = cells.front();
  }
  after(cells);
}

void RESIDENT(std::vector<int> &cells, int steps, void (*after)(std::vector<int> &)) {
  const gpuc::resident keep{cells};
  for (int step = 0; step < steps; ++step)
    bump(cells);
  after(cells);
}
