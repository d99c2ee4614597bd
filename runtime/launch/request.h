// One launch, as its stages get it.
#pragma once

#include "abi/replay.h"
#include "runtime/streams/card.h"

namespace gpuc::runtime {

class Chooser;

/// What a launch within an offer has beyond others.
struct Terms {
  /// This is null if the launch must run where it is.
  Chooser *chooser = nullptr;
  /// False if it must run even where the host's own loop would be faster.
  bool mustPay = true;
  /// True if its caller has not promised that the items may run in any order.
  bool needsProof = false;
  /// True if only that promise lets it run. The repeat of a launch leaves this false.
  bool restsOnPromise = false;
  /// Until this is true, the launch has changed none of the program's data.
  bool hasStarted = false;
  /// True if it has run in place, after checks that took far longer than its kernel.
  bool wasMostlyChecks = false;
  /// True if it has only been checked, and the caller's own loop serves as its replay.
  bool isLeftToCaller = false;
};

struct Request {
  Stream &stream;
  const Kernel &kernel;
  const abi::Descriptor &descriptor = *kernel.descriptor;
  /// Only the program, the kernel, the space and the result are filled in.
  Launch launch;
  const void *closure;
  const void *const *hostSymbols;
  /// True if what the kernel writes may stay on the device, even if nothing claims it.
  bool defers;
  /// True if the caller announces its accesses until it settles (abi/deferral.h).
  bool isInZone;
  /// This is null outside an offer.
  Terms *terms = nullptr;
  /// True if its stream may hold it back for the launches that follow.
  bool mayBeHeld = false;
  /// Unless this is null, the kernel runs on temporary copies, and this code then in place.
  const abi::Replay *replay = nullptr;

  [[nodiscard]] bool worksInPlace() const { return stream.card.worksInPlace && !replay; }
  [[nodiscard]] Chooser *chooser() const { return terms ? terms->chooser : nullptr; }

  [[nodiscard]] std::string nameOf(std::uint32_t object) const {
    return "'" + descriptor.objects[object].name + "'";
  }
};

} // namespace gpuc::runtime
