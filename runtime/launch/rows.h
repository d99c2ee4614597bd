// The rows that the pointers in a launch's tables lead to, and their directories
// (abi/kernel_abi.h).
#pragma once

#include "runtime/launch/pointers.h"
#include "runtime/memory/thread_memory.h"

namespace gpuc::runtime {

/// What one object that is a row stands for.
struct Rows {
  /// The rows from `begin` to `end` are all the same, or are raw pointers into one allocation.
  struct Group {
    std::size_t begin = 0;
    std::size_t end = 0;
    Followed first;

    bool operator==(const Group &) const = default;
  };

  std::uint32_t object = 0;
  /// Each element of the tables that the launch reaches has one.
  std::vector<std::uintptr_t> pointers;
  std::vector<Group> groups;
  /// These two are as in `abi::Directory` and in each `abi::Row`. Only tables have the second.
  std::uint64_t firstElement = 0;
  std::vector<std::uint64_t> firstElements;

  bool operator==(const Rows &) const = default;
  [[nodiscard]] std::size_t bytes() const {
    return (pointers.size() + firstElements.size()) * sizeof(std::uint64_t) +
           groups.size() * sizeof(Group);
  }
  /// Of the rows of one pool, an address belongs to the last that starts before it.
  [[nodiscard]] std::optional<std::size_t> rowOf(std::uintptr_t address) const;
};

/// Adds the rows of a table that is no row itself, and theirs in turn. Only the elements within
/// `reach` count. Those of the `earlier` launch give up their storage.
void findRows(const Request &request, std::uint32_t table, const Followed &found,
              solver::ByteRange reach, ThreadMemory &memory, std::span<Rows> earlier,
              std::vector<Rows> &all);

/// What the device has for one row.
struct RowPlace {
  std::uintptr_t shift = 0;
  std::uint64_t shadow = 0;
};

std::size_t directoryBytes(const Rows &rows);
void writeDirectory(const Rows &rows, const std::function<RowPlace(const Followed &)> &placeOf,
                    std::byte *directory);

} // namespace gpuc::runtime
