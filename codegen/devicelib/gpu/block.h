// What the library knows of a GPU's threads. The build takes <vendor.h> from the vendor's folder,
// and it defines:
//
// - `barrier` for a block, and `deviceFence`, which orders a thread's accesses for all blocks;
// - `countArrival`, which adds 1 and returns the old count. What each thread has written before its
//   call is visible to those that call later, and to their blocks after a barrier;
// - `warpLanes`, and `shuffleDown`, which all lanes of a warp call together;
// - `Lanes` and the operations on whichever lanes are active, for atomics.cpp;
// - `hasLostLanes`, for failures that are not recorded yet, and the attributes
// `GPUC_RECORDS_FAILURE`;
// - `opaque`, which returns its word, and may keep the optimiser from knowing that;
// - `prefetch`, which starts to bring a line into the cache, or does nothing;
// - `flagEnd`, which follows a reduction's last write. The host may take it for the kernel's end.
#pragma once

#include <vendor.h>

namespace gpuc::codegen {

inline U32 threadInBlock() {
  return __gpu_thread_id(0) +
         __gpu_num_threads(0) * (__gpu_thread_id(1) + __gpu_num_threads(1) * __gpu_thread_id(2));
}

inline U32 threadsInBlock() {
  return __gpu_num_threads(0) * __gpu_num_threads(1) * __gpu_num_threads(2);
}

/// Returns where a reduction's tuned variant leaves its values, and null for a loop.
[[gnu::always_inline]] inline void *valuesOf(const KernelCall &call) {
  return call.valueBytes != 0 ? call.control->values : nullptr;
}

struct Indices {
  I64 at[4];
};

// These two serve the variants whose spaces have fewer than 2^31 items.

[[gnu::always_inline]] inline U32 itemCount(const KernelCall &call) {
  return call.count[0] * call.count[1] * call.count[2] * call.count[3];
}

/// Returns the indices of the item at a position in row-major order.
[[gnu::always_inline]] inline Indices indicesAt(const KernelCall &call, U32 position) {
  Indices item{};
#pragma clang loop unroll(full)
  for (U32 d = 3; d != 0; --d) {
    item.at[d] = indexAt(call, call.lower[d], position % static_cast<U32>(call.count[d]));
    position /= static_cast<U32>(call.count[d]);
  }
  item.at[0] = indexAt(call, call.lower[0], position);
  return item;
}

[[noreturn, gnu::always_inline]] inline void endThread(abi::Control &) {
  deviceFence();
  __gpu_exit();
}

} // namespace gpuc::codegen
