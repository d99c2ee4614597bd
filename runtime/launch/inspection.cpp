#include "runtime/launch/inspection.h"

#include "solver/finding.h"

#include <gpuc/error.hpp>

namespace gpuc::runtime {
namespace {

using abi::Inspection;
using Cell = abi::U32;

class Inspector {
public:
  explicit Inspector(const Staged &staged)
      : launch(staged), request(staged.request), descriptor(request.descriptor),
        places(staged.placement.places), granule(descriptor.granuleBytes), shadows(places.size()) {}
  Inspector(const Inspector &) = delete;
  Inspector &operator=(const Inspector &) = delete;

  /// No stream may have work on a block that goes back.
  ~Inspector() {
    launch.reservation.unlocked([&] { request.stream.waitQuietly(); });
  }

  bool run() {
    checkLimits();
    makeShadow();
    uploadDirectories(launch, shadows);
    fillSlots(descriptor, abi::Slot::Kind::Inspection, launch.parameters,
              [&](std::uint32_t) { return reinterpret_cast<std::uintptr_t>(block.get()); });
    for (const Place &place : places)
      markOthers(place);
    fillSlots(descriptor, abi::Slot::Kind::Shadow, launch.parameters, [&](std::uint32_t object) {
      const Place *place = nullptr;
      for (const Use &use : launch.operands.uses)
        if (use.object == object && descriptor.objects[object].isInspected())
          place = launch.placement.placeOf(use.host);
      return place ? shadowOf(*place) : 0;
    });
    for (std::size_t d = 0; d < request.launch.space.size(); ++d) {
      shared.lower[d] = request.launch.space[d].lower;
      shared.count[d] = request.launch.space[d].count;
    }
    runRound(Inspection::FindConflict);
    if (shared.conflictingCell == Inspection::none)
      return shared.isCutShort == 0;
    runRound(Inspection::FindFirstWitness);
    runRound(Inspection::FindSecondWitness);
    // The two may do the same, and only the first something else too.
    if (const auto [first, second] = shared.witnesses;
        second != Inspection::none && !Inspection::conflict(first | second)) {
      shared.witnesses[0] = std::exchange(shared.witnesses[1], Inspection::none);
      runRound(Inspection::FindSecondWitness);
    }
    report();
  }

private:
  [[nodiscard]] std::uint64_t shadowOf(const Place &place) const {
    return shadows[&place - places.data()];
  }

  /// Returns the addresses of the cells for a part of a place.
  [[nodiscard]] Range cellsOf(const Place &place, Range host) const {
    return {shadowOf(place) + (host.begin + place.shift) / granule * sizeof(Cell),
            shadowOf(place) + (host.end + place.shift + granule - 1) / granule * sizeof(Cell)};
  }

  void checkLimits() const {
    if (seeksRaces(launch) && itemCount(request.launch.space) >= Inspection::severalItems)
      throw error(
          "cannot verify that " + std::to_string(itemCount(request.launch.space)) +
          " items do not race, which is more than " + std::to_string(Inspection::severalItems - 1) +
          "; launch over parts of the space, or vouch for the kernel with gpuc::assume_disjoint");
    if (const auto pair = findWrittenIndexData(launch))
      refuseOverlap(request, pair->first, pair->second);
  }

  void makeShadow() {
    std::size_t bytes = sizeof(Inspection);
    for (const Place &place : places) {
      if (!isInspected(launch, place))
        continue;
      const Range cells = cellsOf(place, place.need->reach);
      shadows[&place - places.data()] = bytes - cells.begin;
      bytes += cells.size();
    }
    block = allocateTemporary(request, launch.residency, launch.reservation, bytes,
                              "the verification of its indices");
    for (const Place &place : places)
      if (isInspected(launch, place))
        shadows[&place - places.data()] += reinterpret_cast<std::uintptr_t>(block.get());
    launch.reservation.unlocked([&] { request.stream.clear(block.get(), bytes); });
  }

  /// What the kernel uses under a name that has no probes counts as used by all items.
  void markOthers(const Place &place) const {
    for (const bool writes : {false, true}) {
      for (const Move &move : place.need->moves) {
        if (shadowOf(place) == 0 || move.isWrite != writes ||
            descriptor.objects[move.object].isInspected())
          continue;
        const Range cells = cellsOf(place, move.host);
        const std::vector<Cell> marks(cells.size() / sizeof(Cell),
                                      Inspection::severalItems << Inspection::deedBits |
                                          (writes ? Inspection::Write : Inspection::Read));
        launch.reservation.unlocked([&] {
          request.stream.upload(cells.data(), Range::of(marks.data(), cells.size()), marks.data(),
                                {});
        });
      }
    }
  }

  void runRound(Inspection::Round round) {
    shared.round = round;
    Launch inspector = request.launch;
    inspector.variant = abi::Variant::Inspector;
    inspector.parameters = launch.parameters;
    inspector.result = nullptr;
    launch.reservation.unlocked([&] {
      request.stream.use([&](Device &device) {
        device.upload(block.get(), &shared, sizeof shared);
        device.run(inspector);
        device.download(&shared, block.get(), sizeof shared);
      });
    });
  }

  [[nodiscard]] std::string describe(std::uint64_t witness, const std::string &what) const {
    std::vector<std::int64_t> indices(request.launch.space.size());
    for (std::int64_t d = std::ssize(indices), number = Inspection::itemOf(witness); d-- > 0;
         number /= shared.count[d])
      indices[d] = shared.lower[d] + number % shared.count[d];
    return "item " + solver::describeItem(indices) +
           ((witness & (Inspection::AtomicRead | Inspection::AtomicWrite)) != 0 ? " atomically"
                                                                                : "") +
           ((witness & Inspection::writes) != 0 ? " writes " : " reads ") + what + " at " +
           descriptor.footprint.texts[accessOf(witness).location];
  }

  [[nodiscard]] const abi::Access &accessOf(std::uint64_t witness) const {
    return descriptor.footprint.accesses.at(Inspection::accessOf(witness));
  }

  [[nodiscard]] std::string elementAt(std::uintptr_t host, const abi::Access &access) const {
    const std::string name = "'" + descriptor.footprint.texts[access.name] + "'";
    const auto indexFrom = [&](std::uintptr_t pointer) {
      const auto offset = static_cast<std::int64_t>(host - pointer) - access.begin;
      return "element " +
             std::to_string(static_cast<std::int64_t>(solver::divideDown(offset, access.unit)));
    };
    const auto rows = std::ranges::find(launch.operands.rows, access.object, &Rows::object);
    if (const auto row = rows != launch.operands.rows.end() ? rows->rowOf(host) : std::nullopt)
      return indexFrom(rows->pointers[*row]) + " of row " +
             std::to_string(static_cast<std::int64_t>(*row - rows->firstElement)) + " of " + name;
    return access.end - access.begin == access.unit
               ? name
               : indexFrom(launch.operands.objects[access.object].range.begin) + " of " + name;
  }

  [[noreturn]] void report() const {
    const Place &place = *std::ranges::find_if(places, [&](const Place &each) {
      return shadowOf(each) != 0 &&
             cellsOf(each, each.need->reach)
                 .contains({shared.conflictingCell, shared.conflictingCell + 1});
    });
    const std::uintptr_t host =
        (shared.conflictingCell - shadowOf(place)) / sizeof(Cell) * granule - place.shift;
    const auto [first, second] = shared.witnesses;
    const auto objectThere = [&](bool wanted) {
      return std::ranges::find_if(place.need->moves, [&](const Move &move) {
        return descriptor.objects[move.object].isInspected() == wanted &&
               move.host.overlaps({host, host + granule});
      });
    };
    const bool hasBoth = first != Inspection::none && second != Inspection::none;
    if (!(hasBoth && Inspection::conflict(first | second)) &&
        objectThere(false) != place.need->moves.end())
      refuseOverlap(request, objectThere(true)->object, objectThere(false)->object);
    const abi::Access &access = accessOf(first);
    const abi::Access &other = accessOf(second);
    throw Race(
        "data race on '" + descriptor.footprint.texts[access.name] +
        "': " + describe(first, elementAt(host, access)) + ", and " +
        describe(second, other.object == access.object ? "it" : "it as " + elementAt(host, other)) +
        "; give each item elements of its own, or use gpuc::atomic_add and its kin");
  }

  const Staged &launch;
  const Request &request;
  const abi::Descriptor &descriptor;
  const std::vector<Place> &places;
  std::uint64_t granule;
  /// Each place has one, as for `Slot::Kind::Shadow`.
  std::vector<std::uint64_t> shadows;
  /// This holds the `Inspection`, and then the cells.
  Pool::Block block;
  Inspection shared{
      Inspection::FindConflict, {}, {}, Inspection::none, {Inspection::none, Inspection::none}, 0};
};

} // namespace

bool isInspected(const Staged &launch, const Place &place) {
  const abi::Descriptor &descriptor = launch.request.descriptor;
  return (launch.verdict.isInDoubt || place.need->set->hasRows) && place.need->set->isWritten &&
         std::ranges::any_of(place.need->moves, [&](const Move &move) {
           const abi::Object &object = descriptor.objects[move.object];
           return object.inspected == abi::Inspected::Always ||
                  (object.isInspected() && place.need->set->hasSeveralObjects);
         });
}

bool seeksRaces(const Staged &launch) {
  return std::ranges::any_of(launch.placement.places,
                             [&](const Place &place) { return isInspected(launch, place); });
}

abi::Inspected leastInspected(const Staged &launch) {
  const abi::Descriptor &descriptor = launch.request.descriptor;
  for (const Place &place : launch.placement.places)
    for (const Move &move : place.need->moves)
      if (descriptor.objects[move.object].inspected == abi::Inspected::IfShared &&
          isInspected(launch, place))
        return abi::Inspected::IfShared;
  return abi::Inspected::Always;
}

std::optional<std::pair<std::uint32_t, std::uint32_t>> findWrittenIndexData(const Staged &launch) {
  const std::vector<abi::Object> &objects = launch.request.descriptor.objects;
  const abi::Inspected least = leastInspected(launch);
  for (const Place &place : launch.placement.places) {
    // Where the writes have probes and the index data has none, the inspector sees them meet.
    const auto goesUnseen = [&](std::uint32_t written, std::uint32_t other) {
      return objects[other].asIndexData >= least &&
             (objects[other].isInspected() || !objects[written].isInspected() ||
              !isInspected(launch, place));
    };
    if (const auto pair = place.need->findOverlap(goesUnseen))
      return pair;
  }
  return std::nullopt;
}

bool inspect(const Staged &launch) { return Inspector(launch).run(); }

} // namespace gpuc::runtime
