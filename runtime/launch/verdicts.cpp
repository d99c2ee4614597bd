#include "runtime/launch/verdicts.h"

#include "abi/kernel_abi.h"
#include "solver/finding.h"

#include <gpuc/error.hpp>

#include <cstring>

namespace gpuc::runtime {
namespace {

using solver::Finding;

/// A kernel whose launches all differ must not fill the memory.
constexpr std::size_t mostVerdicts = 4096;

[[noreturn]] void refuse(const Finding &finding, const abi::Descriptor &descriptor,
                         const solver::Facts &facts, const Arrangement &arrangement) {
  const abi::Footprint &footprint = descriptor.footprint;
  if (finding.kind == Finding::Kind::WritesValue)
    refuseWrittenValue(descriptor.objects[arrangement.valueSources[finding.accesses[1]]].name,
                       footprint.texts[footprint.accesses[finding.accesses[0]].name]);
  const solver::Explanation words = explain(finding, footprint, facts);
  std::string text = words.summary;
  for (std::size_t k = 0; k < 2 && !words.accesses[k].empty(); ++k)
    text += (k == 0 ? ": " : ", and ") + words.accesses[k] + " at " +
            footprint.texts[footprint.accesses[finding.accesses[k]].location];
  text += "; " + words.fix;
  if (finding.kind == Finding::Kind::OutOfBounds)
    throw Overrun(text);
  if (finding.kind == Finding::Kind::Race)
    throw Race(text);
  throw error(text);
}

/// Each copy has a price of its own, so the narrowest gaps are filled until few parts are left.
std::vector<Range> inFewParts(const RangeSet &set) {
  constexpr std::size_t mostParts = 8;
  std::vector<Range> parts = set.within(allMemory);
  while (parts.size() > mostParts) {
    std::size_t best = 1;
    for (std::size_t k = 2; k < parts.size(); ++k)
      if (parts[k].begin - parts[k - 1].end < parts[best].begin - parts[best - 1].end)
        best = k;
    parts[best - 1].end = parts[best].end;
    parts.erase(parts.begin() + static_cast<std::ptrdiff_t>(best));
  }
  return parts;
}

Parts findParts(solver::Solver &solver, const abi::Descriptor &descriptor, const Verdict &verdict,
                std::uint32_t object, std::int64_t before) {
  const auto toRange = [&](solver::ByteRange bytes) {
    return Range{static_cast<std::uintptr_t>(std::max<std::int64_t>(0, bytes.begin + before)),
                 static_cast<std::uintptr_t>(std::max<std::int64_t>(0, bytes.end + before))};
  };
  // A search takes longer than the copy of a small range.
  constexpr std::size_t worthASearch = 1024;
  const abi::Footprint &footprint = descriptor.footprint;
  const bool isOut = descriptor.objects[object].pieces.front().direction == abi::Direction::Out;
  RangeSet read;
  RangeSet written;
  for (const abi::Access &access : footprint.accesses) {
    if (access.object != object || access.role == abi::Access::Role::Subscript ||
        access.role == abi::Access::Role::Scratch || (isOut && !access.writes))
      continue;
    RangeSet &set = access.writes ? written : read;
    const Range rough = toRange(solver.reach(access, false));
    if (!set.missingFrom(rough).empty())
      set.add(rough.size() < worthASearch ? rough : toRange(solver.reach(access, true)));
  }

  Parts parts{{}, inFewParts(written)};
  // An atomic update is listed as a write alone.
  RangeSet filled;
  if (isOut)
    for (std::size_t k = 0; k < verdict.filled.size(); ++k)
      if (footprint.covers[k].object == object)
        filled.add(toRange(verdict.filled[k]));
  for (const Range part : parts.written)
    for (const Range rest : filled.missingFrom(part))
      read.add(rest);
  parts.needed = inFewParts(read);
  return parts;
}

std::vector<bool> inspectedOf(const abi::Descriptor &descriptor, const solver::Facts &facts) {
  std::vector<bool> inspected;
  for (const abi::Object &object : descriptor.objects) {
    const bool isShared = std::ranges::count(facts.objects, facts.objects[inspected.size()].memory,
                                             &solver::Place::memory) > 1;
    inspected.push_back(object.inspected == abi::Inspected::Always ||
                        (object.isInspected() && isShared));
  }
  return inspected;
}

std::int64_t valueOf(const abi::Input &input, const std::byte *parameters) {
  const auto read = [&](auto value) -> std::int64_t {
    std::memcpy(&value, parameters + input.position, sizeof value);
    return value;
  };
  return input.bytes == 8   ? read(std::int64_t{})
         : input.bytes == 4 ? read(std::int32_t{})
         : input.bytes == 2 ? read(std::int16_t{})
                            : read(std::int8_t{});
}

} // namespace

void refuseWrittenValue(const std::string &value, const std::string &buffer) {
  throw Race("data race: '" + value + "' refers to a part of '" + buffer +
             "', which the kernel writes; copy the value before the launch, and capture the copy");
}

std::uint64_t layOutScratch(const abi::Descriptor &descriptor, const Verdict &verdict,
                            std::byte *parameters) {
  using Kind = abi::Slot::Kind;
  std::uint64_t end = descriptor.fixedScratchBytes;
  for (const abi::Slot &last : descriptor.slots) {
    if (last.kind != Kind::ScratchEnd)
      continue;
    const abi::Scratch &scratch = descriptor.footprint.scratch[last.source];
    const solver::Wide length = verdict.scratchLengths[last.source];
    if (length < 0)
      throw error("'" + descriptor.footprint.texts[scratch.name] + "' has the negative length " +
                  std::to_string(static_cast<std::int64_t>(length)));
    const std::uint64_t start = (end + abi::scratchAlignment - 1) & -abi::scratchAlignment;
    end = static_cast<std::uint64_t>(std::min<solver::Wide>(
        start + std::min<solver::Wide>(length, INT64_MAX) * scratch.unit, INT64_MAX));
    for (const abi::Slot &slot : descriptor.slots)
      if (slot.source == last.source &&
          (slot.kind == Kind::ScratchStart || slot.kind == Kind::ScratchEnd))
        std::memcpy(parameters + slot.position, slot.kind == Kind::ScratchStart ? &start : &end,
                    slot.bytes);
  }
  return end;
}

Verdict solve(const abi::Descriptor &descriptor, const solver::Facts &facts,
              const Arrangement &arrangement, bool needsSteppings) {
  solver::Solver solver(descriptor.footprint, facts);
  const solver::Solver::Bounds required = solver.checkRequirements();
  if (required.violation && required.violation->kind == Finding::Kind::Broken)
    throw Overrun(explainRequirement(*required.violation, descriptor.footprint));
  if (required.violation)
    throw error(explainRequirement(*required.violation, descriptor.footprint));
  solver::Solver::Bounds bounds = solver.checkBounds();
  if (!descriptor.checksBounds && bounds.violation &&
      bounds.violation->kind == Finding::Kind::MayBeOutOfBounds)
    bounds.violation.reset();
  std::optional<Finding> finding = bounds.violation ? bounds.violation : solver.findRace();
  const bool isInDoubt = finding && isDoubtful(*finding, descriptor.footprint) &&
                         descriptor.granuleBytes != 0 && !bounds.violation;
  if (isInDoubt)
    finding = solver.findRace(inspectedOf(descriptor, facts));
  // The caller of an offered kernel has promised what is left in doubt.
  const bool isPromised = finding && descriptor.isOffered && !bounds.violation &&
                          isDoubtful(*finding, descriptor.footprint);
  if (isPromised)
    finding = solver.findRace(std::vector(descriptor.objects.size(), true));
  if (finding)
    refuse(*finding, descriptor, facts, arrangement);
  const bool areProved = required.areProved && (bounds.areProved || !descriptor.checksBounds);
  Verdict verdict{areProved, true, isInDoubt, bounds.needsInspector, {}, {}, {}};
  verdict.isPromised = isPromised;
  for (const abi::Run &run : descriptor.footprint.denseRuns)
    verdict.areRunsAligned &= solver.isDense(run, abi::wideAccess);
  for (const abi::Run &cover : descriptor.footprint.covers)
    verdict.filled.push_back(solver.filled(cover));
  for (std::size_t k = 0; k < descriptor.footprint.scratch.size(); ++k)
    verdict.scratchLengths.push_back(solver.lengthOfScratch(k));
  verdict.steps = solver.estimateSteps(descriptor.loopDepth);
  for (std::uint32_t k = 0; needsSteppings && k < descriptor.objects.size(); ++k)
    verdict.steppings.push_back(solver.steppingOf(k));
  verdict.parts.resize(descriptor.objects.size());
  for (std::uint32_t k = 0; k < descriptor.objects.size(); ++k)
    if (hasParts(descriptor.objects[k]))
      verdict.parts[k] = findParts(solver, descriptor, verdict, k, facts.objects[k].before);
  return verdict;
}

std::vector<std::int64_t> listIndexValues(const abi::Descriptor &descriptor,
                                          const std::byte *parameters) {
  std::vector<std::int64_t> values(descriptor.indexValues.size());
  std::ranges::transform(descriptor.indexValues, values.begin(),
                         [&](const abi::Input &each) { return valueOf(each, parameters); });
  return values;
}

void listNumbers(std::vector<std::int64_t> &numbers, const abi::Descriptor &descriptor,
                 const std::byte *parameters, std::span<const abi::Axis> space) {
  numbers.resize(descriptor.footprint.inputs.size() + 2 * space.size());
  std::int64_t *next = numbers.data();
  for (const abi::Input &input : descriptor.footprint.inputs)
    *next++ = valueOf(input, parameters);
  for (const abi::Axis &axis : space) {
    *next++ = axis.lower;
    *next++ = axis.count;
  }
}

const std::vector<std::int64_t> &Verdicts::setKey(const abi::Descriptor &descriptor,
                                                  const std::byte *parameters,
                                                  std::span<const abi::Axis> space,
                                                  const Arrangement &arrangement) {
  listNumbers(key, descriptor, parameters, space);
  for (const std::vector<solver::Place> *places : {&arrangement.objects, &arrangement.values})
    for (const solver::Place &place : *places)
      for (const std::int64_t number : {place.memory, place.position, place.bytes, place.before})
        key.push_back(number);
  return key;
}

std::pair<const Verdict &, bool> Verdicts::judge(const abi::Descriptor &descriptor,
                                                 std::span<const abi::Axis> space,
                                                 const Arrangement &arrangement,
                                                 bool needsSteppings) {
  if (latest && latest->first == key)
    return {latest->second, false};
  auto found = known.find(key);
  const bool isNew = found == known.end();
  if (isNew) {
    const std::span inputs = std::span(key).first(descriptor.footprint.inputs.size());
    Verdict verdict = solve(descriptor, {space, inputs, arrangement.objects, arrangement.values},
                            arrangement, needsSteppings);
    if (known.size() >= mostVerdicts)
      known.clear();
    found = known.emplace(key, std::move(verdict)).first;
  }
  latest = &*found;
  return {latest->second, isNew};
}

} // namespace gpuc::runtime
