// The copies that one thread's launches have made of data which nobody has claimed.
//
// A block that the thread frees while it has a copy becomes a *spare*: it keeps its copy and its
// protection, and the next allocation of that size gets it. Scratch in a loop then costs neither a
// system call nor a change to the table.
#pragma once

#include "runtime/memory/residency.h"

#include <set>

namespace gpuc::runtime {

class AutomaticCopies {
public:
  AutomaticCopies(Residency &table, Streams &own) : residency(table), streams(own) {}

  /// Returns false only if there is none, and no spare.
  [[nodiscard]] bool mayExist() const { return copies != 0; }
  /// Returns true if a launch from the caller's frame may make one for `range`.
  [[nodiscard]] static bool accepts(Range range);
  void noteCopy() { ++copies; }
  /// Comes before anything that may give a spare's copy new contents.
  void noteUse() { fresh.clear(); }
  /// Makes room if there are so many that a loop over ever new slices must be collecting them.
  void thin();

  /// Brings back and removes them all, and frees the spares.
  void flush();
  /// Does the first of those for another thread.
  void flushFor(Owner other);
  void freeAllSpares();
  /// Removes them all, with what is newer in them.
  void dropAll();

  [[nodiscard]] bool hasSpares() const { return !spares.empty(); }
  /// Returns false if the block must really be freed.
  bool keepSpare(Range block);
  /// Returns null if there is no spare of that size.
  void *takeSpare(std::size_t bytes);
  /// The host is about to use `range`. A spare there that no launch has followed holds nothing that
  /// it could want, so its copy goes.
  void dropFresh(Range range);

private:
  /// The key is a spare's size and address, and the value tells which spare is older.
  using Spares = std::map<std::pair<std::size_t, std::uintptr_t>, std::uint64_t>;

  Range takeOut(Spares::const_iterator spare);
  void remove(Owner owner, const std::function<bool(const Copy &)> &isChosen, bool bringsBack);
  void release(Range block);
  void freeSpares(std::size_t keptBytes);

  Residency &residency;
  Streams &streams;
  /// This is an upper bound.
  std::size_t copies = 0;
  Spares spares;
  std::uint64_t sparesSoFar = 0;
  std::size_t bytesOfSpares = 0;
  std::vector<Range> fresh;
  /// An allocation of another size frees the spares beyond these limits, so that they add little to
  /// the peak. Both grow whenever the program asks again for a size that was freed so.
  std::size_t spareBytes = std::size_t{256} << 20;
  std::size_t spareCount = 64;
  std::multiset<std::size_t> regretted;
};

} // namespace gpuc::runtime
