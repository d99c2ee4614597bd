// The objects that a launch under gpuc is given. A pointer's bound is its allocation, so each pool
// that a kernel reaches through a pointer is copied from the image into an allocation of just its
// size. The rows of nested vectors are copied too. Other spans lie in the image itself.
#pragma once

#include "testsuite/generated/safety_placement.h"

#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <new>

namespace safetytest {

inline std::shared_ptr<void> allocate(Allocator allocator, std::size_t bytes) {
  constexpr std::align_val_t alignment{64};
  // NOLINTBEGIN(bugprone-unhandled-exception-at-new)
  switch (allocator) {
  case Allocator::Malloc:
    return {std::malloc(bytes), std::free};
  case Allocator::Calloc:
    return {std::calloc(bytes, 1), std::free};
  case Allocator::Realloc:
    // With a size of 0, it would free the block.
    return {bytes == 0 ? std::malloc(0) : std::realloc(std::malloc(40), bytes), std::free};
  case Allocator::AlignedNew:
    return {::operator new(bytes, alignment),
            [](void *memory) { ::operator delete(memory, alignment); }};
  case Allocator::NewOrNull:
    if (bytes == 0)
      return nullptr;
    break;
  case Allocator::New:
    break;
  }
  return std::shared_ptr<int[]>(new int[bytes / sizeof(int)]);
  // NOLINTEND(bugprone-unhandled-exception-at-new)
}

class Objects {
public:
  Objects(const Placements &buffers, Allocator allocator, std::array<Layout, 2> layouts,
          Image &image)
      : buffers(buffers), image(image) {
    for (int k = 0; k < placementCount; ++k) {
      if (buffers[k].isPointer && buffers.hasBytes(k) && !pools.contains(buffers[k].pool)) {
        const Bytes bytes = buffers.poolBytes(k);
        const Pool pool{allocate(allocator, bytes.end - bytes.first), bytes.first};
        pools[buffers[k].pool] = pool;
        copyIn(pool.memory.get(), bytes);
      }
    }
    makeRows(WrittenTable, layouts[0], tables[0]);
    makeRows(ReadTable, layouts[1], tables[1]);
  }

  [[nodiscard]] Spans spans() {
    return {spanOf(A),
            spanOf(B),
            spanOf(C),
            spanOf<Record>(Records),
            reinterpret_cast<CapturedArray *>(spanOf(Array).data()),
            spanOf(Cells),
            spanOf(Gathered),
            spanOf(Mask),
            spanOf(Permutation),
            spanOf(Starts),
            spanOf(Tally),
            spanOf(Slots),
            {tables[0].pointers.data(), &tables[0].vectors, &tables[0].patches},
            {tables[1].pointers.data(), &tables[1].vectors, &tables[1].patches}};
  }

  /// Brings the image up to date.
  void copyBack() const {
    for (const auto &[memory, bytes] : copies)
      std::memcpy(&image[bytes.first], memory, bytes.end - bytes.first);
  }

private:
  struct Pool {
    std::shared_ptr<void> memory;
    std::int64_t firstByte;
  };

  /// Only the member for the table's layout has rows.
  struct Rows {
    std::vector<int *> pointers;
    std::vector<std::vector<int>> vectors;
    std::vector<Patch> patches;
  };

  void copyIn(void *memory, Bytes bytes) {
    if (bytes.end == bytes.first)
      return;
    std::memcpy(memory, &image[bytes.first], bytes.end - bytes.first);
    copies.emplace_back(memory, bytes);
  }

  template <class T = int> std::span<T> spanOf(int buffer) {
    const Placement &place = buffers[buffer];
    unsigned char *start = &image[place.firstByte];
    if (const auto pool = pools.find(place.pool); pool != pools.end())
      start = static_cast<unsigned char *>(pool->second.memory.get()) +
              (place.firstByte - pool->second.firstByte);
    return {reinterpret_cast<T *>(start), static_cast<std::size_t>(place.size)};
  }

  void makeRows(Buffer table, Layout layout, Rows &rows) {
    const std::int64_t count = buffers[table].size;
    rows.pointers.resize(layout == Layout::Pointers ? count : 0);
    rows.vectors.resize(layout == Layout::Vectors ? count : 0);
    rows.patches.resize(layout == Layout::Members ? count : 0);
    for (std::int64_t j = 0; j < count; ++j) {
      const int row = rowOf(table, j);
      if (layout == Layout::Pointers) {
        rows.pointers[j] = spanOf(row).data();
        continue;
      }
      std::vector<int> &values =
          layout == Layout::Vectors ? rows.vectors[j] : rows.patches[j].values;
      // A vector's spare capacity is outside its bounds.
      values.reserve(buffers[row].size + j % 3);
      values.resize(buffers[row].size);
      copyIn(values.data(), buffers.ownBytes(row));
    }
  }

  const Placements &buffers;
  Image &image;
  std::map<int, Pool> pools;
  Rows tables[2];
  std::vector<std::pair<void *, Bytes>> copies;
};

} // namespace safetytest
