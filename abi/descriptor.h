// A descriptor tells the runtime how to launch one kernel on one kind of target: what to read from
// the closure, what to copy, and where each value goes among the kernel's parameters.
//
// The host memory that a closure reaches is a tree of *objects*. Object 0 is the closure, and every
// other is what a pointer within its parent points to. Only the objects that the kernel uses are
// listed, and only the listed bytes of them are ever read.
//
// Stored objects hold these structures in the order of their `fields`. A change to either needs a
// new bundle version and a reader for the old one.
#pragma once

#include "abi/footprint.h"

#include <cstdint>
#include <string>
#include <vector>

namespace gpuc::abi {

/// How to find the size of an object.
struct Extent {
  enum class Kind : std::uint8_t {
    Fixed,      ///< `unit` bytes.
    EndPointer, ///< The parent holds a pointer to its end at `offset`.
    Count,      ///< The parent holds a 64-bit count of `unit`s at `offset`.
    Function,   ///< A host function counts the `unit`s, given the parent's part at `offset`.
    Text,       ///< As `Count`, with one more `unit` for the null character.
    Allocation, ///< All of the allocation that the pointer leads into, on both sides of it.
    Pointee,    ///< `unit` bytes, unless the pointer is null.
    Global,     ///< `unit` bytes at the host symbol `function`. The parent holds no pointer.
    /// The pointer is one to a function, or to a virtual table. The object has no bytes, and a
    /// `Callee` for each function that the kernel may call through it.
    Dispatch,
    /// This is null unless the call leads to the host symbol `function`. For a virtual call, it is
    /// the `unit` bytes of the receiver, and `offset` is the function's place in the virtual table.
    /// Otherwise `offset` is negative.
    Callee,
    Last = Callee
  };
  Kind kind = Kind::Fixed;
  std::uint64_t unit = 0;
  std::int64_t offset = 0;
  std::uint32_t function = 0;

  void fields(auto &archive) { archive(kind, unit, offset, function); }

  [[nodiscard]] bool hasFixedSize() const { return kind == Kind::Fixed || kind >= Kind::Pointee; }
  [[nodiscard]] bool isOfPointer() const {
    return kind == Kind::Allocation || kind == Kind::Pointee;
  }
  [[nodiscard]] bool mayBeNull() const { return kind >= Kind::Allocation && kind != Kind::Global; }
  [[nodiscard]] bool namesHostSymbol() const {
    return kind == Kind::Function || kind == Kind::Global || kind == Kind::Callee;
  }
};

/// `Out` is written, and read only where the item has written it. It still goes in, unless a cover
/// shows that all is written.
enum class Direction : std::uint8_t { Unused, In, Out, InOut, Last = InOut };

constexpr bool isWritten(Direction direction) {
  return direction == Direction::Out || direction == Direction::InOut;
}

/// A run of an object's bytes that lives in device memory.
struct Piece {
  /// As `bytes`: up to the end of the object.
  static constexpr std::uint64_t all = ~std::uint64_t{0};

  std::uint64_t offset = 0;
  std::uint64_t bytes = all;
  Direction direction = Direction::Unused;

  void fields(auto &archive) { archive(offset, bytes, direction); }
};

/// The second holds in a launch where a buffer that is not in doubt by itself shares its memory
/// with something written.
enum class Inspected : std::uint8_t { Never, IfShared, Always, Last = Always };

struct Object {
  /// The path from the kernel's captures, such as `this->mesh.cells`.
  std::string name;
  std::uint32_t parent = 0;
  /// Where the parent holds the pointer to this object.
  std::uint64_t pointerOffset = 0;
  Extent extent;
  std::uint32_t alignment = 1;
  /// A value is flat data that is only read. If it has pieces, it is too large for the parameters.
  bool isValue = false;
  /// The elements of a container that a lambda has captured by copy.
  bool isCopy = false;
  /// In ascending order. An object with pieces is a buffer.
  std::vector<Piece> pieces;
  /// Unless this is 0, the object is a *table*: a buffer whose elements hold pointers.
  std::uint64_t elementBytes = 0;
  /// True if the parent is a table. The object then stands for one *row* for each of its elements,
  /// and the offsets count from the element.
  bool isRow = false;
  /// False unless the kernel may compare its address with another object's or row's, or subtract
  /// them.
  bool isAddressObserved = false;
  /// Unless this is true, the kernel cannot tell a `Pointee` that is no object from a null one.
  bool isCompared = false;
  /// These say when the inspector notes the accesses to it, and when its verdict depends on its
  /// contents.
  Inspected inspected = Inspected::Never;
  Inspected asIndexData = Inspected::Never;

  [[nodiscard]] bool isInspected() const { return inspected != Inspected::Never; }

  void fields(auto &archive) {
    archive(name, parent, pointerOffset, extent, alignment, isValue, isCopy, pieces);
    if (archive.version >= 4)
      archive(elementBytes, isRow, isAddressObserved, isCompared, inspected, asIndexData);
  }
};

/// One thing that the runtime writes for the kernel to read.
struct Slot {
  enum class Kind : std::uint8_t {
    Value,   ///< `bytes` bytes from `offset` in object `source`.
    Address, ///< The device address of object `source`.
    End,     ///< The device address of its end.
    Size,    ///< Its size in bytes.
    Lower,   ///< The first index of dimension `source`.
    Count,   ///< The number of indices in that dimension.
    Control, ///< The address of the `Control` block.
    Checks,  ///< 1 if the kernel must check the bounds that the launch could not prove; else 0.
    /// Where the footprint's scratch number `source` starts and ends, in a team's memory.
    ScratchStart,
    ScratchEnd,
    Inspection, ///< The address of the `Inspection`.
    Before,     ///< The bytes of the allocation before object `source`.
    IsSet,      ///< 1 unless the pointer to it is null.
    Directory,  ///< The address of the `Directory` of its rows.
    /// Added to four times the number of one of its granules on the device, this gives the address
    /// of that granule's cell. It is 0 if the accesses need not be noted.
    Shadow,
    Last = Shadow
  };
  /// As `destination`: the kernel's parameters, and not the device copy of an object.
  static constexpr std::uint32_t parameters = ~std::uint32_t{0};

  Kind kind = Kind::Value;
  std::uint32_t source = 0;
  std::uint64_t offset = 0;
  std::uint64_t bytes = 8;
  std::uint32_t destination = parameters;
  std::uint64_t position = 0;

  void fields(auto &archive) { archive(kind, source, offset, bytes, destination, position); }

  [[nodiscard]] bool isAboutObject() const { return kind <= Kind::Size || kind >= Kind::Before; }
};

/// A place where a kernel can fail, print, or make an access that is watched.
struct Site {
  std::string location;
  /// A format for `printf`; that of a failure takes two `long long`s or `double`s. For an access,
  /// the name of its buffer.
  std::string format;
  /// Whether the first argument is the code that was given to `gpuc::fail`.
  bool hasCode = false;

  /// With a code, this format makes the failure end the program with that status.
  static constexpr const char *exitFormat = "the kernel called exit(%lld)";
  [[nodiscard]] bool exits() const { return hasCode && format == exitFormat; }

  void fields(auto &archive) { archive(location, format, hasCode); }
};

/// This is the message for a call through a pointer that leads to no `Extent::Kind::Callee`.
inline constexpr const char *unknownCallee =
    "a call leads to a function that the kernel cannot run";

/// One dimension of the items that a thread of the tiled variant runs.
struct TileAxis {
  std::uint32_t dimension = 0;
  /// Both are powers of two. The items lie `spacing` apart, and other threads take those between.
  std::uint32_t items = 1;
  std::uint32_t spacing = 1;

  void fields(auto &archive) { archive(dimension, items, spacing); }
};

/// Whether a launch may be a step of a sequence (sequence.h). The second holds only if nothing that
/// it writes overlaps another of its buffers.
enum class Joins : std::uint8_t { Never, IfApart, Always, Last = Always };

struct Descriptor {
  bool isForGpu = false;
  std::uint32_t rank = 1;
  std::vector<Object> objects;
  std::vector<Slot> slots;
  /// Where each of the kernel's parameters starts in a block of `parameterBytes`.
  std::vector<std::uint32_t> parameters;
  std::uint32_t parameterBytes = 0;
  /// The fast variant takes only this many. The others serve the general variant's checks.
  std::uint32_t fastParameters = 0;
  Footprint footprint;

  /// The size of a reduction's value; 0 for a loop.
  std::uint64_t valueBytes = 0;
  std::uint32_t valueAlignment = 1;
  /// The consecutive items that a thread of a loop's fast variant takes.
  std::uint32_t itemsPerThread = 1;
  /// The stack that a GPU thread of a recursive kernel needs; 0 without recursion.
  std::uint32_t stackBytes = 0;
  bool hasFastVariant = true;
  /// Apart from the checks that the `Checks` slot turns on.
  bool canFail = false;
  bool checksBounds = true;
  bool prints = false;
  /// Whether `-fgpuc-check` has found accesses to watch. Only the CPU's kernel reports them.
  bool watches = false;
  std::vector<Site> sites;

  /// What a team needs before the scratch whose size the launch decides.
  std::uint32_t fixedScratchBytes = 0;
  /// Unless this is 0, a GPU's block has so many threads along x, and a team for each row. The rows
  /// are a power of two, and divide its scratch equally, in multiples of `scratchAlignment`.
  std::uint32_t teamLanes = 0;

  /// Every dimension, starting with the one that goes along x. Empty without a tiled variant.
  std::vector<TileAxis> tile;
  bool hasDeepVariant = false;
  /// Whether an item runs a loop, and so takes long.
  bool hasLoops = false;

  /// The objects that a block of the binned variant updates in its own scratch; empty without that
  /// variant. Each has a `Size` slot. A block needs their sizes, each rounded up to `wideAccess`,
  /// and at least `leastBinBytes`.
  std::vector<std::uint32_t> binned;
  std::uint32_t leastBinBytes = 0;
  /// As `itemsPerThread`, for each step of that variant's threads.
  std::uint32_t binnedItems = 1;

  /// About so much stack holds an item's locals.
  std::uint64_t frameBytes = 0;
  /// True if the kernel computes with floating-point numbers, which it rounds to nearest.
  bool rounds = false;
  /// A cell of the inspector's shadow stands for so many bytes. It is 0 without an inspector.
  std::uint32_t granuleBytes = 0;
  /// These parts of the parameters are the values that the inspector reads.
  std::vector<Input> indexValues;

  /// See `offeredAttribute`.
  bool isOffered = false;
  /// Unless this is empty, such a kernel has no code, and all that describes that means nothing.
  std::string refusal;
  /// True if the refusal is for a race.
  bool isRacy = false;
  /// An item has about so many instructions, in loops that are nested so deeply.
  std::uint32_t work = 0;
  std::uint32_t loopDepth = 0;

  /// A chunk of the staged variant takes so much scratch. It is 0 without that variant.
  std::uint32_t stageBytes = 0;
  bool hasLanesVariant = false;
  /// True if an item's loop walks along memory that lies far from the other items'.
  bool walksRows = false;
  /// These have a bit for each dimension that the matrix variant takes for rows, and for columns.
  /// Both are 0 without that variant.
  std::uint32_t matrixRows = 0;
  std::uint32_t matrixColumns = 0;

  /// This follows the kernel's line in its name, as in `in axpy<float>, through forall`.
  std::string qualifier;
  /// True if that line names an offered kernel better than its call does, which lies in a wrapper.
  bool isWrapped = false;

  Joins joins = Joins::Never;
  /// If it never does, this tells a remark why. No bundle holds it.
  std::string whyAlone;

  void fields(auto &archive) {
    archive(isForGpu, rank, objects, slots, parameters, parameterBytes, fastParameters, footprint,
            valueBytes, valueAlignment, itemsPerThread, stackBytes, hasFastVariant, canFail,
            checksBounds, prints, watches, sites);
    if (archive.version >= 2)
      archive(fixedScratchBytes, tile, hasDeepVariant, hasLoops, binned, leastBinBytes,
              binnedItems);
    if (archive.version >= 3)
      archive(frameBytes, rounds);
    if (archive.version >= 4)
      archive(granuleBytes, indexValues);
    if (archive.version >= 5)
      archive(isOffered, refusal, isRacy, work, loopDepth);
    if (archive.version >= 6)
      archive(joins);
    if (archive.version >= 7)
      archive(stageBytes, hasLanesVariant, walksRows, matrixRows, matrixColumns);
    if (archive.version >= 8)
      archive(qualifier, isWrapped);
    if (archive.version >= 9)
      archive(teamLanes);
  }
};

inline std::string qualified(const std::string &name, const std::string &qualifier) {
  return qualifier.empty() ? name : name + " (" + qualifier + ")";
}

/// The fast variant assumes that no written buffer overlaps another and that the launch has proved
/// the bounds; on a GPU also that buffers and dense runs have `wideAccess` alignment, and that
/// indices fit 32 bits. A GPU may run one of the tuned variants in its place, depending on the
/// launch's sizes. The inspector takes the general variant's parameters.
///
/// A reduction's tuned variants only store each item's value in `Control::values`, in row-major
/// order. The combining variant then does the rest, in the same order as the fast one would.
enum class Variant : std::uint8_t {
  Fast,
  General,
  Tiled,
  Deep,
  Binned,
  Inspector,
  Staged,
  Lanes,
  Matrix,
  Combining
};
inline constexpr Variant cpuVariants[] = {Variant::Fast, Variant::General, Variant::Inspector};

inline constexpr const char *variantNames[] = {"fast",   "general",   "tiled",  "deep",
                                               "binned", "inspector", "staged", "lanes",
                                               "matrix", "combining"};

inline constexpr const char *entryPrefix = "gpuc_kernel_";

inline std::string entryName(std::size_t kernel, Variant variant) {
  return entryPrefix + std::to_string(kernel) + "_" + variantNames[static_cast<int>(variant)];
}

} // namespace gpuc::abi
