// Decides whether a launch may join a sequence (runtime/streams/sequence.h), and what it touches.
#pragma once

#include "runtime/launch/place.h"

namespace gpuc::runtime {

/// Returns false if no launch of that kernel and space is ever held on that card.
bool couldBeHeld(const Request &request);

/// Leaves `touches` empty if the launch must run alone.
void listTouches(const Request &request, const Operands &operands, const Judgement &judgement,
                 const Placement &placement, bool hasOverlap, const Residency &residency,
                 std::vector<Touch> &touches);

/// Has the stream hold the launch back, or returns false if it must run now. With `failsLate`, its
/// caller need not wait for a failure. `bytes` is the size of the footprint.
bool tryToHold(const Request &request, const Launch &launch, std::span<const Touch> touches,
               std::size_t bytes, bool failsLate, ThreadMemory &memory);

/// A launch reads its values from the host's memory, where held launches may have yet to write.
void awaitValues(const Request &request, std::span<const Followed> objects, ThreadMemory &memory);

} // namespace gpuc::runtime
