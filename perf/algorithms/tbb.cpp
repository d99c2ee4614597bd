// The baseline on the CPU: libstdc++'s parallel algorithms, which run on TBB.
#include "perf/algorithms/cases.h"

#include <algorithm>
#include <execution>
#include <numeric>

#ifndef _PSTL_PAR_BACKEND_TBB
#error "libstdc++ has not found TBB, and would run serially"
#endif

namespace perf {
namespace {

constexpr auto parallel = std::execution::par_unseq;

template <class T> struct Data {
  std::vector<T> in, out = in;
  std::size_t count = in.size();
};

template <class T, class Run>
Contender contender(std::vector<T> values, bool changesInput, Run run) {
  const auto data = std::make_shared<Data<T>>(Data<T>{std::move(values)});
  Contender made{[=] { run(*data); }, [=] { return bytesOf(data->out.data(), data->count); }, {}};
  if (changesInput)
    made.restore = [=] { data->out = data->in; };
  return made;
}

template <class T> Contender scan(std::size_t n) {
  return contender(makeInput<T, true>(n), false, [](Data<T> &data) {
    std::inclusive_scan(parallel, data.in.begin(), data.in.end(), data.out.begin());
  });
}

template <class T, class Less = std::less<>> Contender sort(std::size_t n) {
  return contender(makeInput<T>(n), true, [](Data<T> &data) {
    std::sort(parallel, data.out.begin(), data.out.end(), Less());
  });
}

} // namespace

Contender makeTbb(Case which, std::size_t n) {
  switch (which) {
  case Case::Reduce:
    return contender(makeInput<Word>(n), false, [](Data<Word> &data) {
      data.out[0] = std::reduce(parallel, data.in.begin(), data.in.end());
      data.count = 1;
    });
  case Case::Scan:
    return scan<Word>(n);
  case Case::ScanFloat:
    return scan<float>(n);
  case Case::ScanDouble:
    return scan<double>(n);
  case Case::CopyIf:
    return contender(makeInput<Word>(n), false, [](Data<Word> &data) {
      data.count =
          std::copy_if(parallel, data.in.begin(), data.in.end(), data.out.begin(), IsOdd()) -
          data.out.begin();
    });
  case Case::Sort:
    return sort<Word>(n);
  case Case::SortFloat:
    return sort<float>(n);
  case Case::SortWide:
    return sort<std::uint64_t>(n);
  case Case::SortCompared:
    return sort<Word, ByRotation>(n);
  case Case::Indices:
  case Case::SortPairs:
    break;
  }
  // The standard library has no such algorithm.
  return {};
}

} // namespace perf
