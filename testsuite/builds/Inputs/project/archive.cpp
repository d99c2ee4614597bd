#include "step.h"

#include <gpuc/gpuc.hpp>

void addStep(int *cells, int count) {
  const auto all = gpuc::view(cells, count);
  gpuc::parallel_for(count, [=](int i) { all[i] += step(); });
}
