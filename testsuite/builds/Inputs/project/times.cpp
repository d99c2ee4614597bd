// Two shared libraries are built from this file, so their kernels have one name and one location.
#include <gpuc/gpuc.hpp>

#ifndef FACTOR
#define FACTOR 2
#define TIMES times2
#endif

static void scale(gpuc::view<int> cells) {
  gpuc::parallel_for(cells.size(), [=](int i) { cells[i] *= FACTOR; });
}

void TIMES(int *cells, int count) { scale(gpuc::view(cells, count)); }
