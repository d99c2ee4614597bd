#include "perf/sequences/problems.h"

#include <gpuc/gpuc.hpp>

namespace perf::sequences {
namespace {

struct Gpuc {
  template <class T> using Array = gpuc::buffer<T>;
  using Scratch = FreshScratch<Gpuc>;

  template <class T> static Array<T> make(int count) {
    return Array<T>(count, gpuc::uninitialized);
  }
  static Array<int> copyOf(const std::vector<int> &values) { return Array<int>(values); }
  template <class Item> static void each(int count, const Item &item) {
    gpuc::parallel_for(count, item);
  }
  template <class Item> static void each(int rows, int columns, const Item &item) {
    gpuc::parallel_for(gpuc::grid{rows, columns}, item);
  }
  template <class Item> static double sum(int count, const Item &item) {
    return gpuc::reduce(count, 0.0, std::plus<>(), item);
  }
  static void wait() { gpuc::synchronize(); }
  static void endStep() { gpuc::submit(); }
};

} // namespace

std::vector<Entry> gpucEntries(bool isSmall) { return entriesOf<Gpuc>(isSmall); }

} // namespace perf::sequences
