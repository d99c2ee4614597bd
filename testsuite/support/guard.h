// Lets a test see where data is, without moving it.
#pragma once

#include <gpuc/gpuc.hpp>

#include <cerrno>
#include <sys/syscall.h>
#include <unistd.h>

inline constexpr std::size_t pageBytes = 4096;

inline bool worksInPlace() { return gpuc::device_name() == "cpu"; }

/// Returns true if the guard has closed the page, whose values are then on the device alone.
inline bool isStale(const void *address) {
  // The instruction is `syscall`. Under that name, gpuc would bring the data back before it.
  long result = SYS_access;
  asm volatile(".byte 0x0f, 0x05" : "+a"(result) : "D"(address), "S"(0) : "rcx", "r11");
  return result == -EFAULT;
}

/// gpuc knows nothing of this function's effects.
inline void callForeignCode() { getppid(); }
