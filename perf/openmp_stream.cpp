// The baseline on the CPU.
#include "perf/stream.h"

#include <stdexcept>

namespace perf {
namespace {

template <class T> class OpenMpStream final : public Stream<T> {
public:
  explicit OpenMpStream(const Arrays<T> &arrays) : arrays(arrays) {}

  void run(Operation operation) override {
    if (operation != Operation::Triad)
      refuse();
    const std::size_t n = arrays.a.size();
    const T scalar = arrays.scalar;
    const T *a = arrays.a.data(), *b = arrays.b.data();
    T *c = arrays.c.data();
#pragma omp parallel for simd schedule(static) firstprivate(scalar, a, b, c)
    for (std::size_t i = 0; i < n; ++i)
      c[i] = a[i] + scalar * b[i];
  }

  void wait() override {}
  [[nodiscard]] std::vector<T> output() const override { return arrays.c; }
  [[nodiscard]] T sum() const override { refuse(); }

private:
  [[noreturn]] static void refuse() {
    throw std::logic_error("the OpenMP baseline has only triad");
  }

  Arrays<T> arrays;
};

} // namespace

template <class T> std::unique_ptr<Stream<T>> makeOpenMpStream(const Arrays<T> &arrays) {
  return std::make_unique<OpenMpStream<T>>(arrays);
}

template std::unique_ptr<Stream<float>> makeOpenMpStream(const Arrays<float> &);
template std::unique_ptr<Stream<double>> makeOpenMpStream(const Arrays<double> &);

} // namespace perf
