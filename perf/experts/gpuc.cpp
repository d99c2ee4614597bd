// gpuc runs the plain loops, the same with nested reductions, and the same within a `reduce`.
#include "perf/experts/sides.h"

#include <gpuc/gpuc.hpp>

#include <algorithm>
#include <memory>

namespace perf::experts {
namespace {

struct Gpuc {
  template <class... Count> static void each(const Arrays &p, auto item, Count... counts) {
    gpuc::parallel_for(gpuc::grid{counts...}, [p, item](Count... indices) { item(p, indices...); });
  }
};

struct Buffers {
  explicit Buffers(const Inputs &in)
      : a(in.a), x(in.x), y(in.scores.empty() ? in.results : 0), between(in.rows),
        scores(in.scores), shares(in.scores.size()), starts(in.starts), indices(in.indices),
        arrays{in.rows,       in.columns,     in.depth, a.data(),       x.data(),     scores.data(),
               starts.data(), indices.data(), y.data(), between.data(), shares.data()} {}

  gpuc::buffer<double> a, x, y, between;
  gpuc::buffer<float> scores, shares;
  gpuc::buffer<int> starts, indices;
  Arrays arrays;
};

double nestedRow(const Arrays &p, long i) {
  return gpuc::reduce(p.columns, 0.0, std::plus<>(),
                      [&](int k) { return p.a[i * p.columns + k] * p.x[k]; });
}

void nestedSoftmax(const Arrays &p, long i) {
  const float *row = p.scores + i * p.columns;
  const float highest = gpuc::reduce(
      p.columns, -INFINITY, [](float a, float b) { return std::max(a, b); },
      [&](int k) { return row[k]; });
  const float scale = 1 / gpuc::reduce(p.columns, 0.0F, std::plus<>(),
                                       [&](int k) { return std::exp(row[k] - highest); });
  for (int k = 0; k < p.columns; ++k)
    p.shares[i * p.columns + k] = std::exp(row[k] - highest) * scale;
}

void nestedSparse(const Arrays &p, int i) {
  p.y[i] = gpuc::reduce(gpuc::range{p.starts[i], p.starts[i + 1]}, 0.0, std::plus<>(),
                        [&](int k) { return p.a[k] * p.x[p.indices[k]]; });
}

void runNested(Kind kind, const Arrays &p) {
  if (kind == Kind::Softmax)
    return Gpuc::each(p, Item<nestedSoftmax>(), p.rows);
  if (kind == Kind::Sparse)
    return Gpuc::each(p, Item<nestedSparse>(), p.rows);
  gpuc::parallel_for(
      p.rows, [p, to = kind == Kind::Atax ? p.between : p.y](int i) { to[i] = nestedRow(p, i); });
  if (kind == Kind::Atax)
    Gpuc::each(p, Item<ataxColumn>(), p.columns);
}

/// Conjugate gradients need such a sum beside the product.
void runInReduce(Kind kind, const Arrays &p) {
  static_cast<void>(kind == Kind::Sparse
                        ? gpuc::reduce(p.rows, 0.0, std::plus<>(),
                                       [p](int i) { return p.y[i] = sparseRow(p, i); })
                        : gpuc::reduce(p.rows, 0.0, std::plus<>(),
                                       [p](int i) { return p.y[i] = rowTimesVector(p, i); }));
}

} // namespace

std::vector<Side> gpucSides(const Inputs &inputs) {
  const auto data = std::make_shared<Buffers>(inputs);
  const Kind kind = inputs.kind;
  std::vector<Side> sides;
  const auto add = [&](Role role, const char *name, void (*run)(Kind, const Arrays &)) {
    const auto step = [=] { run(kind, data->arrays); };
    sides.push_back({role, name, step, gpuc::synchronize, [=] {
                       std::ranges::fill(data->y, 0.0);
                       std::ranges::fill(data->shares, 0.0F);
                       step();
                       return kind == Kind::Softmax
                                  ? std::vector<double>(data->shares.begin(), data->shares.end())
                                  : std::vector<double>(data->y.begin(), data->y.end());
                     }});
  };
  add(Role::Gpuc, "gpuc", runPlainly<Gpuc>);
  if (kind <= Kind::Sparse || kind == Kind::Softmax)
    add(Role::Nested, "nested", runNested);
  if (kind == Kind::Gemv || kind == Kind::Sparse) {
    add(Role::Reduce, "in a reduce", runInReduce);
    // The host waits for a sum too.
    add(Role::Reduce, "with a wait each", [](Kind which, const Arrays &p) {
      runPlainly<Gpuc>(which, p);
      gpuc::synchronize();
    });
  }
  return sides;
}

} // namespace perf::experts
