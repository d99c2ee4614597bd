// gpuc's two sides: plain vectors, which are resident while they are timed, and raw pointers into
// the same. The kernels' files name their side `Gpuc`, and those in pointers/ compile them a
// second time.
#pragma once

#include "perf/rajaperf/contender.h"

#include <gpuc/gpuc.hpp>

#include <optional>
#include <span>

namespace perf::raja {

struct Vectors {
  template <class T> using In = std::vector<T>;
  template <class T> using Out = std::vector<T>;
  template <class T> using List = gpuc::indices;

  template <class T> static T atomicAdd(T &target, T value) {
    return gpuc::atomic_add(target, value);
  }
};

/// Results that are smaller than a page would come back after each launch if they were vectors.
struct VectorsAndBuffers : Vectors {
  template <class T> using Out = gpuc::buffer<T>;
};

/// The kernels see only pointers, into the containers of `Side`. Nothing tells gpuc that the values
/// of a list differ.
template <class Side> struct PointersInto : Pointers {
  struct Owners : Side {
    template <class T> using List = std::vector<T>;
  };

  template <class T> static T atomicAdd(T &target, T value) {
    return Side::atomicAdd(target, value);
  }
};

#ifdef PERF_RAW_POINTERS
using Gpuc = PointersInto<Vectors>;
using GpucWithBuffers = PointersInto<VectorsAndBuffers>;
#else
using Gpuc = Vectors;
using GpucWithBuffers = VectorsAndBuffers;
#endif

/// Launches an item for each value of a list. It takes the value, or the position and the value.
template <class Item> void forEachListed(const gpuc::indices &list, Index, const Item &item) {
  gpuc::parallel_for(list, item);
}

template <class T, class Item> void forEachListed(const T *list, Index count, const Item &item) {
  gpuc::parallel_for(count, [&](Index k) {
    if constexpr (std::is_invocable_v<Item, Index>)
      item(list[k]);
    else
      item(k, list[k]);
  });
}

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

/// A problem whose arrays are containers.
template <class P> class Stored {
public:
  Stored(Size size, const Arrays &arrays) : problem(size) {
    std::vector<std::function<void()>> loads;
    problem.arrays([&](auto &array, auto...) {
      loads.emplace_back([&array, &from = arrays[loads.size()]] { load(array, from); });
    });
    doAtOnce(loads);
  }

  void makeResident() {
    if constexpr (P::hasArrays)
      if (!keep)
        keep.emplace(problem);
  }

  Answer fetch(const Totals &totals) {
    keep.reset();
    Answer answer{{}, totals};
    problem.arrays([&](auto &array, Index, Role role, auto) {
      // As the vectors do, a buffer comes back, and has to go in again.
      if constexpr (requires { array.write(); })
        static_cast<void>(array.write());
      answer.arrays.push_back(role == Role::In ? nullptr : &*array.begin());
    });
    return answer;
  }

  P problem;

private:
  std::optional<gpuc::resident> keep;
};

/// `launch(problem)` is found by its argument's type. One step is never fused with the next.
template <template <class> class P, class Side> class GpucContender final : public Contender {
public:
  static constexpr const char *name = P<Side>::name;

  GpucContender(Size size, const Arrays &arrays) : stored(size, arrays) {}

  void step() override {
    stored.makeResident();
    launch(stored.problem);
    gpuc::submit();
  }

  void wait() override { gpuc::synchronize(); }
  Answer fetch() override { return stored.fetch(stored.problem.totals); }

private:
  Stored<P<Side>> stored;
};

template <template <class> class P, class Side>
class GpucContender<P, PointersInto<Side>> final : public Contender {
public:
  static constexpr const char *name = P<Side>::name;

  GpucContender(Size size, const Arrays &arrays) : stored(size, arrays), problem(size) {
    std::vector<void *> starts;
    stored.problem.arrays([&](auto &array, auto...) { starts.push_back(array.data()); });
    problem.arrays([next = starts.begin()]<class T>(T *&pointer, auto...) mutable {
      pointer = static_cast<T *>(*next++);
    });
  }

  void step() override {
    stored.makeResident();
    launch(problem);
    gpuc::submit();
  }

  void wait() override { gpuc::synchronize(); }
  Answer fetch() override { return stored.fetch(problem.totals); }

private:
  Stored<P<typename PointersInto<Side>::Owners>> stored;
  P<PointersInto<Side>> problem;
};

template <class Side, template <class> class... P> Entries gpucEntriesOf() {
  return {entryFor<GpucContender<P, Side>>()...};
}

/// The argument's type chooses the side.
Entries gpucPaperEntries(Vectors), gpucPaperEntries(PointersInto<Vectors>);
Entries gpucLoopEntries(Vectors), gpucLoopEntries(PointersInto<Vectors>);
Entries gpucNestEntries(Vectors), gpucNestEntries(PointersInto<Vectors>);
Entries gpucTeamEntries(Vectors), gpucTeamEntries(PointersInto<Vectors>);

} // namespace perf::raja
