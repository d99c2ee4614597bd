// One task of `parallel_for` or `reduce` on the CPU. The innermost loop runs along a row, which is
// what the vectoriser needs.
#include "codegen/devicelib/kernel.h"

namespace gpuc::codegen {
namespace {

/// The items that differ only in their last index.
class Row {
public:
  [[gnu::always_inline]] Row(const KernelCall &kernel, U64 number)
      : call(kernel), i2(take(2, kernel.lower[2], kernel.count[2], number)),
        i1(take(1, kernel.lower[1], kernel.count[1], number)),
        i0(kernel.lower[0] + static_cast<I64>(number)) {}

  [[gnu::always_inline]] void run(I64 i, void *value) const {
    call.item(call.slots, value, call.rank == 1 ? i : i0, call.rank == 2 ? i : i1,
              call.rank == 3 ? i : i2, i);
  }

  [[gnu::always_inline]] void advance() {
    if (carries(2, call.lower[2], call.count[2], i2) &&
        carries(1, call.lower[1], call.count[1], i1))
      ++i0;
  }

private:
  [[gnu::always_inline]] I64 take(U64 dimension, I64 lower, I64 count, U64 &number) const {
    if (dimension + 1 >= call.rank)
      return 0;
    const U64 offset = number % count;
    number /= count;
    return lower + static_cast<I64>(offset);
  }

  [[gnu::always_inline]] bool carries(U64 dimension, I64 lower, I64 count, I64 &index) const {
    if (dimension + 1 >= call.rank)
      return true;
    const bool wraps = index + 1 == lower + count;
    index = wraps ? lower : index + 1;
    return wraps;
  }

  const KernelCall &call;
  I64 i2;
  I64 i1;
  I64 i0;
};

[[gnu::always_inline]] inline I64 last(const KernelCall &call, const I64 (&values)[4]) {
  // Reading all four keeps each at a constant address, so that the call dissolves into registers.
  const I64 a = values[0], b = values[1], c = values[2], d = values[3];
  return call.rank == 1 ? a : call.rank == 2 ? b : call.rank == 3 ? c : d;
}

template <class Visit>
[[gnu::always_inline]] inline void forEachRow(const KernelCall &call, Visit visit) {
  const I64 lower = last(call, call.lower);
  const I64 length = last(call, call.count);
  I64 left = call.task->end - call.task->begin;
  const I64 first = call.rank == 1 ? 0 : call.task->begin / length;
  I64 offset = call.task->begin - first * length;
  for (Row row(call, first);; row.advance(), offset = 0) {
    const I64 count = call.rank == 1 || left < length - offset ? left : length - offset;
    [[clang::always_inline]] visit(row, lower + offset, lower + offset + count);
    left -= count;
    if (left == 0)
      return;
  }
}

/// The optimiser sees that neighbouring items use neighbouring elements only if their indices are
/// counted in the kernel's own type, without overflow.
[[gnu::always_inline]] inline I64 indexAfter(const KernelCall &call, I64 index, int steps) {
  return call.isNarrow ? static_cast<int>(index) + steps : index + steps;
}

[[gnu::always_inline]] inline void accumulate(const KernelCall &call, void *value, bool &isFirst) {
  if (isFirst)
    __builtin_memcpy(call.total, value, call.valueBytes);
  else
    call.combine(call.slots, call.total, value);
  isFirst = false;
}

[[gnu::always_inline]] inline void *valueAt(const KernelCall &call, void *values, U64 index) {
  return static_cast<char *>(values) + index * abi::valueStride(call.valueBytes);
}

/// Consecutive items of a flat space, for which only the first divides.
class FlatRow {
public:
  /// `room` is apart from the row, which must dissolve before the kernel's functions can be
  /// inlined.
  [[gnu::always_inline]] FlatRow(const KernelCall &kernel, I64 index, I64 (&room)[mostRowDivisions])
      : call(kernel), first(index), results(room) {}

  /// Returns how many items before `end` belong to the row. If that is one, it must not use `run`.
  [[gnu::always_inline]] int start(I64 end) {
    const I64 room = call.startRow(call.slots, first, results);
    const I64 most = end - first < longest ? end - first : longest;
    return static_cast<int>(room < most ? room + 1 : most);
  }

  [[gnu::always_inline]] void run(int steps, void *value) const {
    call.rowItem(call.slots, value, indexAfter(call, first, steps), 0, 0, 0, results, steps);
  }

private:
  static constexpr I64 longest = 1 << 30;

  const KernelCall &call;
  I64 first;
  I64 *results;
};

/// Where rows are very short, finding each costs more than it saves. This says how many items to
/// run as they are written, in place of such a row.
class ShortRows {
public:
  [[gnu::always_inline]] I64 next(I64 few) { return ++inSuccession < 8 ? few : 512; }
  [[gnu::always_inline]] void end() { inSuccession = 0; }

private:
  I64 inSuccession = 0;
};

/// Adds whole steps of the lanes in a flat space, and returns the first index that it has left out.
[[gnu::always_inline]] inline I64 stepLanesInRows(const KernelCall &call, const Row &space, I64 i,
                                                  I64 end) {
  constexpr int lanes = cpuLanes;
  const auto step = [&](auto run) {
    for (int lane = 0; lane < lanes; ++lane) {
      [[clang::always_inline]] run(lane);
      call.combine(call.slots, valueAt(call, call.lanes, lane), call.next);
    }
  };
  end -= (end - i) % lanes;
  for (ShortRows shortRows; i < end;) {
    I64 results[mostRowDivisions];
    FlatRow row(call, i, results);
    if (const int length = row.start(end) & -lanes; length != 0) {
#pragma clang loop vectorize(disable) interleave(disable) unroll(disable)
      for (int done = 0; done < length; done += lanes) [[clang::always_inline]]
        step([&](int lane) { row.run(done + lane, call.next); });
      i += length;
      shortRows.end();
      continue;
    }
    const I64 count = shortRows.next(lanes);
#pragma clang loop vectorize(disable) interleave(disable) unroll(disable)
    for (const I64 stop = end - i < count ? end : i + count; i < stop; i += lanes)
        [[clang::always_inline]]
      step([&](int lane) { space.run(indexAfter(call, i, lane), call.next); });
  }
  return i;
}

/// Returns the first index that it has left out.
template <bool InRows>
[[gnu::always_inline]] inline I64 reduceInLanes(const KernelCall &call, const Row &row, I64 i,
                                                I64 end, bool &isFirst) {
  constexpr I64 lanes = cpuLanes;
  for (int lane = 0; lane < lanes; ++lane)
    row.run(indexAfter(call, i, lane), valueAt(call, call.lanes, lane));
  if constexpr (InRows) {
    i = stepLanesInRows(call, row, i + lanes, end);
  } else {
    // The lanes are the vector. Vectorising across these steps too would only shuffle them.
#pragma clang loop vectorize(disable) interleave(disable)
    for (i += lanes; end - i >= lanes; i += lanes) {
      for (int lane = 0; lane < lanes; ++lane) {
        row.run(indexAfter(call, i, lane), call.next);
        call.combine(call.slots, valueAt(call, call.lanes, lane), call.next);
      }
    }
  }
  for (I64 lane = 0; lane < lanes; ++lane)
    accumulate(call, valueAt(call, call.lanes, lane), isFirst);
  return i;
}

template <bool InRows> [[gnu::always_inline]] inline void reduce(const KernelCall &call) {
  if (call.task->partials) {
    call.initial(call.slots, call.total);
#pragma clang loop unroll(disable)
    for (I64 k = 0; k < call.task->end; ++k)
      call.combine(call.slots, call.total, valueAt(call, call.task->partials, k));
  } else {
    bool isFirst = true;
    forEachRow(call, [&](const Row &row, I64 i, I64 end) {
      if (reducesInLanes(call.valueBytes) && static_cast<U64>(end - i) >= 4 * cpuLanes)
        i = reduceInLanes<InRows>(call, row, i, end, isFirst);
#pragma clang loop unroll(disable)
      for (; i < end; ++i) {
        row.run(i, call.next);
        accumulate(call, call.next, isFirst);
      }
    });
  }
  __builtin_memcpy(call.task->value, call.total, call.valueBytes);
}

} // namespace

extern "C" void __gpuc_loop(const KernelCall &call) {
  forEachRow(call, [&](const Row &row, I64 begin, I64 end) {
    for (I64 i = begin; i < end; ++i)
      row.run(i, nullptr);
  });
}

/// The same with the last index in an `int`, which may not hold `end`. See `indexAfter`.
extern "C" void __gpuc_loop_narrow(const KernelCall &call) {
  forEachRow(call, [&](const Row &row, I64 begin, I64 end) {
    for (int i = static_cast<int>(begin);; ++i) {
      row.run(i, nullptr);
      if (i == static_cast<int>(end - 1))
        return;
    }
  });
}

/// The same for a flat space, whose kernel divides its index.
extern "C" void __gpuc_loop_rows(const KernelCall &call) {
  constexpr int shortest = 4;
  const I64 end = call.lower[0] + call.task->end;
  ShortRows shortRows;
  for (I64 i = call.lower[0] + call.task->begin; i < end;) {
    I64 results[mostRowDivisions];
    FlatRow row(call, i, results);
    const int length = row.start(end);
    if (length >= shortest) {
      for (int steps = 0; steps < length; ++steps)
        row.run(steps, nullptr);
      i += length;
      shortRows.end();
      continue;
    }
    const I64 count = shortRows.next(length);
#pragma clang loop vectorize(disable) interleave(disable) unroll(disable)
    for (const I64 stop = end - i < count ? end : i + count; i < stop; ++i)
      call.item(call.slots, nullptr, i, 0, 0, 0);
  }
}

extern "C" void __gpuc_reduce(const KernelCall &call) { reduce<false>(call); }
extern "C" void __gpuc_reduce_rows(const KernelCall &call) { reduce<true>(call); }

} // namespace gpuc::codegen
