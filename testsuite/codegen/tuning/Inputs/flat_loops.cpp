// Loops that divide their index, against serial ones.
#include "flat_cases.h"

#include <gpuc/gpuc.hpp>

namespace {

/// The gaps in `out` keep the kernel from getting a group, and the sum shows an item that runs
/// twice.
template <class Index> void check(const char *name, Index lower, Index count, Index n, auto value) {
  std::vector<Word> out(2 * count, 1), wanted = out;
  gpuc::parallel_for(gpuc::range{lower, lower + count},
                     [&](Index k) { out[2 * (k - lower)] += value(k); });
  for (Index k = 0; k < count; ++k)
    wanted[2 * k] += value(lower + k);
  expect(out == wanted, name, lower, count, n);
}

template <class Index> void checkForms(Index lower, Index count, Index n) {
  const Index m = 23, plane = n < 50'000 ? n * m : n;
  // The kernel must not know this divisor as a constant.
  Index none = 0;
  check("two digits", lower, count, n, [=](Index k) { return mix(k / n + 2, k % n + 2, k); });
  check("three digits", lower, count, n,
        [=](Index k) { return mix(k / plane, k / n % m, k % n, k % plane / n); });
  check("a subtraction and neighbours", lower, count, n, [=](Index k) {
    const Index row = k / n, column = k - row * n;
    return mix(row, column, (column + 1) % n, (row + 1) % m, none != 0 ? k / none : 0);
  });
  check("constants and conversions", lower, count, n, [=](Index k) {
    const unsigned wraps = static_cast<unsigned>(k) - 1000;
    return mix(k / 100, k % 100, k % 3, wraps / 100, Word{wraps} % 4001);
  });
}

void checkProduct(int rows, int n, int extra) {
  const int depth = 9 + extra, count = rows * n + extra;
  std::vector<Word> a((rows + 1) * depth), b(depth * n), c(count), wanted(count);
  for (std::vector<Word> *factor : {&a, &b})
    for (std::size_t k = 0; k < factor->size(); ++k)
      (*factor)[k] = mix(k, factor->size());
  const auto element = [&](int at) {
    Word sum = 0;
    for (int k = 0; k < depth; ++k)
      sum += a[at / n * depth + k] * b[k * n + at % n];
    return sum;
  };
  gpuc::parallel_for(count, [&](int at) { c[at] += element(at); });
  for (int at = 0; at < count; ++at)
    wanted[at] = element(at);
  expect(c == wanted, "a product", 0, count, n);
}

} // namespace

int main(int argc, char **) {
  // A card runs tiles only in a space that is large for it. An argument asks for a small one.
  const int count = argc == 1 && !gpuc::device_name().starts_with("cpu") ? 400'003 : 5003;
  forEachCase<int>(count, checkForms<int>);
  forEachCase<unsigned>(count, checkForms<unsigned>);
  forEachCase<long>(count, checkForms<long>);
  forEachCase<std::size_t>(count, checkForms<std::size_t>);
  checkProduct(count / 100, 100, 0);
  checkProduct(count / 37, 37, 5);
  std::printf("%d failures\n", failures);
}
