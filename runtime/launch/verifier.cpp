#include "runtime/launch/verifier.h"

#include "runtime/launch/inspection.h"

namespace gpuc::runtime {
namespace {

/// A loop may take a list for each material or each face in turn.
constexpr std::size_t mostKnown = 4096;
constexpr std::size_t mostKeptBytes = std::size_t{256} << 20;
/// A stamp ends all repeats of launches. After so many in vain, only every so many launches try.
constexpr std::uint64_t patience = 256;

struct Part {
  Range host;
  const Copy *copy;
};

std::vector<Part> indexDataOf(const Staged &launch) {
  const abi::Inspected least = leastInspected(launch);
  std::vector<Part> parts;
  for (const Place &place : launch.placement.places)
    for (const Move &move : place.need->moves)
      if (!move.isWrite && launch.request.descriptor.objects[move.object].asIndexData >= least)
        parts.push_back({move.host, place.copy});
  return parts;
}

std::vector<std::int64_t> keyOf(const Staged &launch, const Judgement &judgement,
                                std::span<const std::int64_t> values, std::span<const Part> parts) {
  std::vector<std::int64_t> key(judgement.key.begin(), judgement.key.end());
  key.insert(key.end(), values.begin(), values.end());
  for (const Part &part : parts)
    key.insert(key.end(), {static_cast<std::int64_t>(part.host.begin),
                           static_cast<std::int64_t>(part.host.end)});
  // The verdict's key does not say where the rows lie, among themselves or among the other buffers.
  for (const Use &use :
       launch.operands.rows.empty() ? std::span<const Use>() : launch.operands.uses)
    if (!launch.request.descriptor.objects[use.object].isRow)
      key.push_back(static_cast<std::int64_t>(use.pointer));
  // An index may depend on a comparison of addresses.
  for (std::size_t k = 1; k < launch.operands.objects.size(); ++k)
    if (launch.request.descriptor.objects[k].isCompared)
      key.push_back(static_cast<std::int64_t>(launch.operands.objects[k].range.begin));
  // Tables that a loop swaps must not take each other's place.
  for (const Rows &rows : launch.operands.rows)
    key.push_back(rows.pointers.empty() ? 0 : static_cast<std::int64_t>(rows.pointers.front()));
  return key;
}

} // namespace

void Verifier::remember(std::vector<std::int64_t> key, Sighting sighting) {
  std::size_t bytes = key.size() * sizeof key.front() + sighting.bytes.size();
  for (const Rows &rows : sighting.rows)
    bytes += rows.bytes();
  if (known.size() >= mostKnown || keptBytes > mostKeptBytes) {
    known.clear();
    keptBytes = 0;
  }
  keptBytes += bytes;
  known.insert_or_assign(std::move(key), std::move(sighting));
}

Verifier::Result Verifier::verify(const Staged &launch, const Judgement &judgement) {
  if (launch.request.descriptor.granuleBytes == 0)
    return {};
  const bool isNeeded = seeksRaces(launch);
  if (!isNeeded && !launch.verdict.hasBoundsToVerify)
    return {};
  // An offer's caller has promised what is beyond the inspector.
  if (launch.request.terms &&
      itemCount(launch.request.launch.space) >= abi::Inspection::severalItems)
    return {true};
  const std::vector<Part> parts = indexDataOf(launch);
  const bool isStamped = std::ranges::all_of(parts, &Part::copy);
  if (!isNeeded) {
    if (!isStamped || findWrittenIndexData(launch))
      return {true};
    ++misses;
    if (misses > patience && misses % patience > 1)
      return {true};
  }
  // The host is about to compare the index data, which a held launch may write.
  if (launch.request.stream.card.worksInPlace)
    launch.reservation.unlocked([&] { launch.request.stream.wait(); });

  Result passed{false, isStamped, listIndexValues(launch.request.descriptor, launch.parameters)};
  std::vector<std::int64_t> key = keyOf(launch, judgement, passed.indexValues, parts);
  Sighting now;
  for (const Part &part : parts)
    now.stamps.push_back(part.copy ? launch.residency.stamp(*part.copy, part.host) : 0);
  const auto forEachUnstamped = [&](auto visit) {
    launch.reservation.unlocked([&] {
      for (const Part &part : parts)
        if (!part.copy)
          visit(part.host);
    });
  };
  const auto earlier = known.find(key);
  bool isSame = earlier != known.end() && earlier->second.stamps == now.stamps &&
                earlier->second.rows == launch.operands.rows;
  const std::byte *kept = isSame ? earlier->second.bytes.data() : nullptr;
  forEachUnstamped([&](Range part) {
    isSame = isSame &&
             std::memcmp(std::exchange(kept, kept + part.size()), part.data(), part.size()) == 0;
  });
  if (isSame)
    misses = 0;
  if (isSame && earlier->second.hasPassed)
    return passed;
  now.rows = launch.operands.rows;
  now.hasPassed = (isNeeded || isSame) && inspect(launch);
  forEachUnstamped([&](Range part) {
    now.bytes.insert(now.bytes.end(), part.data(), part.data() + part.size());
  });
  const bool hasPassed = now.hasPassed;
  remember(std::move(key), std::move(now));
  return hasPassed ? passed : Result{true, false};
}

} // namespace gpuc::runtime
