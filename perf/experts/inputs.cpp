#include "perf/experts/sides.h"

#include <algorithm>
#include <random>

namespace perf::experts {
namespace {

struct Serial {
  static void each(const Arrays &p, auto item, int count, auto... inner) {
    for (int i = 0; i < count; ++i) {
      if constexpr (sizeof...(inner) == 0)
        item(p, i);
      else
        each(p, [&](const Arrays &, auto... later) { item(p, i, later...); }, inner...);
    }
  }
};

void addStencil(Inputs &inputs, int row) {
  const int side = static_cast<int>(std::lround(std::cbrt(inputs.rows)));
  for (int k = 0; k < 27; ++k)
    if (const int column = row + ((k / 9 - 1) * side + k / 3 % 3 - 1) * side + k % 3 - 1;
        column >= 0 && column < inputs.columns)
      inputs.indices.push_back(column);
}

void addSkewedRow(Inputs &inputs, int row, std::mt19937 &random) {
  const double chance = std::uniform_real_distribution(1e-9, 1.0)(random);
  const int length = static_cast<int>(std::min<double>(inputs.depth, 4 / chance));
  int column = std::max(0, row - 2 * length);
  for (int k = 0; k < length && column < inputs.columns; ++k) {
    inputs.indices.push_back(column);
    column += 1 + static_cast<int>(random() % 7);
  }
}

} // namespace

Inputs makeInputs(Kind kind, int rows, int columns, int depth) {
  std::mt19937 random; // NOLINT(bugprone-random-generator-seed): runs must be comparable.
  Inputs inputs{kind, rows, columns, depth};
  const auto fill = [&](auto &array, std::size_t length) {
    array.resize(length);
    for (auto &element : array)
      element = static_cast<float>(random()) * 0x1p-32F;
  };
  const auto lengths = [&](std::size_t a, std::size_t x, std::size_t results) {
    fill(inputs.a, a);
    fill(inputs.x, x);
    inputs.results = results;
  };
  const std::size_t m = rows, n = columns;
  switch (kind) {
  case Kind::Gemv:
  case Kind::Atax:
    lengths(m * n, n, kind == Kind::Gemv ? m : n);
    break;
  case Kind::Sparse:
    inputs.starts.push_back(0);
    for (int row = 0; row < rows; ++row) {
      depth == 27 ? addStencil(inputs, row) : addSkewedRow(inputs, row, random);
      inputs.starts.push_back(static_cast<int>(inputs.indices.size()));
    }
    lengths(inputs.indices.size(), n, m);
    break;
  case Kind::Ltimes:
    lengths(m * groups * depth, n * depth, m * groups * n);
    break;
  case Kind::Gemm:
    lengths(m * depth, n * depth, m * n);
    break;
  case Kind::Nbody:
    lengths(4 * m, 0, 3 * m);
    break;
  case Kind::Softmax:
    fill(inputs.scores, inputs.results = m * n);
    break;
  case Kind::Element:
    lengths(24 * m, 8 * m, 8 * m);
    break;
  }
  return inputs;
}

std::vector<double> serialAnswer(const Inputs &inputs) {
  std::vector<double> y(inputs.results), between(inputs.rows);
  std::vector<float> shares(inputs.scores.size());
  runPlainly<Serial>(inputs.kind, {inputs.rows, inputs.columns, inputs.depth, inputs.a.data(),
                                   inputs.x.data(), inputs.scores.data(), inputs.starts.data(),
                                   inputs.indices.data(), y.data(), between.data(), shares.data()});
  return shares.empty() ? y : std::vector<double>(shares.begin(), shares.end());
}

} // namespace perf::experts
