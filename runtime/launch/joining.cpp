#include "runtime/launch/joining.h"

#include "runtime/memory/vetting.h"
#include "runtime/support/mappings.h"

#include <csignal>
#include <cstdlib>

namespace gpuc::runtime {
namespace {

bool isFusionOn() {
  static const bool isOn = [] {
    const char *given = std::getenv("GPUC_FUSE");
    const std::string setting = given ? given : "";
    if (!setting.empty() && setting != "0" && setting != "1")
      throw error("GPUC_FUSE=" + setting + " is neither 0 nor 1");
    return setting != "0";
  }();
  return isOn;
}

/// Only a zone (abi/deferral.h) tells when the host needs what a kernel writes in place, and that
/// cannot see a second address of the same memory.
bool suitsInPlace(const Request &request, const Operands &operands, const Residency &residency) {
  return request.mayBeHeld && residency.copies().isEmpty() &&
         std::ranges::none_of(operands.sets, isSharedMapping, &AliasSet::host);
}

/// A GPU may need several grids for a long space, and could not start that again after a failure.
bool fitsOneGrid(std::span<const abi::Axis> space) {
  const std::int64_t longest = space.size() == 1 ? narrowLimit : space.size() < 4 ? 65535 : 255;
  return hasNarrowIndices(space) && itemCount(space) <= narrowLimit &&
         std::ranges::all_of(space, [&](const abi::Axis &axis) { return axis.count <= longest; });
}

bool hasSignalHandler() {
  for (int number = 1; number < NSIG; ++number) {
    struct sigaction action{};
    // A profiler's handler looks at no data.
    if (number != SIGPROF && sigaction(number, nullptr, &action) == 0 &&
        action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN)
      return true;
  }
  return false;
}

} // namespace

bool couldBeHeld(const Request &request) {
  // In place, the data of a smaller launch stays in the cores' caches by itself.
  constexpr std::int64_t fewestItems = 1 << 17;
  const std::span<const abi::Axis> space = request.launch.space;
  return request.descriptor.joins != abi::Joins::Never && isFusionOn() && fitsOneGrid(space) &&
         (!request.stream.card.worksInPlace || itemCount(space) >= fewestItems);
}

void listTouches(const Request &request, const Operands &operands, const Judgement &judgement,
                 const Placement &placement, bool hasOverlap, const Residency &residency,
                 std::vector<Touch> &touches) {
  touches.clear();
  const abi::Descriptor &descriptor = request.descriptor;
  if (!couldBeHeld(request) || placement.hasTemporaries() ||
      (descriptor.isForGpu && descriptor.joins == abi::Joins::IfApart && hasOverlap) ||
      (request.stream.card.worksInPlace && !suitsInPlace(request, operands, residency)))
    return;
  for (const Place &place : placement.places) {
    for (const Move &move : place.need->moves) {
      // The later launches of a series have other spaces and offsets.
      const std::optional<solver::Stepping> stepping =
          judgement.series ? std::nullopt : judgement.verdict->steppings[move.object];
      touches.push_back(
          {{move.host.begin + place.shift, move.host.end + place.shift},
           move.isWrite,
           stepping ? Walk(*stepping, placement.addresses[move.object], request.launch.space)
                    : Walk(),
           move.object});
    }
  }
}

bool tryToHold(const Request &request, const Launch &launch, std::span<const Touch> touches,
               std::size_t bytes, bool failsLate, ThreadMemory &memory) {
  if (!request.mayBeHeld || touches.empty())
    return false;
  // A GPU's steps have no fallback checks.
  if (!request.stream.card.worksInPlace)
    return (!launch.answers() || (failsLate && !launch.checksAll)) &&
           request.stream.hold(launch, request.kernel, bytes, touches, nullptr);
  // In place, only a failure that ends the program can wait, and the stack or a signal handler
  // could show that a launch is held. To install a handler ends a zone, so one look serves a
  // sequence.
  if ((launch.answers() && !request.terms) ||
      !std::ranges::all_of(touches, isOffOwnStack, &Touch::range) ||
      !request.stream.hold(launch, request.kernel, bytes, touches, hasSignalHandler))
    return false;
  memory.noteHeld(request.stream, touches);
  return true;
}

void awaitValues(const Request &request, std::span<const Followed> objects, ThreadMemory &memory) {
  for (const abi::Slot &slot : request.descriptor.slots)
    if (slot.kind == abi::Slot::Kind::Value)
      memory.awaitHeld(placeOf(slot, objects), false);
}

} // namespace gpuc::runtime
