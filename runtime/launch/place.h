// The third stage of a launch: gives each alias set a place on the device.
#pragma once

#include "runtime/launch/judge.h"

namespace gpuc::runtime {

/// A set lies in a copy, in a temporary block, or in the host's memory if the card works in place.
struct Place {
  const Need *need = nullptr;
  /// This much is reserved for a copy that has yet to be made.
  Range planned = {};
  bool isClaimed = false;
  const Copy *copy = nullptr;
  Pool::Block temporary = {};
  /// True if it lies in the block of the packed rows.
  bool isPacked = false;
  /// This is what has gone into a temporary that is written, if other threads may write beside it.
  Shadow sent = {};
  /// Added to a host address, this gives the device's.
  std::uintptr_t shift = 0;
};

struct Placement {
  std::vector<Place> places;
  /// The kernel finds each object at this address.
  std::vector<std::uintptr_t> addresses;

  /// The packed rows share one temporary block, and so do the directories.
  Pool::Block packed;
  std::size_t packedBytes = 0;
  Pool::Block directories;

  /// Returns the place of the set that holds the range, or else of one that overlaps it, or null.
  [[nodiscard]] const Place *placeOf(Range host) const;
  /// Returns true if what the kernel writes through one object overlaps what it uses of another.
  [[nodiscard]] bool hasOverlap() const {
    return std::ranges::any_of(places, [](const Place &place) {
      return place.need->findOverlap([](std::uint32_t, std::uint32_t) { return true; }).has_value();
    });
  }
  [[nodiscard]] bool hasTemporaries() const {
    return packed || directories || std::ranges::any_of(places, [](const Place &place) {
             return place.temporary != nullptr;
           });
  }
};

/// This bit makes a host address into one that no device has.
inline constexpr std::uintptr_t nowhere = std::uintptr_t{1} << 56;

/// Returns a block for one launch, or throws `OutOfMemory` with the name of `what` needs it.
Pool::Block allocateTemporary(const Request &request, Residency &residency,
                              Reservation &reservation, std::size_t bytes, const std::string &what);

class Placer {
public:
  explicit Placer(ThreadMemory &own) : memory(own), residency(own.residency) {}

  /// Returns what the launch must reserve. It changes nothing in the table.
  std::span<const Hold> plan(const Request &request, std::span<const Need> needs);
  /// Carries out the last plan.
  Placement &place(const Request &request, const Operands &operands, Reservation &reservation);
  /// Gives back the temporary blocks, on which no work may be left.
  void clear() {
    placement.places.clear();
    placement.packed = nullptr;
    placement.directories = nullptr;
  }

private:
  [[nodiscard]] bool mayDefer(const Request &request, const AliasSet &set) const;
  void placePacked(const Request &request, Reservation &reservation);
  const Copy *placeClaimed(const Place &place, Card &card, Reservation &reservation);
  const Copy *placeAutomatic(const Place &place, Card &card, Reservation &reservation);

  ThreadMemory &memory;
  Residency &residency;
  std::vector<Hold> holds;
  Placement placement;
};

} // namespace gpuc::runtime
