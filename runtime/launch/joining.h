// Decides whether a launch may join a sequence (runtime/streams/sequence.h), and what it touches.
#pragma once

#include "runtime/launch/place.h"

namespace gpuc::runtime {

/// Leaves `touches` empty if the launch must run alone.
void listTouches(const Request &request, const Operands &operands, const Judgement &judgement,
                 const Placement &placement, const Residency &residency,
                 std::vector<Touch> &touches);

/// Returns false if the stack or a signal handler could show that a launch which works in place has
/// been held back.
bool mayHoldInPlace(std::span<const Touch> touches, const ThreadMemory &memory);

/// A launch reads its values from the host's memory, where held launches may have yet to write.
void awaitValues(const Request &request, std::span<const Followed> objects, ThreadMemory &memory);

} // namespace gpuc::runtime
