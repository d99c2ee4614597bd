// How the host waits for one stream.
//
// A driver learns of the end of a stream's work up to two microseconds later than a thread that
// watches a word of its own memory, which the card writes. So a wait watches such a word first. A
// card that has faulted never writes it, and so a wait that lasts is left to the driver.
#pragma once

#include "runtime/devices/gpu/context.h"

namespace gpuc::runtime {

class Waits {
public:
  /// A point in the stream's work. They are numbered in order, and the numbers wrap.
  using Mark = std::uint32_t;

  Waits(const Device &owner, GpuContext &shared) : stream(owner), context(shared) {}

  /// True if `mark` is worth calling in the wait that follows.
  [[nodiscard]] bool wantsMarks();
  /// Marks the end of the work so far, unless the driver refuses. `untilIdle` must follow before
  /// anyone else can add to the stream.
  std::optional<Mark> mark();
  /// Without a mark, it waits for all the work.
  void until(std::optional<Mark> point);

  /// Notes that work has been added. On an idle stream, the driver answers sooner than the card
  /// could.
  void noteWork() { tail = Tail::Work; }
  void untilIdle();
  /// Waits until idle, where the last kernel ends by changing `flag` from 0 to 1, unless it fails.
  void untilSet(std::uint32_t &flag);

private:
  /// The last thing that has been put in the stream since it was idle.
  enum class Tail : std::uint8_t { Nothing, Work, Mark };

  bool isBackingOff();
  bool watch(std::uint32_t &word, std::uint32_t least);

  const Device &stream;
  GpuContext &context;
  Tail tail = Tail::Nothing;
  /// Mapping the word costs as much as some hundred waits gain, which a short program is spared.
  unsigned waitsBeforeMarks = 16;
  MappedMemory reached;
  Mark latest = 0;
  /// After a watch in vain, so many waits go straight to the driver.
  unsigned backOff = 0;
  unsigned lastBackOff = 0;
};

} // namespace gpuc::runtime
