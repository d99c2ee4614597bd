// `parallel_for` on a GPU. runtime/devices/gpu/shapes.h lays the space over the threads in the same
// way.
#include "codegen/devicelib/gpu/block.h"

namespace gpuc::codegen {
namespace {

template <int Dimension> [[gnu::always_inline]] inline U32 position() {
  return __gpu_block_id(Dimension) * __gpu_num_threads(Dimension) + __gpu_thread_id(Dimension);
}

/// A launch is split until each of its counts fits 32 bits.
[[gnu::always_inline]] inline bool isInside(U32 offset, I64 count) {
  return offset < static_cast<U32>(count);
}

[[gnu::always_inline]] inline void runGroup(const KernelCall &call) {
  const int size = static_cast<int>(call.groupItems);
  const int lower = static_cast<int>(call.lower[0]);
  const int end = lower + static_cast<int>(call.count[0]);
  const int first = (lower & -size) + static_cast<int>(position<0>()) * size;
  if (first >= lower && first + size <= end) [[likely]] {
    call.group(call.slots, nullptr, first);
  } else if (size > 1) {
#pragma clang loop unroll(disable) vectorize(disable) interleave(disable)
    for (int i = first < lower ? lower : first; i < first + size && i < end; ++i)
      call.item(call.slots, nullptr, i, 0, 0, 0);
  }
}

template <int Rank> [[gnu::always_inline]] inline void runItem(const KernelCall &call) {
  U32 offset[4] = {};
  offset[Rank - 1] = position<0>();
  if constexpr (Rank > 1)
    offset[Rank - 2] = position<1>();
  if constexpr (Rank == 3)
    offset[0] = position<2>();
  if constexpr (Rank == 4) {
    offset[0] = position<2>() / static_cast<U32>(call.count[1]);
    offset[1] = position<2>() % static_cast<U32>(call.count[1]);
  }
  if (isInside(offset[0], call.count[0]) && (Rank < 2 || isInside(offset[1], call.count[1])) &&
      (Rank < 3 || isInside(offset[2], call.count[2])) &&
      (Rank < 4 || isInside(offset[3], call.count[3])))
    call.item(call.slots, valuesOf(call), indexAt(call, call.lower[0], offset[0]),
              indexAt(call, call.lower[1], offset[1]), indexAt(call, call.lower[2], offset[2]),
              indexAt(call, call.lower[3], offset[3]));
}

} // namespace

// A kernel calls just its own, since a copy of them all would take longer to fold than to compile.
extern "C" void __gpuc_loop_groups(const KernelCall &call) { runGroup(call); }
extern "C" void __gpuc_loop_tiles(const KernelCall &call) {
  call.item(call.slots, valuesOf(call), position<0>(), position<1>(), position<2>(), 0);
}
extern "C" void __gpuc_loop_1(const KernelCall &call) { runItem<1>(call); }
extern "C" void __gpuc_loop_2(const KernelCall &call) { runItem<2>(call); }
extern "C" void __gpuc_loop_3(const KernelCall &call) { runItem<3>(call); }
extern "C" void __gpuc_loop_4(const KernelCall &call) { runItem<4>(call); }

} // namespace gpuc::codegen
