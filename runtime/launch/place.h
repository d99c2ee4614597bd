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
  /// This is what has gone into a temporary that is written, if other threads may write beside it.
  Shadow sent = {};
  /// Added to a host address, this gives the device's.
  std::uintptr_t shift = 0;
};

struct Placement {
  std::vector<Place> places;
  /// The kernel finds each object at this address.
  std::vector<std::uintptr_t> addresses;

  [[nodiscard]] bool hasTemporaries() const {
    return std::ranges::any_of(places,
                               [](const Place &place) { return place.temporary != nullptr; });
  }
};

class Placer {
public:
  explicit Placer(ThreadMemory &own) : memory(own), residency(own.residency) {}

  /// Returns what the launch must reserve. It changes nothing in the table.
  std::span<const Hold> plan(const Request &request, std::span<const Need> needs);
  /// Carries out the last plan.
  Placement &place(const Request &request, const Operands &operands, Reservation &reservation);
  /// Gives back the temporary blocks, on which no work may be left.
  void clear() { placement.places.clear(); }

private:
  [[nodiscard]] bool mayDefer(const Request &request, const AliasSet &set) const;
  const Copy *placeClaimed(const Place &place, Card &card, Reservation &reservation);
  const Copy *placeAutomatic(const Place &place, Card &card, Reservation &reservation);

  ThreadMemory &memory;
  Residency &residency;
  std::vector<Hold> holds;
  Placement placement;
};

} // namespace gpuc::runtime
