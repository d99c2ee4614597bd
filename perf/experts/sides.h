// The inputs of a problem, and the ways in which the contenders solve it.
#pragma once

#include "perf/experts/problems.h"

#include <functional>
#include <string>
#include <vector>

namespace perf::experts {

struct Inputs {
  Kind kind = Kind::Gemv;
  int rows = 0, columns = 0, depth = 0;
  std::vector<double> a = {}, x = {};
  std::vector<float> scores = {};
  std::vector<int> starts = {}, indices = {};
  /// This is the length of `y`, or for softmax that of `shares`.
  std::size_t results = 0;
};

/// A sparse matrix of `depth` 27 is the stencil of a cube. Otherwise its rows have from 4 to
/// `depth` elements, by a power law, in scattered columns near the diagonal.
Inputs makeInputs(Kind kind, int rows, int columns, int depth);

enum class Role : std::uint8_t { Gpuc, Nested, Reduce, Plain, Expert };

struct Side {
  Role role;
  std::string name;
  std::function<void()> step;
  std::function<void()> wait;
  /// Returns the results of one step from zeros.
  std::function<std::vector<double>()> answer;
};

/// The first has the plain loops.
std::vector<Side> gpucSides(const Inputs &inputs);
std::vector<Side> cudaSides(const Inputs &inputs, int device);
std::vector<double> serialAnswer(const Inputs &inputs);

} // namespace perf::experts
