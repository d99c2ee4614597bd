// The five operations of the STREAM benchmark, as each contender offers them.
#pragma once

#include <memory>
#include <vector>

namespace perf {

/// Every operation reads `a`, or `a` and `b`, so repeating it changes nothing.
enum class Operation {
  Copy,  ///< c = a
  Mul,   ///< c = scalar * a
  Add,   ///< c = a + b
  Triad, ///< c = a + scalar * b
  Dot,   ///< sum = a . b
};

template <class T> struct Arrays {
  std::vector<T> a, b, c;
  T scalar;
};

/// Holds its own copy of the arrays, on its device.
template <class T> class Stream {
public:
  /// Ending a residency copies data, which can fail.
  virtual ~Stream() noexcept(false) = default;

  /// May return before the work is done, except for `Dot`, whose sum the host then has.
  virtual void run(Operation operation) = 0;
  virtual void wait() = 0;

  [[nodiscard]] virtual std::vector<T> output() const = 0;
  [[nodiscard]] virtual T sum() const = 0;
};

template <class T> std::unique_ptr<Stream<T>> makeGpucStream(const Arrays<T> &arrays);
std::unique_ptr<Stream<float>> makeGpucStreamOnBuffers(const Arrays<float> &arrays);
template <class T> std::unique_ptr<Stream<T>> makeCudaStream(const Arrays<T> &arrays, int device);

/// Offers `Triad` only.
template <class T> std::unique_ptr<Stream<T>> makeOpenMpStream(const Arrays<T> &arrays);

} // namespace perf
