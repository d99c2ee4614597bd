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

using U8 = __UINT8_TYPE__;
using U16 = __UINT16_TYPE__;

inline constexpr const char *sequenceEntry = "gpuc_kernel_sequence";
/// A block has either of these numbers of threads.
inline constexpr U32 skipItems = 256, mostSequenceThreads = 2 * skipItems;
/// The kernel's one parameter has this size, and starts with a `Sequence`. Every `U16` below that
/// names a place counts bytes from there.
inline constexpr U32 sequenceBytes = 3840;
/// Each step's parameters start at a multiple of this.
inline constexpr U32 stepAlignment = 16;

/// A block follows a list of these.
struct Order {
  enum Sequel : U8 { NextOrder, Barrier, End };

  /// Only the items at lower positions exist.
  U32 items;
  U8 kernel;
  /// The fast variant's parameters are at this multiple of `stepAlignment`.
  U8 parameters;
  /// Each thread takes the item so many times `skipItems` beyond its first.
  U8 skips;
  Sequel sequel = NextOrder;
};

/// With more inputs than this, a thread has enough loads in flight by itself.
inline constexpr U32 mostSweeps = 4;

/// An array of which item `k` reads just the `stride` bytes at `address + k * stride`.
struct Sweep {
  U64 address;
  U32 stride;
  U32 items;
};

struct Strand {
  /// The strand's blocks are numbered from here up to the next strand's first.
  U32 firstBlock;
  /// This is the place of the first `Order`.
  U16 orders;
  /// Each block takes so many times `skipItems` consecutive items.
  U8 skips;
  /// So many `Sweep`s lie before the orders. A block fetches its parts of them ahead.
  U8 sweeps;
};

/// The strands follow this.
struct Sequence {
  U64 strands;
};

} // namespace gpuc::abi
