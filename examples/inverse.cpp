// Inverts a matrix by the iteration X = X (2 I - A X). cuBLAS does the products and gpuc's kernels
// the rest, on the same std::vectors.
//
//     gpuc -O2 -I$CUDA/include inverse.cpp -L$CUDA/lib64 -lcublas -lcudart -o inverse
//     ./inverse [SIZE]

#include "support/command_line.hpp"

#include <gpuc/gpuc.hpp>

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

namespace {

using Matrix = std::vector<double>;

class Blas {
public:
  Blas() {
    if (gpuc::device_name().rfind("cuda", 0) != 0)
      throw std::runtime_error("cuBLAS needs an NVIDIA GPU, and the device is " +
                               gpuc::device_name());
    // gpuc numbers the cards as CUDA does, but leaves the program's own choice of one alone.
    if (const cudaError_t status = cudaSetDevice(gpuc::current_device()); status != cudaSuccess)
      throw std::runtime_error(cudaGetErrorString(status));
    check(cublasCreate(&handle));
  }
  ~Blas() { cublasDestroy(handle); }
  Blas(const Blas &) = delete;
  Blas &operator=(const Blas &) = delete;

  /// c = a b, for matrices that are stored by columns. The accessors move what a kernel that reads
  /// `a` and `b` and fills `c` would move: nothing, if they are resident.
  void multiply(int n, const Matrix &a, const Matrix &b, Matrix &c) const {
    const auto left = gpuc::native_read(a), right = gpuc::native_read(b);
    const auto product = gpuc::native_overwrite(c);
    const double one = 1, zero = 0;
    check(cublasSetStream(handle, product.stream<cudaStream_t>()));
    check(cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, left.data(), n, right.data(),
                      n, &zero, product.data(), n));
  }

private:
  static void check(cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS)
      throw std::runtime_error(std::string("cuBLAS: ") + cublasGetStatusString(status));
  }

  cublasHandle_t handle = nullptr;
};

void invert(const CommandLine &arguments) {
  const int n = arguments.count(0, 1024, 16384);
  const Blas blas;
  const gpuc::grid entries{n, n};
  const auto larger = [](double p, double q) { return std::max(p, q); };

  // The matrix 2^-|row - column|. Its eigenvalues lie between 1/3 and 3, so I / 2 is a start from
  // which the iteration converges.
  Matrix a(n * n), x(n * n), work(n * n), next(n * n);
  gpuc::parallel_for(entries, [&](int column, int row) {
    a[column * n + row] = std::ldexp(1.0, -std::abs(row - column));
    x[column * n + row] = row == column ? 0.5 : 0;
  });

  constexpr int iterations = 10;
  {
    const gpuc::resident keep{a, x, work, next};
    for (int iteration = 0; iteration < iterations; ++iteration) {
      blas.multiply(n, a, x, work);
      gpuc::parallel_for(entries, [&](int column, int row) {
        work[column * n + row] = (row == column ? 2 : 0) - work[column * n + row];
      });
      blas.multiply(n, x, work, next);
      std::swap(x, next);
    }
  }

  // Nothing is resident now, so the vectors go to the device and the product comes back.
  blas.multiply(n, a, x, work);
  double trace = 0;
  for (int k = 0; k < n; ++k)
    trace += work[k * n + k];

  // The exact inverse has three diagonals.
  const double error = gpuc::reduce(entries, 0.0, larger, [&](int column, int row) {
    const int neighbours = (row > 0) + (row < n - 1);
    const double exact = row == column                 ? 1 + neighbours / 3.0
                         : std::abs(row - column) == 1 ? -2 / 3.0
                                                       : 0;
    return std::abs(x[column * n + row] - exact);
  });
  if (!(error < 1e-12 && std::abs(trace - n) < 1e-9 * n))
    throw std::runtime_error("the inverse is wrong, by " + std::to_string(error));

  std::printf("device: %s\n", gpuc::device_name().c_str());
  std::printf("matrix: %d x %d, %d iterations\n", n, n, iterations);
  std::printf("trace of A X: %.9e\n", trace);
  std::printf("largest error: %.2e\n", error);
}

} // namespace

int main(int argc, char **argv) {
  return CommandLine::run(argc, argv, {"inverse [SIZE]", 0, 1}, invert);
}
