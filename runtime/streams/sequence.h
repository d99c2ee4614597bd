// The launches that a stream holds back, so that they may start as one.
//
// Each has passed all its checks, and has its data in place. A new one is compared with what the
// others touch:
//
// 1. If it meets none of them, it starts a *strand* (abi/sequence.h) of its own.
// 2. If its items meet only those at their own positions, it joins all strands that it meets.
// 3. If they meet others, it can join only where one block runs the whole strand, step by step.
// 4. Otherwise it is refused, and the stream starts what it holds.
#pragma once

#include "runtime/devices/device.h"
#include "runtime/streams/touch.h"

namespace gpuc::runtime {

/// A launch with more items can be fused only item by item.
inline constexpr std::int64_t mostSerialItems = std::int64_t{2} * abi::mostSequenceThreads;

class Sequence {
public:
  struct Refusal {
    /// These two are set if the launch needs other items of an earlier one: that one's tag, and the
    /// launch's own object.
    std::uintptr_t tag = 0;
    std::uint32_t object = 0;
  };

  /// How to start all steps: first those that run alone, and then the others together.
  struct Plan {
    std::vector<Step> alone;
    std::vector<Step> together;
    std::span<const Strand> strands;
  };

  explicit Sequence(bool isForGpu) : isGpu(isForGpu) {}

  [[nodiscard]] bool isEmpty() const { return count == 0; }
  /// Keeps a copy of the launch's space and parameters. An empty sequence refuses nothing.
  std::optional<Refusal> add(const Step &step, std::span<const Touch> touches);
  /// Returns true if the order matters between a step and another access.
  [[nodiscard]] bool meets(Range range, bool writes) const;

  /// Leaves the sequence empty. The result lasts until the next call of `add`.
  const Plan &take();

private:
  static constexpr std::size_t mostSteps = 64;
  /// Each step has a bit.
  using Steps = std::uint64_t;
  static constexpr bool has(Steps steps, std::size_t k) { return (steps >> k & 1) != 0; }

  static constexpr std::size_t noUse = SIZE_MAX;

  struct Held {
    Step step;
    std::array<abi::Axis, 4> space;
    std::vector<std::byte> parameters;
    std::int64_t items = 0;
    /// It would move about so many bytes if it ran alone.
    std::int64_t traffic = 0;
  };

  /// Steps that touch the same bytes in the same way share one.
  struct Use {
    Touch touch;
    Steps users = 0;
    std::size_t latest = 0;
    /// False for a read of what an earlier step has written.
    bool needsMemory = true;
    /// This is the next use of the same area.
    std::size_t next = noUse;
  };

  /// Uses that overlap form one, so that a new touch looks only at those near it.
  struct Area {
    Range hull;
    std::size_t first;
    std::size_t last;
  };

  struct Group {
    Steps steps = 0;
    bool isSerial = false;
    std::int64_t items = 0;
  };

  /// What the earlier steps have to do with one touch of a new one.
  struct Match {
    /// This use touches the same bytes in the same way, if any does.
    std::optional<std::size_t> same;
    bool isWritten = false;
  };

  [[nodiscard]] std::size_t firstAreaAfter(std::uintptr_t address) const;
  void addToArea(std::size_t use);
  void keep(const Step &step, std::span<const Touch> touches, std::int64_t items);
  [[nodiscard]] bool pays(const Group &group) const;
  [[nodiscard]] Steps chooseTogether() const;
  void addSweeps(const Group &group, Strand &strand) const;

  bool isGpu;
  /// Only the first `count` are in use. The others are kept for their memory.
  std::vector<Held> held;
  std::size_t count = 0;
  std::size_t room = 0;
  std::vector<Use> uses;
  /// These are in ascending order, and do not overlap.
  std::vector<Area> areas;
  std::vector<Match> matches;
  std::vector<Group> groups;
  /// These outlast a plan, so that their lists keep their memory.
  std::vector<Strand> allStrands;
  Plan plan;
};

} // namespace gpuc::runtime
