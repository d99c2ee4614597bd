// The layout of the table in heap.h. It stands in a header so that the hooks can inline their
// stores.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace gpuc::runtime::heap {

inline constexpr std::uintptr_t addressLimit = std::uintptr_t{1} << 47;
inline constexpr unsigned leafShift = 28;
inline constexpr std::uintptr_t leafSpan = std::uintptr_t{1} << leafShift;

/// A library that has just been loaded allocates unseen, perhaps where a block has been freed. So
/// only the releases of the current epoch count, and none do once this is 0.
inline constinit std::atomic<std::uintptr_t> epoch = 1;
inline constexpr std::uintptr_t epochBits = 0xf;

/// So many bytes of the heap have one field, one word, one byte and one owner (small_blocks.h).
inline constexpr std::uintptr_t fieldSpan = 16, wordSpan = 512, byteSpan = 32, plotSpan = 1 << 18;

struct Entry {
  /// A block that has been freed has its epoch in the low bits.
  std::atomic<std::uintptr_t> start;
  /// This is 0 once the block has been freed.
  std::atomic<std::size_t> bytes;
};

struct Level {
  unsigned shift;
  /// The level's entries start here in a leaf.
  std::size_t first;
};
constexpr std::size_t entriesOf(unsigned shift) { return leafSpan >> shift; }
inline constexpr std::array<Level, 3> levels{
    {{12, 0}, {18, entriesOf(12)}, {24, entriesOf(12) + entriesOf(18)}}};

struct Leaf {
  std::array<std::atomic<std::uintptr_t>, leafSpan / plotSpan> owners;
  std::array<std::atomic<std::uint64_t>, leafSpan / wordSpan> words;
  std::array<std::atomic<std::uint8_t>, leafSpan / byteSpan> bytes;
  std::array<Entry, levels.back().first + entriesOf(levels.back().shift)> large;
  /// This is the leaf that was made before it.
  Leaf *earlier;
};

inline constinit std::array<std::atomic<Leaf *>, addressLimit / leafSpan> leaves{};

inline constinit std::atomic<Leaf *> newestLeaf = nullptr;

/// Takes an address from glibc's allocator, which lies below the limit, or null.
inline Leaf *leafOfBlock(std::uintptr_t start) {
  return leaves[start / leafSpan].load(std::memory_order_acquire);
}

inline Entry &entryOf(Leaf &leaf, const Level &level, std::uintptr_t address) {
  return leaf.large[level.first + (address % leafSpan >> level.shift)];
}

inline Leaf *leafOf(std::uintptr_t address) {
  return address < addressLimit ? leafOfBlock(address) : nullptr;
}

} // namespace gpuc::runtime::heap
