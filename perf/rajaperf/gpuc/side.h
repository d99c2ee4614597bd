// gpuc's side: plain vectors, which are resident while they are timed.
#pragma once

#include "perf/rajaperf/contender.h"

#include <gpuc/gpuc.hpp>

#include <optional>
#include <span>

namespace perf::raja {

struct Gpuc {
  template <class T> using In = std::vector<T>;
  template <class T> using Out = std::vector<T>;
  template <class T> using List = gpuc::indices;

  template <class T> static T atomicAdd(T &target, T value) {
    return gpuc::atomic_add(target, value);
  }
};

/// Results that are smaller than a page would come back after each launch if they were vectors.
struct GpucWithBuffers : Gpuc {
  template <class T> using Out = gpuc::buffer<T>;
};

template <class T> std::span<const T> elementsOf(const Array &array) {
  return {static_cast<const T *>(array.memory.get()), array.count};
}

template <class T> void load(std::vector<T> &to, const Array &from) {
  to.assign(elementsOf<T>(from).begin(), elementsOf<T>(from).end());
}

template <class T> void load(gpuc::buffer<T> &to, const Array &from) {
  to = gpuc::buffer<T>(elementsOf<T>(from));
}

void load(gpuc::indices &to, const Array &from);

/// `launch(problem)` is found by its argument's type.
template <template <class> class P, class Side = Gpuc>
class GpucContender final : public Contender {
public:
  static constexpr const char *name = P<Gpuc>::name;

  GpucContender(Size size, const Arrays &arrays) : problem(size) {
    std::vector<std::function<void()>> loads;
    problem.arrays([&](auto &array, auto...) {
      loads.emplace_back([&array, &from = arrays[loads.size()]] { load(array, from); });
    });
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
      // As the vectors do, a buffer comes back, and has to go in again.
      if constexpr (requires { array.write(); })
        static_cast<void>(array.write());
      answer.arrays.push_back(role == Role::In ? nullptr : &*array.begin());
    });
    return answer;
  }

private:
  P<Side> problem;
  std::optional<gpuc::resident> keep;
};

template <template <class> class... P> Entries gpucEntriesOf() {
  return {entryFor<GpucContender<P>>()...};
}

Entries gpucPaperEntries();
Entries gpucLoopEntries();
Entries gpucNestEntries();
Entries gpucTeamEntries();

} // namespace perf::raja
