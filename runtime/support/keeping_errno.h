// The program may read `errno` after any call of the runtime's, and its own calls must decide that.
#pragma once

#include <cerrno>

namespace gpuc::runtime {

/// Puts `errno` back as it was when this was made.
class KeepingErrno {
public:
  KeepingErrno() = default;
  KeepingErrno(const KeepingErrno &) = delete;
  KeepingErrno &operator=(const KeepingErrno &) = delete;
  ~KeepingErrno() { errno = saved; }

private:
  int saved = errno;
};

} // namespace gpuc::runtime
