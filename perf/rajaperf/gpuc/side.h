// gpuc's side: plain vectors, which are resident while they are timed.
#pragma once

#include "perf/rajaperf/contender.h"

#include <gpuc/gpuc.hpp>

#include <optional>

namespace perf::raja {

struct Gpuc {
  template <class T> using In = std::vector<T>;
  template <class T> using Out = std::vector<T>;
  template <class T> using List = gpuc::indices;

  static void atomicAdd(double &target, double value) { gpuc::atomic_add(target, value); }
};

/// Each gives an array its first values, when the returned work is done.
std::function<void()> loader(std::vector<double> &to, const Array &from);
std::function<void()> loader(std::vector<int> &to, const Array &from);
std::function<void()> loader(gpuc::indices &to, const Array &from);
void doAtOnce(const std::vector<std::function<void()>> &work);

/// `launch(problem)` is found by its argument's type.
template <template <class> class P> class GpucContender final : public Contender {
public:
  static constexpr const char *name = P<Gpuc>::name;

  GpucContender(Size size, const Arrays &arrays) : problem(size) {
    std::vector<std::function<void()>> loads;
    problem.arrays(
        [&](auto &array, auto...) { loads.push_back(loader(array, arrays[loads.size()])); });
    doAtOnce(loads);
  }

  void step() override {
    if constexpr (P<Gpuc>::hasArrays)
      if (!keep)
        keep.emplace(problem);
    launch(problem);
  }

  void wait() override { gpuc::synchronize(); }

  Answer fetch() override {
    keep.reset();
    Answer answer{{}, problem.totals};
    problem.arrays([&](auto &array, Index, Role role, auto) {
      answer.arrays.push_back(role == Role::In ? nullptr : &*array.begin());
    });
    return answer;
  }

private:
  P<Gpuc> problem;
  std::optional<gpuc::resident> keep;
};

template <template <class> class... P> Entries gpucEntriesOf() {
  return {entryFor<GpucContender<P>>()...};
}

Entries gpucPaperEntries();
Entries gpucLoopEntries();
Entries gpucNestEntries();

} // namespace perf::raja
