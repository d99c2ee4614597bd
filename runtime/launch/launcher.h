// One launch, from the closure to the copies back: finds the objects that the descriptor lists,
// has the launch checked, gives each buffer a place on the device, and chooses the variant.
#pragma once

#include "runtime/launch/series.h"
#include "runtime/memory/automatic_copies.h"

namespace gpuc::runtime {

/// What one thread remembers of one kernel's launches on one device.
struct History {
  /// What a launch needs once its data is in place.
  struct Start {
    std::vector<std::byte> parameters;
    abi::Variant variant = abi::Variant::General;
    bool checksAll = false;
    /// Whether all its buffers are resident, and whether it may then fail after it has returned.
    bool isResident = false;
    bool failsLate = false;
    /// Whether it could in a chain, since nothing is copied back after it.
    bool canChain = false;
    std::size_t footprintBytes = 0;
    std::uint64_t scratchBytes = 0;
  };
  /// A launch that moved nothing and left the residency table as it was. While the table stays so,
  /// another with the same objects and numbers needs no preparation.
  struct Repeat {
    /// Of the objects. It turns most others away at a glance.
    std::uintptr_t digest = 0;
    std::vector<Range> objects;
    /// As `listNumbers` gives them. There are several lists if the launch was one of a series.
    Progression numbers;
    std::vector<Hold> holds;
    Start start;
  };

  Verdicts verdicts;
  SeriesFinder series;
  /// Many, for a loop that swaps its vectors or calls one function with different ones. The first
  /// `liveRepeats` hold for the table's `revision`, and the others are kept for their memory.
  std::vector<Repeat> repeats;
  std::size_t liveRepeats = 0;
  std::uint64_t revision = 0;
  /// A loop goes through them in the order in which they were added, or stays with one.
  std::size_t latest = 0;
  std::size_t expected = 0;
  std::uint32_t evictions = 0;
};

/// One for each host thread. It is kept between launches only so that they allocate nothing.
class Launcher {
public:
  struct Request {
    Stream &stream;
    const Kernel &kernel;
    /// It needs neither its variant nor its parameters.
    Launch launch;
    const void *closure;
    const abi::CountFunction *countFunctions;
    History &history;
    bool defers;
    bool isChained;
    /// Whether other threads' operations must end first.
    bool isAlone = false;
  };
  struct Result {
    Outcome outcome;
    /// Whether only its chain has let it return before its failure is known.
    bool isUnanswered = false;
    /// Whether it is a call that waits, and so throws the failures of earlier launches.
    bool hasWaited = false;
    /// Whether the process has begun to exit, so that the CPU must run the kernel.
    bool isTurnedAway = false;
    bool wasRepeat = false;
  };

  Launcher(Residency &table, Streams &own, Deferred &automatic)
      : residency(table), streams(own), deferred(automatic) {}

  /// `result` is filled in place: each move of an outcome shows in the time of a launch.
  void run(Request &given, Result &result);

private:
  struct Object {
    Range host;
    /// Where `host` begins for the kernel; 0 until it has a place.
    std::uintptr_t device = 0;
  };
  /// A piece of a buffer.
  struct Use {
    std::uint32_t object = 0;
    const abi::Piece *piece = nullptr;
    Range host;
    /// All the object's pieces, which keep their distances on the device.
    Range window;
  };
  /// A part of a use that must be current on the device, or that the kernel writes.
  struct Move {
    std::uint32_t object = 0;
    Range host;
    bool isWrite = false;
  };
  /// Buffers that overlap, and so share one place. Their uses are consecutive, as their moves are.
  struct Group {
    Range host;
    std::span<const Use> uses;
    bool hasSeveralObjects = false;
    bool isWritten = false;
    std::size_t alignment = 1;
    std::size_t firstMove = 0;
    std::size_t moveCount = 0;
    /// The hull of the moves. Nothing else of the group needs a place.
    Range reach;
    /// What is reserved for a new copy, resident or automatic.
    Range planned;
    bool isClaimed = false;
    /// From a host address to the device's.
    std::uintptr_t shift = 0;
    Copy *copy = nullptr;
    Pool::Block temporary;

    [[nodiscard]] std::byte *translate(std::uintptr_t address) const {
      return reinterpret_cast<std::byte *>(address + shift);
    }
  };

  // launcher.cpp
  void findObjects();
  void findUses();
  void formGroups();
  void arrange();
  std::uint64_t readValues();
  void judge();
  void findMoves();
  void checkObjections();
  void prepareStart();
  void runPrepared(Reservation &reservation, Result &result);
  void start(Reservation &reservation, History::Start &prepared, Result &result);
  [[nodiscard]] bool allowsFastVariant() const;
  [[nodiscard]] std::string nameOf(std::uint32_t object) const;
  [[nodiscard]] std::span<const Move> movesOf(const Group &group) const {
    return std::span(moves).subspan(group.firstMove, group.moveCount);
  }

  // launcher_repeats.cpp
  void copyValues(std::byte *parameters) const;
  [[nodiscard]] std::uintptr_t digestOfObjects() const;
  History::Repeat *findRepeat();
  bool repeat(Result &result);
  void remember();
  bool canAffordSeries();

  // launcher_places.cpp
  std::span<const Hold> plan();
  [[nodiscard]] bool mayDefer(const Group &group) const;
  [[nodiscard]] Copy *findCopy(const Group &group, Shelf shelf) const;
  void place(Reservation &reservation, Group &group);
  Copy *placeAutomatic(Reservation &reservation, const Group &group);
  std::pair<Pool::Block, std::byte *> allocate(Reservation &reservation, const Group &group,
                                               Range range, bool isTemporary);
  void placeTheRest();
  [[nodiscard]] std::uintptr_t slotValue(const abi::Slot &slot) const;

  // launcher_copies.cpp
  [[nodiscard]] bool isCovered(const Use &use) const;
  [[nodiscard]] Cause causeOf(const Move &move) const;
  template <class Visit> void forEachPart(const Group &group, bool writes, Visit visit) const;
  void copyIn(Reservation &reservation, const Group &group);
  void uploadWithAddresses(const Group &group, Range part, Cause cause) const;
  void noteWrites(const Group &group);
  void distrustWrites(const Group &group);
  void copyOut(Reservation &reservation, const Group &group);

  Residency &residency;
  Streams &streams;
  Deferred &deferred;
  Request *request = nullptr;
  Card *card = nullptr;
  const abi::Descriptor *descriptor = nullptr;
  std::vector<Object> objects;
  std::vector<Use> uses;
  std::vector<Move> moves;
  std::vector<Group> groups;
  std::vector<Hold> holds;
  History::Start next;
  Arrangement arrangement;
  const Verdict *verdict = nullptr;
  /// Null unless the verdict is a whole series'.
  const Series *series = nullptr;
  std::vector<std::int64_t> numbers;
};

} // namespace gpuc::runtime
