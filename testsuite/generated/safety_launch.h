// What a launch of a generated kernel is given, under gpuc and in the oracle alike.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace safetytest {

/// In the order of BUFFERS in safety_kernels.py.
enum Buffer { A, B, C, Records, Array, Cells, Gathered, Mask, BufferCount };

/// It has no padding, whose bytes a kernel would not have to preserve.
struct Record {
  int x;
  short y;
  unsigned char z[2];
  int w;
};

using CapturedArray = std::array<int, 48>;

struct Inputs {
  const std::int64_t *parameters;
  std::array<int, 8> table;
};

struct Spans {
  std::span<int> a, b;
  std::span<const int> c;
  std::span<Record> r;
  CapturedArray *h;
  std::span<int> cells;
  std::span<const int> idx, m;
};

using Launcher = void (*)(const Inputs &, const Spans &);

/// One for each kernel of the batch; null if gpuc does not compile it.
extern const Launcher launchers[];

} // namespace safetytest
