// The source of code1_kernels.o and code1_functions.o, which hold version 1 of the code for the
// device link. They are compiled against the headers of that day, and never again:
//
//     gpuc -std=c++17 -O2 --offload-arch=sm_90,gfx942 -ffile-prefix-map=INCLUDE=include -c
//     code1_*.cpp
//
// with the gpuc of the commit that added them.
#pragma once

#include <gpuc/gpuc.hpp>

struct Mesh {
  std::vector<double> cells;
  double gain = 2;
};

[[gpuc::device]] double flux(const Mesh &mesh, int cell);
[[gpuc::device]] void tally(int &count);
