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

[[noreturn, gnu::always_inline]] inline void endThread(abi::Control &) {
  deviceFence();
  __gpu_exit();
}

} // namespace gpuc::codegen
