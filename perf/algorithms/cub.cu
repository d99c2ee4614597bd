// The baseline on an NVIDIA GPU. CUB's temporaries are allocated once, outside the timing.
#include "perf/algorithms/cases.h"
#include "perf/cuda_support.cuh"

#include <cub/device/device_merge_sort.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>
#include <thrust/iterator/counting_iterator.h>

namespace perf {
namespace {

void wait() { check(cudaStreamSynchronize(nullptr)); }

template <class T> struct Data {
  explicit Data(const std::vector<T> &values)
      : n(static_cast<int>(values.size())), in(allocate<T>(n)), out(allocate<T>(n)) {
    check(cudaMemcpy(in.get(), values.data(), n * sizeof(T), cudaMemcpyDefault));
    check(cudaMallocHost(&count, sizeof *count));
    *count = n;
  }
  ~Data() { cudaFreeHost(count); }

  Bytes result() const {
    Bytes bytes(*count * sizeof(T));
    check(cudaMemcpy(bytes.data(), out.get(), bytes.size(), cudaMemcpyDefault));
    return bytes;
  }

  int n;
  Memory<T> in, out;
  /// CUB writes a count or a sum straight to the host, which saves it a copy.
  Word *count = nullptr;
};

/// `call(room, bytes, data)` is a call of CUB. One that `returns` a number to the host waits.
template <class T, class Call>
Contender contender(const std::shared_ptr<Data<T>> &data, bool returns, Call call) {
  std::size_t needed = 0;
  check(call(nullptr, needed, *data));
  const std::shared_ptr<char> room = allocate<char>(needed);
  return {[=] {
            std::size_t bytes = needed;
            check(call(room.get(), bytes, *data));
            if (returns)
              wait();
          },
          [=] { return data->result(); },
          {},
          wait};
}

template <class T, bool Summed = false> std::shared_ptr<Data<T>> upload(std::size_t n) {
  return std::make_shared<Data<T>>(makeInput<T, Summed>(n));
}

template <class T> Contender scan(std::size_t n) {
  return contender(upload<T, true>(n), false, [](void *room, std::size_t &bytes, Data<T> &data) {
    return cub::DeviceScan::InclusiveSum(room, bytes, data.in.get(), data.out.get(), data.n);
  });
}

template <class T> Contender sort(std::size_t n) {
  return contender(upload<T>(n), false, [](void *room, std::size_t &bytes, Data<T> &data) {
    return cub::DeviceRadixSort::SortKeys(room, bytes, data.in.get(), data.out.get(), data.n);
  });
}

struct IsOddAt {
  const Word *values;
  __device__ bool operator()(Word i) const { return IsOdd()(values[i]); }
};

} // namespace

Contender makeCub(Case which, std::size_t n) {
  using Words = Data<Word>;
  switch (which) {
  case Case::Reduce: {
    const auto all = upload<Word>(n);
    Contender sum = contender(all, true, [](void *room, std::size_t &bytes, Words &data) {
      return cub::DeviceReduce::Sum(room, bytes, data.in.get(), data.count, data.n);
    });
    sum.result = [=] { return bytesOf(all->count, 1); };
    return sum;
  }
  case Case::Scan:
    return scan<Word>(n);
  case Case::ScanFloat:
    return scan<float>(n);
  case Case::ScanDouble:
    return scan<double>(n);
  case Case::CopyIf:
    return contender(upload<Word>(n), true, [](void *room, std::size_t &bytes, Words &data) {
      return cub::DeviceSelect::If(room, bytes, data.in.get(), data.out.get(), data.count, data.n,
                                   IsOdd());
    });
  case Case::Indices:
    return contender(upload<Word>(n), true, [](void *room, std::size_t &bytes, Words &data) {
      return cub::DeviceSelect::If(room, bytes, thrust::counting_iterator<Word>(0), data.out.get(),
                                   data.count, data.n, IsOddAt{data.in.get()});
    });
  case Case::Sort:
    return sort<Word>(n);
  case Case::SortFloat:
    return sort<float>(n);
  case Case::SortWide:
    return sort<std::uint64_t>(n);
  case Case::SortPairs:
    return contender(upload<Word>(n), false,
                     [keys = upload<Word>(n)](void *room, std::size_t &bytes, Words &values) {
                       return cub::DeviceRadixSort::SortPairs(room, bytes, keys->in.get(),
                                                              keys->out.get(), values.in.get(),
                                                              values.out.get(), values.n);
                     });
  case Case::SortCompared:
    break;
  }
  return contender(upload<Word>(n), false, [](void *room, std::size_t &bytes, Words &data) {
    return cub::DeviceMergeSort::StableSortKeysCopy(room, bytes, data.in.get(), data.out.get(),
                                                    data.n, ByRotation());
  });
}

} // namespace perf
