// The matrix products, by cuBLAS.
#include "perf/cublas.cuh"
#include "perf/rajaperf/baselines/cuda.cuh"
#include "perf/rajaperf/problems/matrices.h"
#include "perf/rajaperf/problems/teams.h"

namespace perf::raja {
namespace {

void call(const Ltimes<Pointers> &p) {
  multiply(p.zones * p.groups, p.moments, p.directions, 1, p.flux, p.weights, CUBLAS_OP_T, 1,
           p.result);
}

void call(const Gemm<Pointers> &p) {
  multiply(p.n, p.n, p.depth, p.alpha, p.a, p.b, CUBLAS_OP_N, 0, p.c);
}
void call(const MatMatShared<Pointers> &p) {
  multiply(p.n, p.n, p.n, 1, p.a, p.b, CUBLAS_OP_N, 0, p.c);
}

void call(const Atax<Pointers> &p) {
  multiplyVector(p.n, p.n, p.a, CUBLAS_OP_N, p.x, p.between);
  multiplyVector(p.n, p.n, p.a, CUBLAS_OP_T, p.between, p.y);
}

template <template <class> class P> class LibraryContender final : public CudaContender {
public:
  static constexpr const char *name = P<Pointers>::name;

  LibraryContender(Size size, const Arrays &inputs) : CudaContender(inputs), problem(size) {
    bind(problem);
  }

  void step() override { call(problem); }
  Answer fetch() override { return download({}); }
  [[nodiscard]] std::string choices() const override { return "cuBLAS"; }

private:
  P<Pointers> problem;
};

} // namespace

Entries libraryEntries() {
  return {entryFor<LibraryContender<Ltimes>>(), entryFor<LibraryContender<Gemm>>(),
          entryFor<LibraryContender<Atax>>(), entryFor<LibraryContender<MatMatShared>>()};
}

} // namespace perf::raja
