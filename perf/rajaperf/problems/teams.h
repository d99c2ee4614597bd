// Kernels whose items work together in shared memory. `team.each` runs a phase on every side.
#pragma once

#include "perf/rajaperf/problems/problem.h"

namespace perf::raja {

/// A product of matrices in tiles.
template <class S> struct MatMatShared : Problem {
  static constexpr const char *name = "MAT_MAT_SHARED";
  static constexpr int side = 16, scratchSize = side * side;
  Index n, tiles = (n + side - 1) / side;
  In<S> a{}, b{};
  Out<S> c{};

  explicit MatMatShared(Size size) : n(pick(size, 45, 1000, 2800)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(a, n * n, Role::In, Between{0, 1});
    visit(b, n * n, Role::In, Between{0, 1});
    visit(c, n * n, Role::Out, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * n * n * 3; }

  template <class Team, class Scratch>
  PERF_ITEM void work(Team &team, Index down, Index across, Scratch &left, Scratch &right,
                      Scratch &sums) {
    team.each([&](int y, int x) { sums[y * side + x] = 0; });
    for (Index tile = 0; tile < tiles; ++tile) {
      team.each([&](int y, int x) {
        const Index row = down * side + y, column = across * side + x, k = tile * side;
        left[y * side + x] = row < n && k + x < n ? a[row * n + k + x] : 0;
        right[y * side + x] = k + y < n && column < n ? b[(k + y) * n + column] : 0;
      });
      team.each([&](int y, int x) {
        for (int k = 0; k < side; ++k)
          sums[y * side + x] += left[y * side + k] * right[k * side + x];
      });
    }
    team.each([&](int y, int x) {
      if (const Index row = down * side + y, column = across * side + x; row < n && column < n)
        c[row * n + column] = sums[y * side + x];
    });
  }

  void launches() { S::teams(*this, tiles, tiles); }
};

/// The action of a finite-element mass matrix that is never assembled. Each element's values go to
/// its quadrature points one axis at a time, are weighted there, and come back in the same way.
template <class S> struct Mass3dpa : Problem {
  static constexpr const char *name = "MASS3DPA";
  static constexpr int nodes = 4, side = 5, scratchSize = side * side * side;
  static constexpr int perElement = nodes * nodes * nodes;
  Index elements;
  In<S> basis{}, transposed{}, weights{}, input{};
  Out<S> output{};

  explicit Mass3dpa(Size size) : elements(pick(size, 37, 8000, 300'000)) {}

  template <class Visit> void arrays(Visit visit) {
    visit(basis, side * nodes, Role::In, Between{0, 0.5});
    visit(transposed, nodes * side, Role::In, Between{0, 0.5});
    visit(weights, elements * scratchSize, Role::In, Between{0, 1});
    visit(input, elements * perElement, Role::In, Between{0, 1});
    visit(output, elements * perElement, Role::InOut, Between{0, 1});
  }

  [[nodiscard]] double bytes() const { return 8.0 * elements * (scratchSize + 3 * perElement); }

  /// A phase in which each of `Rows` x `Columns` items makes `Depth` sums of `Terms` terms.
  template <int Depth, int Rows, int Columns, int Terms, class Team, class Term, class Store>
  static PERF_ITEM void contract(Team &team, Term term, Store store) {
    team.each([&](int y, int x) {
      if (y >= Rows || x >= Columns)
        return;
      double sums[Depth] = {};
      for (int k = 0; k < Terms; ++k)
        for (int z = 0; z < Depth; ++z)
          sums[z] += term(z, y, x, k);
      for (int z = 0; z < Depth; ++z)
        store(z, y, x, sums[z]);
    });
  }

  template <class Team, class Scratch>
  PERF_ITEM void work(Team &team, Index, Index element, Scratch &one, Scratch &other,
                      Scratch &matrix) {
    const auto at = [](int z, int y, int x) { return (z * side + y) * side + x; };
    const auto node = [&](int z, int y, int x) {
      return element * perElement + (z * nodes + y) * nodes + x;
    };
    const auto toOne = [&](int z, int y, int x, double sum) { one[at(z, y, x)] = sum; };
    const auto toOther = [&](int z, int y, int x, double sum) { other[at(z, y, x)] = sum; };

    team.each([&](int y, int x) {
      if (y < nodes && x < nodes)
        for (int z = 0; z < nodes; ++z)
          one[at(z, y, x)] = input[node(z, y, x)];
      if (x < nodes)
        matrix[y * nodes + x] = basis[y * nodes + x];
    });
    contract<nodes, nodes, side, nodes>(
        team, [&](int z, int y, int x, int k) { return one[at(z, y, k)] * matrix[x * nodes + k]; },
        toOther);
    contract<nodes, side, side, nodes>(
        team,
        [&](int z, int y, int x, int k) { return other[at(z, k, x)] * matrix[y * nodes + k]; },
        toOne);
    contract<side, side, side, nodes>(
        team, [&](int z, int y, int x, int k) { return one[at(k, y, x)] * matrix[z * nodes + k]; },
        [&](int z, int y, int x, double sum) {
          other[at(z, y, x)] = sum * weights[element * scratchSize + at(z, y, x)];
        });

    team.each([&](int y, int x) {
      if (y < nodes)
        matrix[y * side + x] = transposed[y * side + x];
    });
    contract<side, side, nodes, side>(
        team, [&](int z, int y, int x, int k) { return other[at(z, y, k)] * matrix[x * side + k]; },
        toOne);
    contract<side, nodes, nodes, side>(
        team, [&](int z, int y, int x, int k) { return one[at(z, k, x)] * matrix[y * side + k]; },
        toOther);
    contract<nodes, nodes, nodes, side>(
        team, [&](int z, int y, int x, int k) { return other[at(k, y, x)] * matrix[z * side + k]; },
        [&](int z, int y, int x, double sum) { output[node(z, y, x)] += sum; });
  }

  void launches() { S::teams(*this, 1, elements); }
};

} // namespace perf::raja
