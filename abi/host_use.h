// What code compiled with -fgpuc-check tells the runtime. Stored objects hold these numbers.
#pragma once

namespace gpuc::abi {

enum class HostUse : int {
  Read = 0,
  Write = 1,
  Free = 2,
  /// As `Free`, for a block from `malloc`, whose size only the C library knows.
  FreeBlock = 3,
};

} // namespace gpuc::abi
