// The parameters of a GPU's *sequence kernel*, which runs several launches of one file at once.
//
// Each launch is a *step*, and steps that depend on each other form a *strand*. The strands are
// independent, and each has blocks of its own. A thread takes an item through all steps of its
// strand, so what one step leaves is still in the cache for the next.
//
// The device library includes this file, and stored objects depend on every layout and number here.
#pragma once

#include "abi/kernel_abi.h"

namespace gpuc::abi {

using U16 = __UINT16_TYPE__;

inline constexpr const char *sequenceEntry = "gpuc_kernel_sequence";
inline constexpr U32 sequenceThreads = 512;
/// The kernel's one parameter has this size, and starts with a `Sequence`. Every `U16` below that
/// names a place counts bytes from there.
inline constexpr U32 sequenceBytes = 3840;
/// Each step's parameters start at a multiple of this.
inline constexpr U32 stepAlignment = 16;

struct Step {
  U32 items;
  U16 kernel;
  /// This is the place of the fast variant's parameters.
  U16 parameters;
};

/// An array of which item `k` uses just the `stride` bytes at `address + k * stride`.
struct Sweep {
  U64 address;
  U32 stride;
  U32 items;
};

struct Strand {
  /// The strand's blocks are numbered from here up to the next strand's first.
  U32 firstBlock;
  /// Each block takes so many consecutive items.
  U32 blockItems;
  /// The steps lie between these two places.
  U16 steps;
  U16 stepsEnd;
  /// The sweeps from the first place to the second are fetched ahead. Those from there to the third
  /// are dead after the strand, and need never leave the cache.
  U16 inputs;
  U16 dead;
  U16 deadEnd;
  /// Unless this is 0, the strand has one block, which ends each step before it starts the next.
  U16 isSerial;
};

/// The strands follow this.
struct Sequence {
  U32 strands;
};

} // namespace gpuc::abi
