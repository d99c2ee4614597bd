// The solvers as a user writes them, with and without the one line that makes their data resident.
#include "perf/loops.h"

#include <gpuc/gpuc.hpp>

#include <utility>

namespace perf {
namespace {

struct Automatic {
  template <class... Data> explicit Automatic(Data &...) {}
};

template <class Keep> void heat(int side, Vector &u, Vector &next) {
  const Keep keep{u, next};
  const gpuc::range inside{1, side - 1};
  for (int step = 0; step < heatSteps; ++step) {
    gpuc::parallel_for(gpuc::grid{inside, inside}, [&](int j, int i) {
      const int at = j * side + i;
      const double around = u[at - side] + u[at + side] + u[at - 1] + u[at + 1];
      next[at] = u[at] + heatRate * (around - 4 * u[at]);
    });
    std::swap(u, next);
  }
}

double dot(int n, const Vector &u, const Vector &v) {
  return gpuc::reduce(n, 0.0, std::plus<>{}, [&](int i) { return u[i] * v[i]; });
}

void multiply(int n, const Matrix &a, const Vector &x, Vector &y) {
  gpuc::parallel_for(n, [&](int row) {
    double sum = 0;
    for (int k = a.rowStart[row]; k < a.rowStart[row + 1]; ++k)
      sum += a.value[k] * x[a.column[k]];
    y[row] = sum;
  });
}

template <class Keep> int conjugateGradients(const Matrix &a, const Vector &b, Vector &x) {
  const int n = static_cast<int>(b.size());
  Vector r(n), p(n), q(n);
  const Keep keep{a.rowStart, a.column, a.value, b, x, r, p, q};
  gpuc::parallel_for(n, [&](int i) {
    x[i] = 0;
    r[i] = p[i] = b[i];
  });
  double rho = dot(n, r, r);
  int iterations = 0;
  for (const double goal = tolerance * tolerance * rho; rho > goal; ++iterations) {
    multiply(n, a, p, q);
    const double alpha = rho / dot(n, p, q);
    gpuc::parallel_for(n, [&](int i) {
      x[i] += alpha * p[i];
      r[i] -= alpha * q[i];
    });
    const double previous = std::exchange(rho, dot(n, r, r));
    const double beta = rho / previous;
    gpuc::parallel_for(n, [&](int i) { p[i] = r[i] + beta * p[i]; });
  }
  return iterations;
}

} // namespace

Solvers automaticSolvers() { return {heat<Automatic>, conjugateGradients<Automatic>}; }
Solvers residentSolvers() { return {heat<gpuc::resident>, conjugateGradients<gpuc::resident>}; }

} // namespace perf
