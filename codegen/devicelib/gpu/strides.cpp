// The loops of the binned variant, in which a grid of any size strides over the space. All indices
// fit 32 bits.
#include "codegen/devicelib/gpu/block.h"

namespace gpuc::codegen {
namespace {

/// Visits this thread's share of the offsets below `count`, along one axis of the grid.
template <int Axis, class Visit> void stride(U32 count, Visit visit) {
  const U32 step = __gpu_num_blocks(Axis) * __gpu_num_threads(Axis);
#pragma clang loop unroll(disable)
  for (U32 offset = __gpu_block_id(Axis) * __gpu_num_threads(Axis) + __gpu_thread_id(Axis);
       offset < count; offset += step)
    visit(offset);
}

int indexAt(const KernelCall &call, int dimension, U32 offset) {
  return static_cast<int>(call.lower[dimension]) + static_cast<int>(offset);
}

U32 countOf(const KernelCall &call, int dimension) { return call.count[dimension]; }

/// The axes are those of the fast variant.
template <int Rank> void strideOverItems(const KernelCall &call) {
  const auto run = [&](U32 a, U32 b = 0, U32 c = 0, U32 d = 0) {
    call.item(call.slots, nullptr, indexAt(call, 0, a), indexAt(call, 1, b), indexAt(call, 2, c),
              indexAt(call, 3, d));
  };
  const auto plane = [&](auto visit) {
    stride<1>(countOf(call, Rank < 2 ? 0 : Rank - 2),
              [&](U32 y) { stride<0>(countOf(call, Rank - 1), [&](U32 x) { visit(y, x); }); });
  };
  if constexpr (Rank == 1)
    stride<0>(countOf(call, 0), run);
  else if constexpr (Rank == 2)
    plane(run);
  else if constexpr (Rank == 3)
    stride<2>(countOf(call, 0), [&](U32 z) { plane([&](U32 y, U32 x) { run(z, y, x); }); });
  else
    stride<2>(countOf(call, 0) * countOf(call, 1), [&](U32 z) {
      plane([&](U32 y, U32 x) { run(z / countOf(call, 1), z % countOf(call, 1), y, x); });
    });
}

/// The whole groups, and then the fewer than two groups' items before and after those.
void strideOverGroups(const KernelCall &call) {
  const int size = static_cast<int>(call.groupItems);
  const int lower = indexAt(call, 0, 0), end = indexAt(call, 0, countOf(call, 0));
  const int aligned = (lower + size - 1) & -size;
  const int first = aligned < end ? aligned : end;
  const U32 whole = static_cast<U32>(end - first) / size;
  stride<0>(whole, [&](U32 group) {
    call.group(call.slots, nullptr, first + static_cast<int>(group) * size);
  });
  const int skipped = static_cast<int>(whole) * size;
  stride<0>(size > 1 ? end - lower - skipped : 0, [&](U32 offset) {
    const int i = lower + static_cast<int>(offset);
    call.item(call.slots, nullptr, i < first ? i : i + skipped, 0, 0, 0);
  });
}

} // namespace

extern "C" void __gpuc_stride_groups(const KernelCall &call) { strideOverGroups(call); }
extern "C" void __gpuc_stride_1(const KernelCall &call) { strideOverItems<1>(call); }
extern "C" void __gpuc_stride_2(const KernelCall &call) { strideOverItems<2>(call); }
extern "C" void __gpuc_stride_3(const KernelCall &call) { strideOverItems<3>(call); }
extern "C" void __gpuc_stride_4(const KernelCall &call) { strideOverItems<4>(call); }

} // namespace gpuc::codegen
