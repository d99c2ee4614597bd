#include "runtime/launch/staged.h"

namespace gpuc::runtime {

void uploadDirectories(const Staged &launch, std::span<const std::uint64_t> shadows) {
  if (launch.operands.rows.empty())
    return;
  const Request &request = launch.request;
  Placement &placement = launch.placement;
  const auto placeOf = [&](const Followed &row) -> RowPlace {
    const Place *place = placement.placeOf(row.whole());
    if (!place)
      return {request.worksInPlace() ? 0 : nowhere};
    return {place->shift, shadows.empty() ? 0 : shadows[place - placement.places.data()]};
  };
  std::vector<std::uint64_t> words;
  std::size_t entries = 0;
  for (const Rows &rows : launch.operands.rows)
    entries += rows.found.size() + 2;
  words.reserve(entries * sizeof(abi::Row) / sizeof words.front());
  std::vector<std::size_t> starts(request.descriptor.objects.size());
  for (const Rows &rows : launch.operands.rows) {
    starts[rows.object] = words.size() * sizeof words.front();
    writeDirectory(rows, placeOf, words);
  }
  const Range all = Range::of(words.data(), words.size() * sizeof words.front());
  if (!placement.directories)
    placement.directories = allocateTemporary(
        request, launch.residency, launch.reservation, all.size(),
        "the directory of " + request.nameOf(launch.operands.rows.front().object));
  launch.reservation.unlocked(
      [&] { request.stream.upload(placement.directories.get(), all, all.data(), {}); });
  fillSlots(request.descriptor, abi::Slot::Kind::Directory, launch.parameters,
            [&](std::uint32_t object) {
              return reinterpret_cast<std::uintptr_t>(placement.directories.get()) + starts[object];
            });
}

} // namespace gpuc::runtime
