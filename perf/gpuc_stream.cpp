// The operations as a user of gpuc writes them.
#include "perf/stream.h"

#include <gpuc/gpuc.hpp>

namespace perf {
namespace {

template <class T, class Array> class GpucStream final : public Stream<T> {
public:
  explicit GpucStream(const Arrays<T> &arrays)
      : n(arrays.a.size()), a(arrays.a), b(arrays.b), c(arrays.c), scalar(arrays.scalar) {}

  void run(Operation operation) override {
    switch (operation) {
    case Operation::Copy:
      gpuc::parallel_for(n, [&](std::size_t i) { c[i] = a[i]; });
      break;
    case Operation::Mul:
      gpuc::parallel_for(n, [&](std::size_t i) { c[i] = scalar * a[i]; });
      break;
    case Operation::Add:
      gpuc::parallel_for(n, [&](std::size_t i) { c[i] = a[i] + b[i]; });
      break;
    case Operation::Triad:
      gpuc::parallel_for(n, [&](std::size_t i) { c[i] = a[i] + scalar * b[i]; });
      break;
    case Operation::Dot:
      total = gpuc::reduce(n, T{0}, std::plus<>{}, [&](std::size_t i) { return a[i] * b[i]; });
      break;
    }
  }

  void wait() override { gpuc::synchronize(); }

  [[nodiscard]] std::vector<T> output() const override {
    const auto current = keep.read(c);
    return {current.begin(), current.end()};
  }

  [[nodiscard]] T sum() const override { return total; }

private:
  std::size_t n;
  Array a, b, c;
  T scalar;
  T total = 0;
  gpuc::resident keep{a, b, c};
};

} // namespace

template <class T> std::unique_ptr<Stream<T>> makeGpucStream(const Arrays<T> &arrays) {
  return std::make_unique<GpucStream<T, std::vector<T>>>(arrays);
}

std::unique_ptr<Stream<float>> makeGpucStreamOnBuffers(const Arrays<float> &arrays) {
  return std::make_unique<GpucStream<float, gpuc::buffer<float>>>(arrays);
}

template std::unique_ptr<Stream<float>> makeGpucStream(const Arrays<float> &);
template std::unique_ptr<Stream<double>> makeGpucStream(const Arrays<double> &);

} // namespace perf
