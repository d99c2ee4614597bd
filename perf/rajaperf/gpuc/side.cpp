#include "perf/rajaperf/gpuc/side.h"

#include <span>
#include <thread>

namespace perf::raja {
namespace {

template <class T> std::span<const T> elementsOf(const Array &array) {
  return {static_cast<const T *>(array.memory.get()), array.count};
}

} // namespace

std::function<void()> loader(std::vector<double> &to, const Array &from) {
  return [&to, all = elementsOf<double>(from)] { to.assign(all.begin(), all.end()); };
}

std::function<void()> loader(std::vector<int> &to, const Array &from) {
  return [&to, all = elementsOf<int>(from)] { to.assign(all.begin(), all.end()); };
}

std::function<void()> loader(gpuc::indices &to, const Array &from) {
  return [&] {
    to = from.elementBytes == sizeof(int) ? gpuc::indices(elementsOf<int>(from))
                                          : gpuc::indices(elementsOf<Index>(from));
  };
}

void doAtOnce(const std::vector<std::function<void()>> &work) {
  const std::vector<std::jthread> threads(work.begin(), work.end());
}

Entries gpucEntries() {
  Entries all;
  for (const Entries &group : {gpucPaperEntries(), gpucLoopEntries(), gpucNestEntries()})
    all.insert(all.end(), group.begin(), group.end());
  return all;
}

} // namespace perf::raja
