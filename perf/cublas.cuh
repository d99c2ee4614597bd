// cuBLAS's products, for matrices in row-major order. It takes each for its own transpose.
#pragma once

#include <cublas_v2.h>

#include <stdexcept>
#include <string>

namespace perf {

inline void requireSuccess(int status) {
  if (status != 0)
    throw std::runtime_error("cuBLAS or cuSPARSE has failed with " + std::to_string(status));
}

inline cublasHandle_t blas() {
  static cublasHandle_t handle = nullptr;
  if (!handle)
    requireSuccess(cublasCreate(&handle));
  return handle;
}

/// `a` has `rows` and `columns` before `ofA` is applied to it.
inline void multiplyVector(int rows, int columns, const double *a, cublasOperation_t ofA,
                           const double *x, double *y) {
  const double one = 1, zero = 0;
  requireSuccess(cublasDgemv(blas(), ofA == CUBLAS_OP_N ? CUBLAS_OP_T : CUBLAS_OP_N, columns, rows,
                             &one, a, columns, x, 1, &zero, y, 1));
}

/// Computes `c = alpha * a * ofB(b) + beta * c`, where `c` has `rows` and `columns`.
inline void multiply(int rows, int columns, int depth, double alpha, const double *a,
                     const double *b, cublasOperation_t ofB, double beta, double *c) {
  requireSuccess(cublasDgemm(blas(), ofB, CUBLAS_OP_N, columns, rows, depth, &alpha, b,
                             ofB == CUBLAS_OP_N ? columns : depth, a, depth, &beta, c, columns));
}

} // namespace perf
