// What an image can do beyond what its descriptors say. It defines a symbol for each ability.
//
// A runtime that knows nothing of one runs the image rightly all the same. So these are not in the
// manifest, where they would keep an older runtime in the process from reading the bundle. The
// device library includes this file, and stored objects depend on it.
#pragma once

#include "abi/kernel_abi.h"

namespace gpuc::abi {

/// Each kernel begins by waiting until the writes of the kernel before it can be seen.
inline constexpr const char *earlyStartMark = "gpuc_mark_early_start";

/// The last thing that a reduction does is to store 1 in the `U32` after its result, if
/// `hasEndFlag`. All its other writes can be seen by then, unless a thread has failed.
inline constexpr const char *endFlagMark = "gpuc_mark_end_flag";

/// Every runtime has room for the flag after a value of this size.
constexpr bool hasEndFlag(U64 valueBytes) { return valueBytes != 0 && valueBytes <= 1024; }

} // namespace gpuc::abi
