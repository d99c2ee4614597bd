// Decides whether a launch may join a sequence (runtime/streams/sequence.h), and what it touches.
#pragma once

#include "runtime/launch/place.h"

namespace gpuc::runtime {

/// Leaves `touches` empty if the launch must run alone.
void listTouches(const Request &request, const Operands &operands, const Judgement &judgement,
                 const Placement &placement, const Residency &residency,
                 std::vector<Touch> &touches);

/// Nothing tells when a handler runs in a process whose kernels work in place, so no launch may be
/// held there while it has one. To install one ends a zone.
bool hasSignalHandler();

/// A launch reads its values from the host's memory, where held launches may have yet to write.
void awaitValues(const Request &request, std::span<const Followed> objects, ThreadMemory &memory);

} // namespace gpuc::runtime
