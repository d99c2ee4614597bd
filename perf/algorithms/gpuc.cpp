// gpuc's algorithms, on buffers. Each call makes its own temporaries.
#include "perf/algorithms/cases.h"

#include <gpuc/gpuc.hpp>

namespace perf {
namespace {

template <class T> struct Data {
  explicit Data(const std::vector<T> &values)
      : in(values), out(values.size(), gpuc::uninitialized) {}

  [[nodiscard]] Bytes result() const { return bytesOf(out.read().data(), count); }
  void restore() {
    gpuc::parallel_for(in.size(), [this](std::size_t i) { out[i] = in[i]; });
  }

  gpuc::buffer<T> in, out;
  std::size_t count = in.size();
};

template <class T, class Run> Contender contender(const std::vector<T> &values, Run run) {
  const auto data = std::make_shared<Data<T>>(values);
  return {[=] { run(*data); }, [=] { return data->result(); }, {}, gpuc::synchronize};
}

template <class T> Contender scan(std::size_t n) {
  return contender(makeInput<T, true>(n),
                   [](Data<T> &data) { gpuc::inclusive_scan(data.in, data.out); });
}

template <class T, class Less = std::less<>> Contender sort(std::size_t n) {
  const auto keys = std::make_shared<Data<T>>(makeInput<T>(n));
  return {[=] { gpuc::sort(keys->out, Less()); }, [=] { return keys->result(); },
          [=] { keys->restore(); }, gpuc::synchronize};
}

Contender sortPairs(std::size_t n) {
  const auto keys = std::make_shared<Data<Word>>(makeInput<Word>(n));
  const auto values = std::make_shared<Data<Word>>(makeInput<Word>(n));
  return {[=] { gpuc::sort_by_key(keys->out, values->out); }, [=] { return values->result(); },
          [=] {
            keys->restore();
            values->restore();
          },
          gpuc::synchronize};
}

Contender reduce(std::size_t n) {
  const auto in = std::make_shared<const gpuc::buffer<Word>>(makeInput<Word>(n));
  const auto sum = std::make_shared<Word>();
  return {[=] {
            *sum = gpuc::reduce(n, Word{0}, std::plus<>(),
                                [&all = *in](std::size_t i) { return all[i]; });
          },
          [=] { return bytesOf(sum.get(), 1); },
          {}};
}

} // namespace

Contender makeGpuc(Case which, std::size_t n) {
  switch (which) {
  case Case::Reduce:
    return reduce(n);
  case Case::Scan:
    return scan<Word>(n);
  case Case::ScanFloat:
    return scan<float>(n);
  case Case::ScanDouble:
    return scan<double>(n);
  case Case::CopyIf:
    return contender(makeInput<Word>(n), [](Data<Word> &data) {
      data.count = gpuc::copy_if(data.in, data.out, IsOdd());
    });
  case Case::Indices:
    return contender(makeInput<Word>(n), [n](Data<Word> &data) {
      data.count = gpuc::copy_if(n, data.out, [&](std::size_t i) { return IsOdd()(data.in[i]); });
    });
  case Case::Sort:
    return sort<Word>(n);
  case Case::SortFloat:
    return sort<float>(n);
  case Case::SortWide:
    return sort<std::uint64_t>(n);
  case Case::SortPairs:
    return sortPairs(n);
  case Case::SortCompared:
    break;
  }
  return sort<Word, ByRotation>(n);
}

} // namespace perf
