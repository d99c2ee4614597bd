#include "runtime/launch/verifier.h"

#include "runtime/launch/inspection.h"

#include <numeric>

namespace gpuc::runtime {
namespace {

/// A loop may take a list for each material or each face in turn.
constexpr std::size_t mostPassed = 64;
constexpr std::size_t mostKeptBytes = std::size_t{256} << 20;

} // namespace

Verifier::Result Verifier::verify(const Staged &launch, const Judgement &judgement) {
  const abi::Descriptor &descriptor = launch.request.descriptor;
  const std::vector<Place> &places = launch.placement.places;
  if (!judgement.verdict->needsInspector && std::ranges::none_of(places, [&](const Place &place) {
        return place.need->set->hasRows && isInspected(descriptor, place);
      }))
    return Result::Needless;
  Pass now{{judgement.key.begin(), judgement.key.end()}, {}, {}, {}, {}};
  std::ranges::copy(listIndexValues(descriptor, launch.parameters), std::back_inserter(now.key));
  const abi::Inspected least = leastInspected(launch);
  for (const Place &place : places) {
    for (const Move &move : place.need->moves) {
      if (!move.isWrite && descriptor.objects[move.object].asIndexData >= least) {
        now.parts.push_back(move.host);
        now.stamps.push_back(place.copy ? launch.residency.stamp(*place.copy, move.host) : 0);
      }
    }
  }
  // Where rows lie among the other objects is in no key.
  for (const Followed &object :
       launch.operands.rows.empty() ? std::span<const Followed>() : launch.operands.objects)
    if (!descriptor.objects[&object - launch.operands.objects.data()].pieces.empty())
      now.key.push_back(static_cast<std::int64_t>(object.range.begin));
  const auto forEachUnstamped = [&](auto visit) {
    launch.reservation.unlocked([&] {
      for (std::size_t k = 0; k < now.parts.size(); ++k)
        if (now.stamps[k] == 0)
          visit(now.parts[k]);
    });
  };
  const Result result = std::ranges::count(now.stamps, 0) == 0 ? Result::Lasts : Result::Passed;
  const auto earlier = std::ranges::find_if(passed, [&](const Pass &each) {
    return each.key == now.key && each.parts == now.parts && each.rows == launch.operands.rows;
  });
  if (earlier != passed.end()) {
    bool isSame = earlier->stamps == now.stamps;
    const std::byte *kept = earlier->bytes.data();
    forEachUnstamped([&](Range part) {
      isSame = isSame &&
               std::memcmp(std::exchange(kept, kept + part.size()), part.data(), part.size()) == 0;
    });
    if (isSame)
      return result;
    passed.erase(earlier);
  }
  if (!inspect(launch))
    return Result::WillFail;
  now.rows = launch.operands.rows;
  forEachUnstamped([&](Range part) {
    now.bytes.insert(now.bytes.end(), part.data(), part.data() + part.size());
  });
  const auto keptBytes = [&] {
    return std::transform_reduce(
        passed.begin(), passed.end(), std::size_t{0}, std::plus(), [](const Pass &each) {
          return each.bytes.size() + each.parts.size() * sizeof(Range) +
                 (each.rows.empty() ? 0 : each.rows.front().found.size() * sizeof(Followed));
        });
  };
  while (passed.size() >= mostPassed || keptBytes() > mostKeptBytes)
    passed.erase(passed.begin());
  passed.push_back(std::move(now));
  return result;
}

} // namespace gpuc::runtime
