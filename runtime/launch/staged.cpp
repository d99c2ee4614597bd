#include "runtime/launch/staged.h"

#include <utility>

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
  std::vector<std::size_t> starts(request.descriptor.objects.size());
  std::size_t bytes = 0;
  for (const Rows &rows : launch.operands.rows)
    starts[rows.object] = std::exchange(bytes, bytes + directoryBytes(rows));
  const auto written = std::make_unique_for_overwrite<std::byte[]>(bytes);
  for (const Rows &rows : launch.operands.rows)
    writeDirectory(rows, placeOf, &written[starts[rows.object]]);
  const Range all = Range::of(written.get(), bytes);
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
