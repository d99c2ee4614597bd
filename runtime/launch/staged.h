// A launch whose data is on the device, and the directories of its rows there.
#pragma once

#include "runtime/launch/place.h"

namespace gpuc::runtime {

struct Staged {
  const Request &request;
  const Operands &operands;
  const Verdict &verdict;
  Placement &placement;
  std::byte *parameters;
  Residency &residency;
  Reservation &reservation;
};

/// Uploads the directories, and fills their slots. `shadows` has one `Slot::Kind::Shadow` for each
/// place, or is empty.
void uploadDirectories(const Staged &launch, std::span<const std::uint64_t> shadows);

} // namespace gpuc::runtime
