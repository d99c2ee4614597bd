// Plain CUDA, with a thread for each item; and the experts: kernels.cuh, cuBLAS and cuSPARSE.
#include "perf/cublas.cuh"
#include "perf/cuda_support.cuh"
#include "perf/experts/kernels.cuh"
#include "perf/experts/sides.h"

#include <cusparse.h>

namespace perf::experts {

/// `nvcc -restrict` speaks only of a kernel's own parameters.
template <class Item>
__global__ void plain(Item item, int3 counts, int3 sizes, const double *__restrict__ a,
                      const double *__restrict__ x, const float *__restrict__ scores,
                      const int *__restrict__ starts, const int *__restrict__ indices,
                      double *__restrict__ y, double *__restrict__ between,
                      float *__restrict__ shares) {
  const int i = blockIdx.y * blockDim.y + threadIdx.y, j = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < counts.y && j < counts.x)
    item(Arrays{sizes.x, sizes.y, sizes.z, a, x, scores, starts, indices, y, between, shares},
         blockIdx.z, i, j);
}

static unsigned blocksFor(long count, int each = threads) { return (count + each - 1) / each; }

template <class Item> struct LastIndices {
  Item item;
  __device__ void operator()(const Arrays &p, int plane, int i, int j) const {
    if constexpr (requires { item(p, j); })
      item(p, j);
    else if constexpr (requires { item(p, i, j); })
      item(p, i, j);
    else
      item(p, plane, i, j);
  }
};

struct Cuda {
  template <class Item> static void each(const Arrays &p, Item item, int columns) {
    each(p, item, 1, 1, columns);
  }
  template <class Item> static void each(const Arrays &p, Item item, int rows, int columns) {
    each(p, item, 1, rows, columns);
  }
  template <class Item>
  static void each(const Arrays &p, Item item, int planes, int rows, int columns) {
    const dim3 block = rows == 1 ? dim3(threads) : dim3(32, 8);
    plain<<<dim3(blocksFor(columns, block.x), blocksFor(rows, block.y), planes), block>>>(
        LastIndices<Item>{item}, {columns, rows, planes}, {p.rows, p.columns, p.depth}, p.a, p.x,
        p.scores, p.starts, p.indices, p.y, p.between, p.shares);
  }
};

namespace {

template <class T> Memory<T> upload(const std::vector<T> &values) {
  Memory<T> copy = allocate<T>(values.size());
  check(cudaMemcpy(copy.get(), values.data(), values.size() * sizeof(T), cudaMemcpyDefault));
  return copy;
}

template <class T> std::vector<double> answerIn(T *results, std::size_t count, auto step) {
  check(cudaMemset(results, 0, count * sizeof(T)));
  step();
  std::vector<T> values(count);
  check(cudaMemcpy(values.data(), results, count * sizeof(T), cudaMemcpyDefault));
  return {values.begin(), values.end()};
}

struct Memories {
  explicit Memories(const Inputs &in)
      : a(upload(in.a)), x(upload(in.x)), y(allocate<double>(in.results)),
        between(allocate<double>(in.rows)), scores(upload(in.scores)),
        shares(allocate<float>(in.scores.size())), starts(upload(in.starts)),
        indices(upload(in.indices)),
        arrays{in.rows,      in.columns,    in.depth, a.get(),       x.get(),     scores.get(),
               starts.get(), indices.get(), y.get(),  between.get(), shares.get()} {}

  Memory<double> a, x, y, between;
  Memory<float> scores, shares;
  Memory<int> starts, indices;
  Arrays arrays;
};

constexpr double one = 1, zero = 0;

template <int Lanes, bool IsSparse> void byLanes(const Arrays &p, double *to) {
  rowsByLanes<Lanes, IsSparse><<<blocksFor(long{p.rows} * Lanes), threads>>>(p, to);
}

/// Its analysis of the matrix is not timed.
class SparseProduct {
public:
  SparseProduct(const Arrays &p, std::size_t elements) {
    requireSuccess(cusparseCreate(&handle));
    requireSuccess(cusparseCreateConstCsr(&matrix, p.rows, p.columns, elements, p.starts, p.indices,
                                          p.a, CUSPARSE_INDEX_32I, CUSPARSE_INDEX_32I,
                                          CUSPARSE_INDEX_BASE_ZERO, CUDA_R_64F));
    requireSuccess(cusparseCreateConstDnVec(&x, p.columns, p.x, CUDA_R_64F));
    requireSuccess(cusparseCreateDnVec(&y, p.rows, p.y, CUDA_R_64F));
    std::size_t bytes = 0;
    call(cusparseSpMV_bufferSize, &bytes);
    room = allocate<char>(bytes);
    call(cusparseSpMV_preprocess, room.get());
  }
  ~SparseProduct() {
    cusparseDestroySpMat(matrix);
    cusparseDestroyDnVec(x);
    cusparseDestroyDnVec(y);
    cusparseDestroy(handle);
  }

  void run() { call(cusparseSpMV, room.get()); }

private:
  void call(auto function, auto last) {
    requireSuccess(function(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, x, &zero, y,
                            CUDA_R_64F, CUSPARSE_SPMV_ALG_DEFAULT, last));
  }

  cusparseHandle_t handle = nullptr;
  cusparseConstSpMatDescr_t matrix = nullptr;
  cusparseConstDnVecDescr_t x = nullptr;
  cusparseDnVecDescr_t y = nullptr;
  Memory<char> room{nullptr, cudaFree};
};

using Steps = std::vector<std::pair<const char *, std::function<void()>>>;

Steps expertsFor(const Inputs &inputs, const Arrays &p) {
  switch (inputs.kind) {
  case Kind::Gemv:
    return {{"8 lanes a row", [p] { byLanes<8, false>(p, p.y); }},
            {"a warp a row", [p] { byLanes<32, false>(p, p.y); }},
            {"cuBLAS", [p] { multiplyVector(p.rows, p.columns, p.a, CUBLAS_OP_N, p.x, p.y); }}};
  case Kind::Atax:
    return {{"warps and bands",
             [p] {
               byLanes<32, false>(p, p.between);
               check(cudaMemsetAsync(p.y, 0, p.columns * sizeof(double)));
               columnsByBands<<<dim3(blocksFor(p.columns), blocksFor(p.rows, band)), threads>>>(p);
             }},
            {"cuBLAS", [p] {
               multiplyVector(p.rows, p.columns, p.a, CUBLAS_OP_N, p.x, p.between);
               multiplyVector(p.rows, p.columns, p.a, CUBLAS_OP_T, p.between, p.y);
             }}};
  case Kind::Sparse:
    return {{"4 lanes a row", [p] { byLanes<4, true>(p, p.y); }},
            {"a warp a row", [p] { byLanes<32, true>(p, p.y); }},
            {"cuSPARSE",
             [product = std::make_shared<SparseProduct>(p, inputs.a.size())] { product->run(); }}};
  case Kind::Ltimes:
    return {{"cuBLAS", [p] {
               multiply(p.rows * groups, p.columns, p.depth, 1, p.a, p.x, CUBLAS_OP_T, 1, p.y);
             }}};
  case Kind::Gemm:
    return {{"cuBLAS",
             [p] { multiply(p.rows, p.columns, p.depth, 1, p.a, p.x, CUBLAS_OP_N, 0, p.y); }}};
  case Kind::Nbody:
    return {{"tiles of 128", [p] { attractByTiles<128><<<blocksFor(p.rows, 128), 128>>>(p); }},
            {"tiles of 256", [p] { attractByTiles<256><<<blocksFor(p.rows, 256), 256>>>(p); }}};
  case Kind::Softmax:
    return {{"rows in registers",
             [p] { softmaxInRegisters<<<blocksFor(32L * p.rows), threads>>>(p); }}};
  case Kind::Element:
    break;
  }
  return {};
}

} // namespace

std::vector<Side> cudaSides(const Inputs &inputs, int device) {
  check(cudaSetDevice(device));
  const auto data = std::make_shared<Memories>(inputs);
  Steps steps = expertsFor(inputs, data->arrays);
  steps.emplace(steps.begin(), "plain CUDA",
                [kind = inputs.kind, p = data->arrays] { runPlainly<Cuda>(kind, p); });
  std::vector<Side> sides;
  for (const auto &[name, step] : steps)
    sides.push_back({sides.empty() ? Role::Plain : Role::Expert, name, step,
                     [] { check(cudaDeviceSynchronize()); },
                     [data, step, count = inputs.results, isFloat = !inputs.scores.empty()] {
                       return isFloat ? answerIn(data->shares.get(), count, step)
                                      : answerIn(data->y.get(), count, step);
                     }});
  return sides;
}

} // namespace perf::experts
