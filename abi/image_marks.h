// What an image can do beyond what its descriptors say. It defines a symbol for each ability.
//
// An ability only saves time, and the runtime does without it where a stored image lacks the
// symbol. So a new one needs no new bundle version. The device library includes this file, and
// stored objects depend on it.
#pragma once

#include "abi/kernel_abi.h"

namespace gpuc::abi {

/// Each kernel begins by waiting until the writes of the kernel before it can be seen.
inline constexpr const char *earlyStartMark = "gpuc_mark_early_start";

/// The last thing that a reduction does is to store 1 in the `U32` after its result, if
/// `hasEndFlag`. All its other writes can be seen by then, unless a thread has failed.
inline constexpr const char *endFlagMark = "gpuc_mark_end_flag";

/// True if the runtime leaves room for the flag after a value of this size.
constexpr bool hasEndFlag(U64 valueBytes) { return valueBytes != 0 && valueBytes <= 1024; }

} // namespace gpuc::abi
