// The rows that the pointers in a launch's tables lead to, and their directories
// (abi/kernel_abi.h).
#pragma once

#include "runtime/launch/pointers.h"
#include "runtime/memory/thread_memory.h"

namespace gpuc::runtime {

/// What one object that is a row stands for.
struct Rows {
  std::uint32_t object = 0;
  /// Each element of the tables that the launch reaches has one.
  std::vector<Followed> found;
  /// These two are as in `abi::Directory` and in each `abi::Row`. Only tables have the second.
  std::uint64_t firstElement = 0;
  std::vector<std::uint64_t> firstElements;

  bool operator==(const Rows &) const = default;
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

/// Appends the words of a directory.
void writeDirectory(const Rows &rows, const std::function<RowPlace(const Followed &)> &placeOf,
                    std::vector<std::uint64_t> &words);

} // namespace gpuc::runtime
