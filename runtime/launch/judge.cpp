#include "runtime/launch/judge.h"

#include "runtime/allocations/heap.h"
#include "runtime/memory/blocks.h"
#include "runtime/support/census.h"
#include "runtime/support/mappings.h"

namespace gpuc::runtime {
namespace {

using abi::Direction;

bool isOverwritten(const Use &use, const abi::Descriptor &descriptor, const Verdict &verdict) {
  if (use.piece->direction != Direction::Out)
    return false;
  const auto begin = static_cast<std::int64_t>(use.piece->offset);
  const auto end = begin + static_cast<std::int64_t>(use.host.size());
  for (std::size_t k = 0; k < verdict.filled.size(); ++k)
    if (descriptor.footprint.covers[k].object == use.object && verdict.filled[k].begin <= begin &&
        end <= verdict.filled[k].end)
      return true;
  return false;
}

/// The parts of a series are wider than those of one launch. That is free where they are on the
/// device already, and to send a little ahead of time is cheaper than to send it bit by bit.
bool isAffordable(std::span<const Need> needs, const Request &request, ThreadMemory &memory) {
  constexpr std::size_t mostBytesAhead = std::size_t{64} << 10;
  const Card &card = request.stream.card;
  if (request.worksInPlace())
    return true;
  const Reservation reservation = memory.lock();
  std::size_t bytes = 0;
  for (const Need &need : needs) {
    const Owner owner =
        memory.residency.claims().clusterOf(need.reach) ? Owner(&card) : &memory.automatic;
    const Copy *copy = memory.residency.copies().find(owner, need.reach, need.set->alignment);
    for (const Move &move : need.moves) {
      if (!copy || (move.isWrite && !copy->staleOnHost.missingFrom(move.host).empty()))
        return false;
      for (const Range part : copy->staleOnDevice.within(move.host))
        bytes += part.size();
    }
  }
  return bytes <= mostBytesAhead;
}

} // namespace

std::optional<std::pair<std::uint32_t, std::uint32_t>>
Need::findOverlap(const std::function<bool(std::uint32_t, std::uint32_t)> &counts) const {
  if (!set->hasSeveralObjects || !set->isWritten)
    return std::nullopt;
  std::map<std::uint32_t, RangeSet> used;
  for (const Move &move : moves)
    used[move.object].add(move.host);
  for (const Move &move : moves)
    for (const auto &[other, ranges] : used)
      if (move.isWrite && other != move.object && ranges.overlaps(move.host) &&
          counts(move.object, other))
        return {{move.object, other}};
  return std::nullopt;
}

void checkRows(const Request &request, std::span<const Need> needs) {
  const std::vector<abi::Object> &objects = request.descriptor.objects;
  const auto isUnverified = [&](std::uint32_t a, std::uint32_t b) {
    return (objects[a].isRow || objects[b].isRow) && !objects[a].isInspected() &&
           !objects[b].isInspected();
  };
  for (const Need &need : needs)
    if (const auto pair = need.set->hasRows ? need.findOverlap(isUnverified) : std::nullopt)
      refuseOverlap(request, pair->first, pair->second);
}

void checkTargets(const Request &request, const Operands &operands) {
  for (const Rows &rows : operands.rows)
    for (const Rows::Group &group : rows.groups)
      if (group.first.kind == Target::Kind::Unknown)
        throw error("a row of " + request.nameOf(rows.object) +
                    " is not in an allocation that gpuc has seen");
  for (std::uint32_t k = 1; k < operands.objects.size(); ++k)
    if (isUnknownCallee(request, operands.objects, k))
      throw error(abi::unknownCallee + explainCallee(request, operands.objects, k));
}

void refuseOverlap(const Request &request, std::uint32_t first, std::uint32_t second) {
  throw error("cannot prove that items do not race on " + request.nameOf(first) +
              ", which may overlap " + request.nameOf(second) +
              "; give the two allocations of their own, or capture a gpuc::view of each");
}

Judgement Judge::judge(const Request &request, const Operands &operands, bool couldBeHeld,
                       Verdicts &verdicts, SeriesFinder &finder, ThreadMemory &memory) {
  const abi::Descriptor &descriptor = request.descriptor;
  const std::vector<std::int64_t> &key = verdicts.setKey(
      descriptor, operands.parameters.data(), request.launch.space, operands.arrangement);
  const auto by = [&](const Verdict &verdict, const Series *series) {
    return Judgement{&verdict, series, findNeeds(descriptor, operands, verdict), key};
  };
  const Series *series = finder.find(key);
  if (series) {
    const Judgement shared = by(series->verdict, series);
    if (!isAffordable(shared.needs, request, memory))
      series = nullptr;
    else if (!request.kernel.profile)
      return shared;
  }

  const auto [verdict, isNew] =
      verdicts.judge(descriptor, request.launch.space, operands.arrangement, couldBeHeld);
  Judgement judgement = by(verdict, nullptr);
  // A profile shows the launch's own footprint, even in a series.
  std::size_t bytes = 0;
  for (const Need &need :
       judgement.needs.first(request.kernel.profile ? judgement.needs.size() : 0))
    for (const Move &move : need.moves)
      bytes += move.host.size();
  if (series)
    judgement = by(series->verdict, series);
  else if (isNew)
    finder.note(descriptor, key, operands.arrangement, verdict);
  judgement.footprintBytes = bytes;
  return judgement;
}

std::span<const Need> Judge::findNeeds(const abi::Descriptor &descriptor, const Operands &operands,
                                       const Verdict &verdict) {
  needs.resize(std::max(needs.size(), operands.sets.size()));
  for (std::size_t k = 0; k < operands.sets.size(); ++k) {
    Need &need = needs[k];
    need.set = &operands.sets[k];
    need.reach = {};
    need.moves.clear();
    const auto reach = [&](Range host) {
      need.reach = need.reach.empty() ? host : need.reach.hull(host);
    };
    for (const Use &use : need.set->uses) {
      if (hasParts(descriptor.objects[use.object])) {
        const Parts &parts = verdict.parts[use.object];
        for (const bool isWrite : {false, true}) {
          for (const Range part : isWrite ? parts.written : parts.needed) {
            need.moves.push_back(
                {use.object, {use.host.begin + part.begin, use.host.begin + part.end}, isWrite});
            reach(need.moves.back().host);
          }
        }
        continue;
      }
      if (use.piece->direction != Direction::Unused && !isOverwritten(use, descriptor, verdict))
        need.moves.push_back({use.object, use.host, false});
      if (isWritten(use.piece->direction))
        need.moves.push_back({use.object, use.host, true});
      // The optimiser may read any part of an object whose size it knows.
      reach(use.window);
    }
  }
  return std::span(needs).first(operands.sets.size());
}

/// The checks concern whole buffers, so that they do not depend on how exact a footprint is.
void checkWritable(const Request &request, const Operands &operands, const Residency &residency) {
  for (const AliasSet &set : operands.sets) {
    const Range first{set.host.begin, set.host.begin + 1};
    if (!set.isWritten || set.host.empty() || blocks::owns(first.begin) ||
        census::ownStack().contains(first) || heap::blockAround(first.begin))
      continue;
    // The system cannot tell the guard's protection from the program's.
    if (residency.guard().vetted().contains(first) ? residency.guard().constant().contains(first)
                                                   : isReadOnly(first.begin))
      throw error("it may write " + request.nameOf(set.uses.front().object) +
                  ", which lies in read-only memory");
  }
}

void checkClaims(const Request &request, const Operands &operands, const Residency &residency) {
  for (const Use &use : operands.uses) {
    if (const Claim *adopted = residency.claims().adoptedIn(use.host)) {
      const Card &home = *adopted->copy->card;
      if (&home != &request.stream.card)
        throw error(request.nameOf(use.object) + " is a native_memory on " + home.name +
                    ", and this kernel runs on " + request.stream.card.name);
      if (!residency.claims().clusterOf(use.host) || !adopted->copy->range.contains(use.host))
        throw error(request.nameOf(use.object) + " reaches beyond its native_memory");
    }
    const Direction direction = use.piece->direction;
    if (direction != Direction::Unused)
      if (const char *objection = residency.claims().objection(use.host, isWritten(direction)))
        throw error(request.nameOf(use.object) + " " + objection);
  }
}

} // namespace gpuc::runtime
