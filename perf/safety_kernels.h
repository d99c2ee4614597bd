// The kernels of safety.h, as a user of gpuc writes them.
#pragma once

#include "perf/safety.h"

#include <gpuc/gpuc.hpp>

#include <cmath>

namespace perf {

/// It is static, so that each file that includes it has kernels of its own.
static void runKernel(SafetyKernel kernel, SafetyData &d) {
  switch (kernel) {
  case SafetyKernel::Triad:
    gpuc::parallel_for(d.c.size(), [&](std::size_t i) { d.c[i] = d.a[i] + 3 * d.b[i]; });
    break;
  case SafetyKernel::Stencil:
    gpuc::parallel_for(gpuc::grid{d.side, d.side}, [&, n = d.side](int j, int i) {
      const int at = j * n + i;
      const float west = i > 0 ? d.a[at - 1] : 0;
      const float east = i < n - 1 ? d.a[at + 1] : 0;
      const float south = j > 0 ? d.a[at - n] : 0;
      const float north = j < n - 1 ? d.a[at + n] : 0;
      d.c[at] = west + east + south + north - 4 * d.a[at];
    });
    break;
  case SafetyKernel::Gemm:
    gpuc::parallel_for(gpuc::grid{d.order, d.order}, [&, n = d.order](int j, int i) {
      float sum = 0;
      for (int k = 0; k < n; ++k)
        sum += d.a[j * n + k] * d.b[k * n + i];
      d.c[j * n + i] = sum;
    });
    break;
  case SafetyKernel::Csr:
    gpuc::parallel_for(d.y.size(), [&](int row) {
      double sum = 0;
      for (int k = d.rowStart[row]; k < d.rowStart[row + 1]; ++k)
        sum += d.value[k] * d.x[d.column[k]];
      d.y[row] = sum;
    });
    break;
  case SafetyKernel::Docking:
    gpuc::parallel_for(d.y.size(), [&](int i) {
      float sum = 0;
      for (const SafetyData::Atom atom : d.atoms) {
        const SafetyData::Kind kind = d.kinds[atom.kind];
        const float dx = atom.x - static_cast<float>(i);
        const float distance = std::sqrt(dx * dx + atom.y * atom.y + atom.z * atom.z);
        sum +=
            distance < kind.size ? kind.inside * distance : kind.charge * distance + kind.outside;
      }
      d.y[i] = sum;
    });
    break;
  case SafetyKernel::Lookup:
    gpuc::parallel_for(d.y.size(), [&, last = d.rowStart.size() - 1](int i) {
      std::size_t low = 0, high = last;
      while (high - low > 1) {
        const std::size_t middle = low + (high - low) / 2;
        (d.rowStart[middle] > d.column[i] ? high : low) = middle;
      }
      d.y[i] = d.x[low];
    });
    break;
  }
}

} // namespace perf
