// Kernels that are built twice, with and without -fno-gpuc-bounds, and run on the same data.
#pragma once

#include <vector>

namespace perf {

struct SafetyData {
  /// The side of the stencil's grid, and of the dense matrices.
  int side = 0;
  int order = 0;
  std::vector<float> a, b, c;
  /// A sparse matrix in compressed rows, and two vectors.
  std::vector<int> rowStart, column;
  std::vector<double> value, x, y;
  /// Every item looks at every atom, and at the table's entry for its kind.
  struct Atom {
    float x, y, z;
    int kind;
  };
  struct Kind {
    float size, charge, inside, outside;
  };
  std::vector<Atom> atoms;
  std::vector<Kind> kinds;
};

enum class SafetyKernel { Triad, Stencil, Gemm, Csr, Docking, Lookup };

void runChecked(SafetyKernel kernel, SafetyData &data);
void runUnchecked(SafetyKernel kernel, SafetyData &data);

} // namespace perf
