// What a generated entry function hands to the device library's loops. The library is inlined, and
// all but the space and the control block folds to constants. Like the rest of the library, this
// file uses no standard header.
#pragma once

#include "abi/kernel_abi.h"

namespace gpuc::codegen {

using abi::I64;
using abi::U32;
using abi::U64;

/// On the CPU, a reduction of small values keeps this many running totals, so that it vectorises.
inline constexpr U64 cpuLanes = 8;
constexpr bool reducesInLanes(U64 valueBytes) { return valueBytes <= 64; }

/// On the CPU, the first item of a row does at most so many divisions for the others.
inline constexpr U64 mostRowDivisions = 16;
/// So many lanes of a GPU exchange the values of a reduction whose items are spread.
inline constexpr U32 spreadLanes = 32;

/// Every member is one 64-bit word.
struct KernelCall {
  /// The kernel's slots, which each of its functions takes first.
  void *slots;
  abi::Control *control;
  void (*item)(void *slots, void *value, I64, I64, I64, I64);
  /// Runs `groupItems` items from `first` on, with wide accesses. It may be null.
  void (*group)(void *slots, void *value, I64 first);
  /// Divides for the item `first`, and returns how many later items can count on from its
  /// `results`. If there are any, `rowItem` runs that item and them, each given its distance from
  /// `first`.
  I64 (*startRow)(void *slots, I64 first, I64 *results);
  void (*rowItem)(void *slots, void *value, I64, I64, I64, I64, const I64 *results, int steps);
  /// Runs `reductionGroup` items that lie `spreadLanes` apart, and stores a value for each. In
  /// several dimensions, `first` is a position in row-major order, and they lie `step` apart.
  void (*spreadItems)(void *slots, void *values, I64 first, I64 step, I64, I64);
  /// The staged variant tells it whether the thread has an item, and the lanes variant gives it the
  /// logarithm of the item's lanes.
  void (*sharedItem)(void *slots, void *values, I64, I64, I64, I64, U32);
  /// These seven are as in codegen/tuning/loops/matrix.h. The lanes variant has the first too.
  U64 (*rounds)(void *slots, void *values, I64, I64, I64, I64);
  double (*start)(void *slots, void *values, I64, I64, I64, I64);
  double (*left)(void *slots, void *values, I64, I64, I64, I64, U64 round);
  double (*right)(void *slots, void *values, I64, I64, I64, I64, U64 round);
  void (*finish)(void *slots, void *values, I64, I64, I64, I64, double sum);
  U64 rows;
  U64 columns;
  void (*combine)(void *slots, void *total, void *value);
  void (*initial)(void *slots, void *value);
  U64 rank;
  U64 teamItems;
  U64 groupItems;
  /// The groups of a reduction whose loads a thread has in flight together.
  U64 groupsAtOnce;
  /// Whether every index fits an `int`; on the CPU, whether the last one does.
  U64 isNarrow;
  U64 canFail;
  U64 valueBytes;
  /// Each is room for a value; `lanes` for `cpuLanes` of them.
  void *total;
  void *part;
  void *next;
  void *lanes;
  const abi::Task *task;
  /// A step of a sequence runs only the item at this position in row-major order.
  U64 position;
  I64 lower[4];
  I64 count[4];
};

[[gnu::always_inline]] inline I64 indexAt(const KernelCall &call, I64 lower, U32 offset) {
  return call.isNarrow ? static_cast<int>(lower) + static_cast<int>(offset) : lower + offset;
}

} // namespace gpuc::codegen
