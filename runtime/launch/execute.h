// The last stage of a launch: copies the data in, runs the kernel, and copies the results out.
#pragma once

#include "runtime/launch/choice.h"
#include "runtime/launch/place.h"
#include "runtime/launch/verifier.h"

namespace gpuc::runtime {

/// All that a kernel needs once its data is in place.
struct Start {
  std::vector<std::byte> parameters;
  abi::Variant variant = abi::Variant::General;
  bool checksAll = false;
  /// True if all buffers are claimed, and have copies.
  bool isResident = false;
  /// True if the claims also let the launch return before its failure is known.
  bool failsLate = false;
  /// True if the launch copies nothing back, so that a later one of a chain may report its failure.
  bool canChain = false;
  /// False if the next launch like this one must still look at its index data.
  bool isRepeatable = true;
  /// The inspector has passed the launch with these values, if it was needed.
  std::vector<std::int64_t> indexValues;
  /// True if no device has a copy of any of its data.
  bool isOnlyOnHost = false;
  Prospect prospect;
  /// There are none if the launch must run alone.
  std::vector<Touch> touches;
  std::size_t footprintBytes = 0;
  std::uint64_t scratchBytes = 0;
  std::uint64_t largestBytes = 0;
  /// The host may have changed these parts of copies, which only their shadows can tell.
  std::vector<std::pair<const Copy *, Range>> shadowed;

  [[nodiscard]] Launch launchOf(const Request &request);
};

struct Execution {
  Outcome outcome;
  /// True if the launch counts as a call that waits, and so throws the failures of earlier ones.
  bool hasWaited = false;
  /// False if another card must run the kernel: by a `Chooser`'s word, or since the process has
  /// begun to exit.
  bool hasRun = true;
};

/// Leaves in `start` what a repeat of the launch needs.
Execution execute(const Request &request, const Operands &operands, const Judgement &judgement,
                  Placement &placement, Start &start, Verifier &verifier, ThreadMemory &memory,
                  Reservation &reservation);

/// Runs the kernel, and moves no data.
Execution runKernel(const Request &request, Start &start, ThreadMemory &memory,
                    Reservation &reservation);

} // namespace gpuc::runtime
