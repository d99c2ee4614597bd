// The memory that compiled code and the runtime share. The device library includes this file, so
// it uses no standard header. Stored objects depend on every layout and number here.
#pragma once

namespace gpuc::abi {

using U32 = __UINT32_TYPE__;
using U64 = __UINT64_TYPE__;
using I64 = __INT64_TYPE__;

/// The bytes that a GPU thread can move at once, from an address that is a multiple of it.
inline constexpr I64 wideAccess = 16;

inline constexpr U32 mostTeamItems = 1024;
/// Each scratch starts at a multiple of it.
inline constexpr U64 scratchAlignment = 16;
/// The most scratch that a team can have on the CPU. No GPU has as much.
inline constexpr U64 mostScratchBytes = U64{256} << 10;

/// The most that an item's locals may take on the CPU, which is half of the usual stack.
inline constexpr U64 mostCpuFrameBytes = U64{4} << 20;

/// The most threads in a GPU block, but for a team's, and the exact number in a reduction's.
inline constexpr U32 blockThreads = 256;
/// A reduction needs room for this many values per block: one for each warp, and the block's own.
inline constexpr U32 partialsPerBlock = blockThreads / 32 + 1;

/// The blocks of the staged, the lanes and the matrix variant have exactly these sizes.
inline constexpr U32 stagedThreads = 32, lanesThreads = 128, matrixWarps = 4;
/// A warp of the matrix variant takes so many rows and columns.
inline constexpr U32 matrixSide = 32;
/// That variant works only in an image for this `sm_` number, on a card of the same. NVIDIA does
/// not promise the order of a matrix unit's additions, and it has been tested on no other.
inline constexpr U32 matrixArch = 90;

/// How many consecutive items a GPU thread of a reduction combines before it strides on. It fixes
/// the order of the operations, so it depends on nothing but the space.
inline constexpr U32 reductionGroup = 4;
constexpr bool reducesInGroups(U32 rank, I64 items) { return rank == 1 && items >= I64{1} << 18; }

/// The distance between a reduction's values in memory. They are copied by 32-bit words.
constexpr U64 valueStride(U64 bytes) { return (bytes + 3) / 4 * 4; }

/// Written by the first thread that fails, in memory that the host can read.
struct Failure {
  /// One more than the index of the site; 0 while nothing has failed.
  U64 site;
  I64 arguments[2];
};

/// In device memory. It serves one launch at a time.
struct Control {
  U32 failed;
  U32 finishedBlocks;
  Failure *failure;
  void *partials;
  /// Where a reduction's value goes, in memory that the host can read.
  void *result;
  /// Each call of `printf` appends its site and its arguments, a word each. A string is its length
  /// and then its characters. A record that does not fit leaves `endOfLog`, if that does.
  U64 *log;
  U64 logWords;
  U64 logUsed;
  /// On the CPU, abandons the calling thread's task.
  void (*stop)();
  /// On the CPU, under `-fgpuc-check`: announces an access to element `index`. `how` has the bits
  /// below. A call with `startsItem` comes first in each item, and has no access.
  void (*watch)(U64 site, U64 how, U64 address, U64 bytes, I64 index);
  /// The tuned variants of a reduction leave their items' values here.
  void *values;
};

inline constexpr U64 watchedWrite = 1;
inline constexpr U64 watchedAtomic = 2;
inline constexpr U64 startsItem = 4;

inline constexpr U64 endOfLog = ~U64{0};

/// What one pointer in one element of a table leads to.
struct Row {
  /// This is the pointer's value on the device. Its row has so many bytes before and after that.
  U64 address;
  U64 before;
  U64 bytes;
  /// If the row is a table itself, this is the number of the element at `address`.
  U64 firstElement;
  /// As `Slot::Kind::Shadow`.
  U64 shadow;
};

/// A `Row` for each of a table's elements follows this, and then an empty one for all other
/// numbers.
struct Directory {
  U64 count;
  /// As in `Row`, for a table that is no row.
  U64 firstElement;
};

/// What the threads of an inspector share, in device memory. An inspector runs an item's index
/// computation alone. For each granule of the inspected memory, it notes in a 32-bit *cell* of the
/// *shadow* which item has used it, and how.
struct Inspection {
  enum Round : U64 {
    FindConflict,
    /// These two look for accesses to the cell of the conflict.
    FindFirstWitness,
    FindSecondWitness
  };
  /// The low bits of a cell say what has been done to the granule.
  enum Deed : U32 {
    Read = 1,
    Write = 2,
    AtomicRead = 4,
    AtomicWrite = 8,
    /// Any number of items may store the kernel's commonest constant.
    ConstantWrite = 16
  };
  static constexpr U32 writes = Write | AtomicWrite | ConstantWrite;
  static constexpr U32 deedBits = 5, deeds = (1 << deedBits) - 1;
  /// The other bits are one more than the item's number in row-major order, or else this.
  static constexpr U32 severalItems = ~U32{0} >> deedBits;
  static constexpr U64 none = ~U64{0};

  static constexpr bool conflict(U32 done) {
    return (done & Write) != 0 || ((done & AtomicWrite) != 0 && (done & Read) != 0) ||
           ((done & ConstantWrite) != 0 && (done & deeds) != ConstantWrite);
  }

  /// The least witness is chosen, so `rank`, from 0 to 2, comes first.
  static constexpr U64 witness(U64 rank, U64 item, U64 access, U32 deed) {
    return rank << 62 | item << 32 | access << deedBits | deed;
  }
  static constexpr U32 itemOf(U64 witness) { return witness >> 32 & severalItems; }
  static constexpr U32 accessOf(U64 witness) { return static_cast<U32>(witness) >> deedBits; }

  Round round;
  I64 lower[4];
  I64 count[4];
  /// This is the lowest address of a cell with a conflict.
  U64 conflictingCell;
  U64 witnesses[2];
  /// This becomes 1 if some item has returned early, where the kernel will fail.
  U64 isCutShort;
};

/// A share of a launch on the CPU: the items from `begin` up to `end`, in row-major order. A
/// reduction stores their value in `value`. With `partials`, it combines `end` of those with
/// `init`.
struct Task {
  I64 begin;
  I64 end;
  void *value;
  void *partials;
};

using CpuEntry = void (*)(const void *parameters, const Task *task);
using CountFunction = U64 (*)(const void *object);

/// One for each source file with kernels. A constructor passes it to `__gpuc_register`.
struct BundleRecord {
  const char *bytes;
  U64 size;
  /// For each kernel, its `cpuVariants`. Before version 4 of the bundle, only the first two.
  const CpuEntry *entries;
  /// These are count functions, and the addresses of globals and of functions that kernels call.
  const void *const *hostSymbols;
  /// The runtime's own.
  void *state;
};

/// What `__gpuc_launch` gets.
struct KernelRecord {
  BundleRecord *bundle;
  U64 index;
};

} // namespace gpuc::abi
