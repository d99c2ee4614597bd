// Solves A x = b by conjugate gradients with a Jacobi preconditioner. A comes from a Matrix Market
// file, and b is sin(1), sin(2), ...
//
//     gpuc -O2 cg.cpp -o cg && ./cg data/plate.mtx

#include "support/command_line.hpp"
#include "support/sparse_matrix.hpp"

#include <gpuc/gpuc.hpp>

#include <cmath>
#include <cstdio>
#include <utility>
#include <vector>

namespace {

using Vector = std::vector<double>;

double rowTimes(const SparseMatrix &a, int row, const Vector &x) {
  double sum = 0;
  for (std::size_t k = a.rowStart[row]; k < a.rowStart[row + 1]; ++k)
    sum += a.value[k] * x[a.column[k]];
  return sum;
}

template <class Term> double sum(int n, Term term) {
  return gpuc::reduce(n, 0.0, std::plus<>{}, term);
}

double dot(int n, const Vector &u, const Vector &v) {
  return sum(n, [&](int i) { return u[i] * v[i]; });
}

/// Improves `x`, which starts at zero, and returns the number of iterations. Only scalars cross to
/// the host in between.
long solve(const SparseMatrix &a, const Vector &b, Vector &x) {
  const int n = a.rows;
  const double goal = 1e-20 * dot(n, b, b);
  Vector r = b, p(n), q(n);

  long iterations = 0;
  for (double previous = 1; iterations < 100 + 20L * n && dot(n, r, r) > goal; ++iterations) {
    const double rho = sum(n, [&](int i) { return r[i] * r[i] / a.diagonal[i]; });
    const double beta = rho / std::exchange(previous, rho);
    gpuc::parallel_for(n, [&](int i) { p[i] = r[i] / a.diagonal[i] + beta * p[i]; });
    gpuc::parallel_for(n, [&](int i) { q[i] = rowTimes(a, i, p); });

    const double curvature = dot(n, p, q);
    if (curvature <= 0)
      a.refuse("is not positive definite: iteration " + std::to_string(iterations + 1) +
               " found a vector p with p.Ap <= 0");
    const double alpha = rho / curvature;
    gpuc::parallel_for(n, [&](int i) {
      x[i] += alpha * p[i];
      r[i] -= alpha * q[i];
    });
  }
  return iterations;
}

void solveFile(const CommandLine &arguments) {
  const SparseMatrix a(arguments.text(0));
  const int n = a.rows;
  Vector b(n), x(n);
  gpuc::parallel_for(n, [&](int i) { b[i] = std::sin(i + 1); });
  const long iterations = solve(a, b, x);

  // Rounding makes the solver's own residual too hopeful, so this one is computed afresh.
  const double misfit = sum(n, [&](int i) { return std::pow(b[i] - rowTimes(a, i, x), 2); });
  const double residual = std::sqrt(misfit / dot(n, b, b));
  if (!(residual <= 1e-6))
    a.refuse("is singular or too ill-conditioned: there is no solution after " +
             std::to_string(iterations) + " iterations");

  std::printf("device: %s\n", gpuc::device_name().c_str());
  std::printf("matrix: %d x %d, %zu entries%s\n", n, n, a.value.size(),
              a.fromPattern ? "; the file has no values, so A is its graph's Laplacian plus I"
                            : "");
  std::printf("iterations: %ld\n", iterations);
  std::printf("relative residual: %.2e\n", residual);
  std::printf("b.x: %.9e\n", dot(n, b, x));
}

} // namespace

int main(int argc, char **argv) {
  return CommandLine::run(argc, argv, {"cg MATRIX.mtx", 1, 1}, solveFile);
}
