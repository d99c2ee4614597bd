#include "codegen/tuning/tile_choice.h"

#include "abi/kernel_abi.h"

#include <bit>

namespace gpuc::codegen {
namespace {

using namespace llvm;
using Kind = Movement::Kind;

constexpr std::uint32_t warpThreads = 32;
constexpr double lineBytes = 128;

/// The lines of the cache that a warp touches at once, and so the cycles that the access takes.
double linesOf(const Traffic &access, std::uint32_t alongX) {
  const Movement stride = access.strides[alongX];
  if (stride.kind >= Kind::Wide)
    return warpThreads;
  return std::clamp<double>(warpThreads * std::abs(static_cast<double>(stride.bytes)) / lineBytes,
                            1, warpThreads);
}

/// For each item. An access is made once for all the items whose address is the same.
double costOf(ArrayRef<Traffic> traffic, const Tile &tile) {
  double cost = 0;
  for (const Traffic &access : traffic) {
    double own = access.repeats * linesOf(access, tile.front().dimension);
    for (const abi::TileAxis &axis : tile)
      if (!access.dependsOn(axis.dimension))
        own /= axis.items;
    cost += own;
  }
  return cost;
}

/// One item, with the other dimensions in their own order.
Tile startingWith(std::uint32_t alongX, std::uint32_t rank) {
  Tile tile{{alongX}};
  for (std::uint32_t d = rank; d-- > 0;)
    if (d != alongX)
      tile.push_back({d});
  return tile;
}

/// Doubles the side that saves most, for as long as that pays. Among equals the shortest grows, so
/// that no extent of the space has to be long.
void growForReuse(ArrayRef<Traffic> traffic, Tile &tile, std::uint32_t mostItems) {
  constexpr double worthwhile = 0.93;
  while (2 * itemsOf(tile) <= mostItems) {
    std::optional<std::tuple<double, std::uint32_t, abi::TileAxis *>> best;
    for (abi::TileAxis &axis : tile) {
      axis.items *= 2;
      const std::tuple choice(costOf(traffic, tile), axis.items, &axis);
      axis.items /= 2;
      best = best ? std::min(*best, choice) : choice;
    }
    if (std::get<0>(*best) > worthwhile * costOf(traffic, tile))
      break;
    std::get<2>(*best)->items *= 2;
  }
  tile.front().spacing = tile.front().items > 1 ? warpThreads : 1;
}

/// Whether some buffer has so many accesses that neighbouring items are likely to share them.
bool isStencil(ArrayRef<Traffic> traffic) {
  return any_of(traffic, [&](const Traffic &access) {
    return std::ranges::count(traffic, access.buffer, &Traffic::buffer) >= 3;
  });
}

/// Enough items for their loads to cover the time that memory takes to answer. They lie along the
/// slowest dimension, where a stencil's neighbours are least likely to be found in the cache.
void growForLatency(ArrayRef<Traffic> traffic, Tile &tile, std::uint32_t mostItems) {
  const std::int64_t mostBytes = tile.size() > 1 && isStencil(traffic) ? 1024 : usualBytes;
  const std::int64_t bytes = bytesOf(traffic);
  // A gather's time goes to its scattered lines, which no tile makes fewer.
  const auto gathers = [](const Traffic &access) {
    return access.strides[0].kind == Kind::Unknown;
  };
  if (bytes == 0 || (tile.size() == 1 && any_of(traffic, gathers)))
    return;
  abi::TileAxis &axis = tile[std::min<std::size_t>(tile.size(), 3) - 1];
  axis.items =
      std::bit_floor<std::uint32_t>(std::clamp<std::int64_t>(mostBytes / bytes, 1, mostItems));
  if (tile.size() == 1 && axis.items > 1)
    axis.spacing = warpThreads;
}

/// Larger tiles are bound by arithmetic, and only lose threads and registers.
std::uint32_t itemsWithin(std::size_t instructions, std::size_t size, std::uint32_t most) {
  return std::clamp<std::size_t>(instructions / size, 1, most);
}

using namespace llvm;
using abi::Term;
using Kind = Movement::Kind;

constexpr double usualRounds = 100;

SmallVector<TermId> countersIn(const Terms &terms, TermId root) {
  SmallVector<TermId> counters;
  SmallSetVector<TermId, 16> parts;
  parts.insert(root);
  for (std::size_t k = 0; k < parts.size(); ++k) {
    const Term &term = terms.all()[parts[k]];
    if (term.kind == Term::Kind::Counter)
      counters.push_back(parts[k]);
    else if (terms.traitsOf(parts[k]).depth != 0)
      for (unsigned operand = 0; operand < term.operandCount(); ++operand)
        parts.insert(term.operand(operand));
  }
  return counters;
}

} // namespace

std::int64_t bytesOf(ArrayRef<Traffic> traffic) {
  double bytes = 0;
  for (const Traffic &access : traffic)
    if (any_of(access.strides, [](Movement stride) { return stride.kind != Kind::None; }))
      bytes += static_cast<double>(access.bytes) * access.repeats;
  return static_cast<std::int64_t>(std::min(bytes, 1e9));
}

std::uint32_t itemsOf(const Tile &tile) {
  std::uint32_t items = 1;
  for (const abi::TileAxis &axis : tile)
    items *= axis.items;
  return items;
}

Tile chooseTile(ArrayRef<Traffic> traffic, std::uint32_t rank, std::size_t size, bool hasLoops) {
  const std::uint32_t mostItems = itemsWithin(2400, size, 16);
  // The user's order wins unless another is clearly better.
  constexpr double clearly = 0.7;
  Tile best;
  double least = 0;
  for (std::uint32_t alongX = rank; alongX-- > 0;) {
    Tile tile = startingWith(alongX, rank);
    if (hasLoops && rank > 1)
      growForReuse(traffic, tile, mostItems);
    if (const double cost = costOf(traffic, tile); best.empty() || cost < clearly * least) {
      best = std::move(tile);
      least = cost;
    }
  }

  const auto *sliding = find_if(traffic, std::mem_fn(&Traffic::slides));
  // A loop that stays takes registers, and so each of the fewer threads must fetch more.
  const std::int64_t windowStep = (hasLoops ? 2 : 1) * abi::wideAccess;
  if (rank == 1 && sliding != traffic.end())
    best.front().items = std::bit_floor<std::uint32_t>(
        std::clamp<std::int64_t>(windowStep / sliding->bytes, 1, mostItems));
  else if (!hasLoops)
    growForLatency(traffic, best, itemsWithin(800, size, 4));
  return best;
}

std::uint32_t chooseRows(ArrayRef<Traffic> traffic, std::size_t size, bool hasLoops) {
  if (hasLoops)
    return std::bit_floor(itemsWithin(2400, size, 4));
  Tile tile = startingWith(1, 2);
  growForLatency(traffic, tile, itemsWithin(800, size, 4));
  return itemsOf(tile);
}

std::vector<Traffic> measureTraffic(const KernelIr &kernel, const Footprint &footprint) {
  const Terms &terms = footprint.terms;

  std::vector<Traffic> all;
  std::set<std::tuple<AreaId, TermId, bool>> seen;
  for (const Reach &reach : footprint.reaches) {
    const abi::Access &formula = reach.formula;
    if (formula.end != abi::Access::endOfObject || reach.access.bytes == 0 ||
        !seen.emplace(formula.object, formula.offset, formula.writes).second)
      continue;
    Traffic &traffic = all.emplace_back(Traffic{{}, reach.access.bytes, formula.object});
    traffic.writes = formula.writes;
    for (std::uint32_t d = 0; d < kernel.kernel.rank; ++d)
      traffic.strides[d] = movementOf(terms, formula.offset, {d});
    const SmallVector<TermId> counters = countersIn(terms, formula.offset);
    if (counters.empty() && terms.traitsOf(formula.offset).depth != 0)
      traffic.repeats = usualRounds;
    for (const TermId counter : counters) {
      const std::optional<std::int64_t> last = terms.constantOf(terms.all()[counter].a);
      traffic.repeats *=
          last ? std::clamp(static_cast<double>(*last), 1.0, usualRounds) : usualRounds;
      const Movement step = movementOf(terms, formula.offset, {std::nullopt, {counter}});
      const Movement across = traffic.strides[kernel.kernel.rank - 1];
      traffic.slides |= step.kind == Kind::Constant && across.kind == Kind::Constant &&
                        (step.bytes == traffic.bytes || step.bytes == -traffic.bytes) &&
                        across.bytes == traffic.bytes;
    }
  }
  return all;
}

} // namespace gpuc::codegen
