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

/// A small block's byte says in which half of its granule it starts. For a live one it also has the
/// low bits of the size, and the allocator knows the others.
inline constexpr std::uintptr_t smallGranule = 32;
inline constexpr std::uint8_t isLive = 0x80, isInUpperHalf = 0x40, sizeBits = 0x3f;
/// A freed block has its epoch in these bits of its byte, or of its start.
inline constexpr std::uint8_t epochBits = 0xf;

struct Entry {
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
  std::array<std::atomic<std::uint8_t>, leafSpan / smallGranule> small;
  std::array<Entry, levels.back().first + entriesOf(levels.back().shift)> large;
};

inline constinit std::array<std::atomic<Leaf *>, addressLimit / leafSpan> leaves{};

inline Leaf *leafOf(std::uintptr_t address) {
  return address < addressLimit ? leaves[address >> leafShift].load(std::memory_order_acquire)
                                : nullptr;
}

inline std::atomic<std::uint8_t> &byteOf(Leaf &leaf, std::uintptr_t address) {
  return leaf.small[address % leafSpan / smallGranule];
}

inline std::uint8_t halfOf(std::uintptr_t start) {
  return start % smallGranule != 0 ? isInUpperHalf : 0;
}

inline std::uint8_t liveByte(std::uintptr_t start, std::size_t bytes) {
  return isLive | halfOf(start) | (bytes & sizeBits);
}

} // namespace gpuc::runtime::heap
