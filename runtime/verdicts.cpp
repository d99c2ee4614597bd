#include "runtime/verdicts.h"

#include "bundler/finding.h"
#include "bundler/kernel_abi.h"

#include <gpuc/error.hpp>

#include <cstring>

namespace gpuc::runtime {
namespace {

using bundler::Finding;

/// A kernel whose launches all differ must not fill the memory.
constexpr std::size_t mostVerdicts = 4096;

std::int64_t valueOf(const bundler::Input &input, const std::byte *parameters) {
  const auto read = [&](auto value) -> std::int64_t {
    std::memcpy(&value, parameters + input.position, sizeof value);
    return value;
  };
  return input.bytes == 8   ? read(std::int64_t{})
         : input.bytes == 4 ? read(std::int32_t{})
         : input.bytes == 2 ? read(std::int16_t{})
                            : read(std::int8_t{});
}

[[noreturn]] void refuse(const Finding &finding, const bundler::Descriptor &descriptor,
                         const bundler::Facts &facts, const Arrangement &arrangement) {
  const bundler::Footprint &footprint = descriptor.footprint;
  if (finding.kind == Finding::Kind::WritesValue)
    throw error(
        "data race: '" + descriptor.objects[arrangement.valueSources[finding.accesses[1]]].name +
        "' refers to a part of '" + footprint.texts[footprint.accesses[finding.accesses[0]].name] +
        "', which the kernel writes; copy the value before the launch, and capture the copy");
  const bundler::Explanation words = explain(finding, footprint, facts);
  std::string text = words.summary;
  for (std::size_t k = 0; k < 2 && !words.accesses[k].empty(); ++k)
    text += (k == 0 ? ": " : ", and ") + words.accesses[k] + " at " +
            footprint.texts[footprint.accesses[finding.accesses[k]].location];
  throw error(text + "; " + words.fix);
}

Verdict solve(const bundler::Descriptor &descriptor, const bundler::Facts &facts,
              const Arrangement &arrangement) {
  bundler::Solver solver(descriptor.footprint, facts);
  bundler::Solver::Bounds bounds = solver.checkBounds();
  if (!descriptor.checksBounds && bounds.violation &&
      bounds.violation->kind == Finding::Kind::MayBeOutOfBounds)
    bounds.violation.reset();
  if (const std::optional<Finding> finding =
          bounds.violation ? bounds.violation : solver.findRace())
    refuse(*finding, descriptor, facts, arrangement);
  Verdict verdict{bounds.areProved, true, {}};
  for (const bundler::Run &stream : descriptor.footprint.streams)
    verdict.areStreamsAligned &= solver.isStream(stream, bundler::wideAccess);
  for (const bundler::Run &cover : descriptor.footprint.covers)
    verdict.filled.push_back(solver.filled(cover));
  return verdict;
}

} // namespace

const Verdict &Verdicts::judge(const bundler::Descriptor &descriptor, const std::byte *parameters,
                               std::span<const bundler::Axis> space,
                               const Arrangement &arrangement) {
  const std::vector<bundler::Input> &inputs = descriptor.footprint.inputs;
  key.resize(inputs.size() + 2 * space.size() +
             3 * (arrangement.objects.size() + arrangement.values.size()));
  std::int64_t *next = key.data();
  for (const bundler::Input &input : inputs)
    *next++ = valueOf(input, parameters);
  for (const bundler::Axis &axis : space)
    next = std::ranges::copy(std::array{axis.lower, axis.count}, next).out;
  for (const std::vector<bundler::Place> *places : {&arrangement.objects, &arrangement.values})
    for (const bundler::Place &place : *places)
      next = std::ranges::copy(std::array{place.memory, place.position, place.bytes}, next).out;
  if (latest && latest->first == key)
    return latest->second;

  auto found = known.find(key);
  if (found == known.end()) {
    Verdict verdict =
        solve(descriptor,
              {space, std::span(key).first(inputs.size()), arrangement.objects, arrangement.values},
              arrangement);
    if (known.size() >= mostVerdicts)
      known.clear();
    found = known.emplace(key, std::move(verdict)).first;
  }
  latest = &*found;
  return latest->second;
}

} // namespace gpuc::runtime
