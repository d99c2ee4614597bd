// What a launch of a generated kernel is given, under gpuc and in the oracle alike.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace safetytest {

/// In the order of BUFFERS in safety_captures.py.
enum Buffer {
  A,
  B,
  C,
  Records,
  Array,
  Cells,
  Gathered,
  Mask,
  Permutation,
  Starts,
  Tally,
  Slots,
  WrittenTable,
  ReadTable,
  BufferCount
};

constexpr int mostRows = 32;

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

/// A row as a member of a struct.
struct Patch {
  int level = 0;
  std::vector<int> values;
};

/// A kernel takes the member that suits its layout.
template <class Pointers> struct Table {
  Pointers pointers;
  std::vector<std::vector<int>> *vectors;
  std::vector<Patch> *patches;
};

struct Spans {
  std::span<int> a, b;
  std::span<const int> c;
  std::span<Record> r;
  CapturedArray *h;
  std::span<int> cells;
  std::span<const int> idx, m, perm, starts;
  std::span<int> tally, slots;
  Table<int **> g;
  Table<const int *const *> f;
};

using Launcher = void (*)(const Inputs &, const Spans &);

/// One for each kernel of the batch; null if gpuc does not compile it.
extern const Launcher launchers[];

} // namespace safetytest
