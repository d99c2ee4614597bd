#include "runtime/launch/execute.h"

#include "runtime/launch/checked_results.h"
#include "runtime/launch/joining.h"
#include "runtime/launch/replay.h"
#include "runtime/memory/allocation.h"
#include "runtime/memory/vetting.h"
#include "runtime/support/census.h"

#include <cstring>
#include <limits>

namespace gpuc::runtime {
namespace {

using abi::Slot;

/// A launch whose data has its places.
struct Placed {
  const Request &request;
  const Operands &operands;
  Placement &placement;
  ThreadMemory &memory;
  Reservation &reservation;

  void prepare(Start &start, const Judgement &judgement) const;
  void copyIn(const Place &place) const;
  void fillTemporary(Place &place) const;
  void noteUses(const Place &place, Start &start) const;
  void noteWrites(const Place &place) const;
  void copyOut(const Place &place) const;
  [[nodiscard]] bool allowsFastVariant(const Verdict &verdict) const;
  [[nodiscard]] std::vector<std::byte> pack() const;
  void unpack(const std::vector<std::byte> &sent) const;
  [[nodiscard]] bool isShared(const Place &place) const;
  void finishWithReplay(const CheckedResults &results, Outcome &outcome) const;
  template <class Visit> void forEachPart(const Place &place, bool writes, Visit visit) const;
  void uploadWithAddresses(void *to, Range part, Cause cause, Shadow *sent) const;

  [[nodiscard]] std::uintptr_t addressFor(const Slot &slot) const {
    return placement.addresses[slot.source] +
           (slot.kind == Slot::Kind::End ? operands.objects[slot.source].range.size() : 0);
  }
  [[nodiscard]] Cause causeOf(const Move &move) const {
    return {request.kernel.profile ? request.kernel.captures[move.object] : nullptr,
            !request.descriptor.objects[move.object].isValue};
  }
};

bool Placed::allowsFastVariant(const Verdict &verdict) const {
  if (!request.descriptor.hasFastVariant)
    return false;
  if (!request.descriptor.isForGpu)
    return true;

  if (!hasNarrowIndices(request.launch.space))
    return false;
  for (const Use &use : operands.uses)
    if (!request.descriptor.objects[use.object].isRow &&
        placement.addresses[use.object] % abi::wideAccess != 0)
      return false;
  return verdict.areRunsAligned;
}

void Placed::prepare(Start &start, const Judgement &judgement) const {
  const Verdict &verdict = *judgement.verdict;
  start.parameters = operands.parameters;
  start.shadowed.clear();
  for (const Slot &slot : request.descriptor.slots) {
    if (slot.destination == Slot::parameters &&
        (slot.kind == Slot::Kind::Address || slot.kind == Slot::Kind::End)) {
      const std::uintptr_t address = addressFor(slot);
      std::memcpy(&start.parameters[slot.position], &address, sizeof address);
    }
  }
  start.footprintBytes = judgement.footprintBytes;
  const bool hasOverlap = placement.hasOverlap();
  listTouches(request, operands, judgement, placement, hasOverlap, memory.residency, start.touches);
  start.isOnlyOnHost = request.terms && request.stream.card.worksInPlace &&
                       std::ranges::all_of(operands.sets, [&](const AliasSet &set) {
                         return memory.residency.copies().in(set.host).empty();
                       });
  start.prospect = request.chooser() ? request.chooser()->prospect() : Prospect();
  start.scratchBytes = layOutScratch(request.descriptor, verdict, start.parameters.data());
  start.checksAll = !verdict.areBoundsProved;
  start.largestBytes = 0;
  for (const Use &use : operands.uses)
    start.largestBytes = std::max<std::uint64_t>(start.largestBytes, use.host.size());

  const bool isFast = !start.checksAll && !hasOverlap && allowsFastVariant(verdict);
  start.variant = isFast ? abi::Variant::Fast : abi::Variant::General;

  const auto moves = [](const Need &need) { return !need.moves.empty(); };
  start.failsLate = request.stream.card.isGpu && std::ranges::any_of(judgement.needs, moves);
  start.canChain = start.failsLate && operands.rows.empty() && !placement.hasTemporaries();
  // A kernel with directories is waited for, since they last only for its launch.
  start.isResident = operands.rows.empty();
  for (const Place &place : placement.places) {
    if (place.need->reach.empty())
      continue;
    start.isResident &= place.copy && place.isClaimed;
    start.failsLate &=
        start.isResident &&
        std::ranges::all_of(memory.residency.claims().clusterOf(place.need->reach)->claims,
                            &Claim::failsLate);
  }
}

/// Visits each byte of a temporary that goes in, or each that comes out, once. A byte that belongs
/// both to a buffer and to a value counts as the buffer's.
template <class Visit>
void Placed::forEachPart(const Place &place, bool writes, Visit visit) const {
  const std::span<const Move> all = place.need->moves;
  RangeSet done;
  for (const bool isCounted : {true, false}) {
    const auto isWanted = [&](const Move &move) {
      return move.isWrite == writes && causeOf(move).isCounted == isCounted;
    };
    for (const Move &move : all) {
      if (!isWanted(move))
        continue;
      // An object's neighbouring pieces go in one copy.
      Range run = move.host;
      for (const Move &later : all.subspan(&move - all.data()))
        if (isWanted(later) && later.object == move.object && later.host.begin == run.end)
          run.end = later.host.end;
      for (const Range part : done.missingFrom(run))
        visit(reinterpret_cast<void *>(part.begin + place.shift), part, causeOf(move));
      done.add(run);
    }
  }
}

/// Uploads `part`, with device addresses in place of the pointers that the kernel loads from it.
void Placed::uploadWithAddresses(void *to, Range part, Cause cause, Shadow *sent) const {
  std::vector<std::byte> patched;
  if (sent) {
    patched.assign(part.data(), part.data() + part.size());
    sent->keep(part, patched.data());
  }
  for (const Slot &slot : request.descriptor.slots) {
    if (slot.destination == Slot::parameters)
      continue;
    const std::uintptr_t pointer = operands.objects[slot.destination].range.begin + slot.position;
    const std::uintptr_t address = addressFor(slot);
    if (!part.contains({pointer, pointer + sizeof address}))
      continue;
    if (patched.empty())
      patched.assign(part.data(), part.data() + part.size());
    std::memcpy(&patched[pointer - part.begin], &address, sizeof address);
  }
  request.stream.upload(to, part, patched.empty() ? part.data() : patched.data(), cause);
}

void Placed::copyIn(const Place &place) const {
  Residency &residency = memory.residency;
  const AliasSet &set = *place.need->set;
  if (place.copy)
    vetPages(residency, reservation, *place.copy,
             place.isClaimed ? residency.claims().clusterOf(place.need->reach)->range : set.host);
  else if (request.stream.card.worksInPlace && residency.guard().guarded().overlaps(set.host))
    residency.openForHost(reservation, set.host);
  for (const Move &move : place.need->moves)
    if (move.isWrite && place.copy)
      residency.prepareWrite(reservation, *place.copy, move.host);
  for (const Move &move : place.need->moves) {
    if (!move.isWrite && place.copy)
      residency.updateDevice(reservation, *place.copy, move.host, causeOf(move), set.isWritten);
    else if (!move.isWrite)
      residency.updateHost(reservation, move.host);
    if (place.copy)
      residency.prepareUse(reservation, *place.copy, move.host, move.isWrite);
  }
}

/// Returns true if other code may write between the elements that the kernel writes.
bool Placed::isShared(const Place &place) const {
  return place.need->set->isWritten &&
         (!census::isAlone() || !memory.residency.claims().heldPages(place.need->reach).empty());
}

void Placed::fillTemporary(Place &place) const {
  if (!place.temporary)
    return;
  const bool needsShadow = isShared(place) && !request.replay;
  reservation.unlocked([&] {
    forEachPart(place, false, [&](void *to, Range part, Cause cause) {
      uploadWithAddresses(to, part, cause, needsShadow ? &place.sent : nullptr);
    });
  });
}

/// Once a kernel has started, it writes either a copy or the host's own memory, or a temporary.
void Placed::noteWrites(const Place &place) const {
  for (const Move &move : place.need->moves) {
    if (move.isWrite && place.copy)
      memory.residency.noteDeviceWrite(*place.copy, move.host, causeOf(move));
    else if (move.isWrite && !place.temporary && !place.isPacked &&
             !memory.residency.copies().isEmpty())
      memory.residency.openForHost(reservation, move.host, true);
  }
}

void Placed::noteUses(const Place &place, Start &start) const {
  if (!place.copy)
    return;
  for (const Move &move : place.need->moves)
    memory.noteUse(*place.copy, move.host, move.isWrite);
  for (const Move &move : place.need->moves)
    for (const Range kept : place.copy->shadow.kept().within(move.host))
      for (const Range part : place.copy->staleOnHost.missingFrom(kept))
        start.shadowed.emplace_back(place.copy, part);
}

void Placed::copyOut(const Place &place) const {
  if (!place.temporary || !place.need->set->isWritten)
    return;
  forEachPart(place, true, [&](const void *from, Range part, Cause cause) {
    memory.residency.openForHost(reservation, part, true);
    reservation.unlocked([&] {
      std::vector<std::byte> fetched(place.sent.kept().overlaps(part) ? part.size() : 0);
      request.stream.download(fetched.empty() ? part.data() : fetched.data(), part, from, cause);
      if (!fetched.empty())
        place.sent.mergeIntoHost(part, fetched.data());
    });
  });
}

/// Uploads the packed rows in one copy, and returns what it has sent.
std::vector<std::byte> Placed::pack() const {
  if (!placement.packed)
    return {};
  std::vector<std::byte> all(placement.packedBytes);
  const auto start = reinterpret_cast<std::uintptr_t>(placement.packed.get());
  const auto first = std::ranges::find_if(placement.places, &Place::isPacked);
  reservation.unlocked([&] {
    for (const Place &place : placement.places)
      if (const Range row = place.need->reach; place.isPacked)
        std::memcpy(&all[row.begin + place.shift - start], row.data(), row.size());
    request.stream.upload(placement.packed.get(), Range::of(all.data(), all.size()), all.data(),
                          causeOf(first->need->moves.front()));
  });
  return all;
}

/// Only the bytes that the kernel has changed come back, since other threads may write the rest.
void Placed::unpack(const std::vector<std::byte> &sent) const {
  const auto isWritten = [](const Place &place) {
    return place.isPacked && place.need->set->isWritten;
  };
  const auto first = std::ranges::find_if(placement.places, isWritten);
  if (first == placement.places.end())
    return;
  std::vector<std::byte> all(sent.size());
  reservation.unlocked([&] {
    request.stream.download(all.data(), Range::of(all.data(), all.size()), placement.packed.get(),
                            causeOf(first->need->moves.front()));
  });
  for (const Place &place : placement.places) {
    if (!isWritten(place))
      continue;
    const Range row = place.need->reach;
    const std::size_t offset =
        row.begin + place.shift - reinterpret_cast<std::uintptr_t>(placement.packed.get());
    memory.residency.openForHost(reservation, row, true);
    for (std::size_t k = 0; k < row.size(); ++k)
      if (all[offset + k] != sent[offset + k])
        row.data()[k] = all[offset + k];
  }
}

void Placed::finishWithReplay(const CheckedResults &results, Outcome &outcome) const {
  for (const Place &place : placement.places)
    for (const Move &move : place.need->moves)
      if (move.isWrite)
        memory.residency.openForHost(reservation, move.host);
  const bool hasOtherThreads =
      std::ranges::any_of(placement.places, [&](const Place &place) { return isShared(place); });
  reservation.unlocked([&] {
    if (replay(request, outcome))
      results.restore(hasOtherThreads);
  });
}

} // namespace

Launch Start::launchOf(const Request &request) {
  Launch launch = request.launch;
  launch.variant = variant;
  launch.scratchBytes = scratchBytes;
  launch.largestBytes = largestBytes;
  launch.checksAll = checksAll;
  launch.order = request.replay ? orderBeforeReplay() : Launch::Order::Any;
  launch.parameters = parameters.data();
  return launch;
}

Execution execute(const Request &request, const Operands &operands, const Judgement &judgement,
                  Placement &placement, Start &start, Verifier &verifier, ThreadMemory &memory,
                  Reservation &reservation) {
  const Placed launch{request, operands, placement, memory, reservation};
  launch.prepare(start, judgement);
  const auto verifyAndRun = [&] {
    const Staged staged{
        request,          operands,   *judgement.verdict, placement, start.parameters.data(),
        memory.residency, reservation};
    const Verifier::Result result = verifier.verify(staged, judgement);
    start.isRepeatable = result.lasts && !request.replay;
    start.indexValues = result.indexValues;
    if (result.needsChecks) {
      start.checksAll = true;
      start.variant = abi::Variant::General;
    }
    uploadDirectories(staged, {});
    return runKernel(request, start, memory, reservation);
  };
  if (request.worksInPlace() && memory.residency.copies().isEmpty())
    return verifyAndRun();
  try {
    for (Place &place : placement.places) {
      launch.copyIn(place);
      launch.fillTemporary(place);
    }
    const std::vector<std::byte> packed = launch.pack();
    std::optional<CheckedResults> checked;
    if (request.replay)
      checked.emplace(request, placement);
    Execution execution = verifyAndRun();
    for (const Place &place : placement.places)
      launch.noteWrites(place);
    for (const Place &place : placement.places)
      launch.noteUses(place, start);
    if (checked) {
      launch.finishWithReplay(*checked, execution.outcome);
    } else if (execution.outcome.failure.site == 0) {
      // After a failure, bytes that were to be overwritten hold leftovers of other buffers.
      for (const Place &place : placement.places)
        launch.copyOut(place);
      launch.unpack(packed);
    }
    if (placement.hasTemporaries())
      reservation.unlocked([&] { request.stream.wait(); });
    return execution;
  } catch (...) {
    // The kernel may or may not have run.
    if (placement.hasTemporaries())
      reservation.unlocked([&] { request.stream.waitQuietly(); });
    for (const Place &place : placement.places) {
      for (const Move &move : place.need->moves)
        if (move.isWrite && place.copy)
          memory.residency.invalidate(*place.copy, move.host);
      launch.noteUses(place, start);
    }
    throw;
  }
}

Execution runKernel(const Request &request, Start &start, ThreadMemory &memory,
                    Reservation &reservation) {
  const Launch launch = start.launchOf(request);
  Failures &failures = memory.streams.failures;
  const bool couldFailLate = launch.answers() && launch.canStartEarly();
  // The failure of an offered launch ends the program, whenever it is found.
  const bool leavesFailure =
      (request.terms ? request.stream.card.isGpu : start.failsLate) && !request.kernel.mayExit;
  const bool isChained =
      couldFailLate && !leavesFailure && start.canChain && request.isInZone && failures.isInChain();
  const bool failsLate = (couldFailLate && leavesFailure) || isChained;
  bool isHeld = false;
  const auto run = [&] {
    isHeld = !isChained &&
             tryToHold(request, launch, start.touches, start.footprintBytes, failsLate, memory);
    if (isHeld)
      return Outcome();
    memory.runHeld();
    Outcome outcome = request.stream.run(launch, request.kernel, start.footprintBytes, failsLate);
    if (isChained)
      failures.extendChain(request.stream);
    return outcome;
  };
  const auto waits = [&] {
    return (!start.isResident && !request.terms) || launch.result ||
           (launch.answers() && !failsLate && !isHeld);
  };
  for (;;) {
    try {
      if (request.terms)
        request.terms->hasStarted = true;
      return {reservation.unlocked(run), waits() && !isChained};
    } catch (const OutOfMemory &) {
      if (request.terms)
        request.terms->hasStarted = false;
      // The device needs memory of its own, to reduce or to print.
      if (!makeRoom(memory.residency, reservation, request.stream.card))
        throw;
    }
  }
}

} // namespace gpuc::runtime
