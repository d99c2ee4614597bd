// What glibc's allocator has handed out.
#pragma once

#include <malloc.h>

inline auto heapStatistics() {
#if __GLIBC_PREREQ(2, 33)
  return mallinfo2();
#else
  return mallinfo();
#endif
}
