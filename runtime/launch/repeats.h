// The short cut for a launch that is like an earlier one.
//
// Once a loop's data is in place, its launches move nothing and leave the residency table as it is.
// Until the table changes there, another launch with the same objects and numbers needs none of
// the stages. A kernel has many such repeats if its loop swaps vectors, or takes several in turn.
#pragma once

#include "runtime/launch/execute.h"

namespace gpuc::runtime {

class Repeats {
public:
  struct Repeat {
    /// A hash of the objects' addresses is compared first, to reject most other launches cheaply.
    std::uintptr_t hash = 0;
    std::vector<Followed> objects;
    /// These come from `listNumbers`. There are several lists if the launch was one of a series.
    Progression numbers;
    /// It lasts while the table stays the same for these.
    std::vector<Range> memory;
    std::vector<Hold> holds;
    Start start;
  };

  [[nodiscard]] bool isEmpty() const { return live == 0; }
  [[nodiscard]] bool areValidAt(std::uint64_t now) const { return revision == now; }
  /// Keeps only those that the table's changes have spared. It needs the table's lock.
  void update(const Residency &residency);
  /// Leaves this launch's values in the parameters of the repeat that it returns.
  Repeat *find(const Request &request, std::span<const Followed> objects);
  /// It must follow an `update`.
  void add(const Request &request, std::span<const Followed> objects, const Operands &operands,
           const Series *series, std::span<const Hold> holds, const Start &start);

private:
  /// Only the first `live` hold for `revision`. The others are kept for their memory.
  std::vector<Repeat> repeats;
  std::size_t live = 0;
  std::uint64_t revision = 0;
  /// A loop goes through the repeats in the order in which they were added, or stays with one.
  std::size_t latest = 0;
  std::size_t expected = 0;
  std::uint32_t evictions = 0;
  std::vector<std::int64_t> numbers;
};

} // namespace gpuc::runtime
