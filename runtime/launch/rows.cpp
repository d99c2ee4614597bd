#include "runtime/launch/rows.h"

#include <cstring>
#include <ranges>
#include <utility>

namespace gpuc::runtime {
namespace {

/// Numbers the elements of all the tables that one object stands for.
class Elements {
public:
  explicit Elements(std::uint64_t elementBytes) : step(elementBytes) {}

  /// Adds those that lie wholly in `range`, and returns the number of the one at `pointer`.
  std::uint64_t add(std::uintptr_t pointer, Range range) {
    const auto stride = static_cast<std::int64_t>(step);
    range.begin += (static_cast<std::int64_t>(pointer - range.begin) % stride + stride) % stride;
    if (range.empty())
      return 0;
    range.end -= range.size() % step;
    // The rows of a pool all have the whole pool as their extent.
    const auto [known, isNew] = numbers.try_emplace({range.begin, range.end}, count);
    if (isNew) {
      runs.push_back(range);
      count += range.size() / step;
    }
    return known->second + static_cast<std::int64_t>(pointer - range.begin) / stride;
  }

  std::uint64_t step;
  std::uint64_t count = 0;
  std::vector<Range> runs;

private:
  std::map<std::pair<std::uintptr_t, std::uintptr_t>, std::uint64_t> numbers;
};

/// Returns true if a table, or one that leads to it, is as long as its allocation.
bool isFromAllocation(const abi::Descriptor &descriptor, std::uint32_t table) {
  const abi::Object &object = descriptor.objects[table];
  return object.extent.kind == abi::Extent::Kind::Allocation ||
         (object.isRow && isFromAllocation(descriptor, object.parent));
}

/// Follows one pointer of each element. Only the first of a group needs a search.
void followAll(const Request &request, const Elements &elements, Rows &rows) {
  const abi::Object &object = request.descriptor.objects[rows.object];
  const std::uint64_t step = elements.step, offset = object.pointerOffset;
  const bool isDoubtful = isFromAllocation(request.descriptor, object.parent);
  rows.groups.clear();
  rows.pointers.resize(elements.count);
  std::uintptr_t *const pointers = rows.pointers.data();
  std::size_t next = 0;
  Range pool;
  for (const Range run : elements.runs) {
    for (std::uintptr_t element = run.begin; element < run.end; element += step, ++next) {
      std::uintptr_t pointer = 0;
      std::memcpy(&pointer, reinterpret_cast<const void *>(element + offset), sizeof pointer);
      if (pointer - pool.begin >= pool.size()) {
        const Followed first = isDoubtful ? followIfValid(request, rows.object, element)
                                          : follow(request, rows.object, element);
        pool = object.extent.kind == abi::Extent::Kind::Allocation ? first.whole() : Range();
        pointer = first.range.begin;
        if (rows.groups.empty() || rows.groups.back().first != first)
          rows.groups.push_back({next, next, first});
      }
      pointers[next] = pointer;
    }
  }
  for (Rows::Group &group : std::views::reverse(rows.groups))
    group.end = std::exchange(next, group.begin);
}

/// The place before one block may be the end of another, and the launch cannot compute a row's
/// indices. Such rows count as indexed from 1, unless some row speaks for ends.
void preferNextBlocks(std::uint64_t unit, std::span<Rows::Group> groups) {
  std::map<std::uintptr_t, Followed> moved;
  const auto isEnd = [](const Followed &row) { return row.range.empty() && row.before > 0; };
  for (const Rows::Group &group : groups) {
    if (!isEnd(group.first))
      continue;
    const std::optional<Followed> next = beforeBlock(group.first.range.begin, unit);
    if (!next || group.end - group.begin > 1)
      return;
    moved[group.first.range.end] = *next;
  }
  if (moved.empty() || std::ranges::any_of(groups, [&](const Rows::Group &group) {
        return group.first.before >= 0 && !isEnd(group.first) &&
               moved.contains(group.first.range.end);
      }))
    return;
  for (Rows::Group &group : groups)
    if (isEnd(group.first))
      group.first = moved[group.first.range.end];
}

void addRows(const Request &request, std::uint32_t table, const Elements &elements,
             std::uint64_t first, ThreadMemory &memory, std::span<Rows> earlier,
             std::vector<Rows> &all) {
  const std::vector<abi::Object> &objects = request.descriptor.objects;
  for (const Range run : elements.runs)
    memory.lend(run, false);
  for (std::uint32_t k = table + 1; k < objects.size(); ++k) {
    if (objects[k].parent != table)
      continue;
    Rows rows{k, {}, {}, first, {}};
    if (const auto same = std::ranges::find(earlier, k, &Rows::object); same != earlier.end()) {
      rows.pointers.swap(same->pointers);
      rows.groups.swap(same->groups);
    }
    followAll(request, elements, rows);
    if (objects[k].extent.kind == abi::Extent::Kind::Allocation && !objects[k].isAddressObserved)
      preferNextBlocks(objects[k].extent.unit, rows.groups);
    if (objects[k].elementBytes != 0) {
      Elements inner(objects[k].elementBytes);
      for (const Rows::Group &group : rows.groups)
        for (std::size_t row = group.begin; row < group.end; ++row)
          rows.firstElements.push_back(inner.add(rows.pointers[row], group.first.whole()));
      addRows(request, k, inner, 0, memory, earlier, all);
    }
    all.push_back(std::move(rows));
  }
}

} // namespace

std::optional<std::size_t> Rows::rowOf(std::uintptr_t address) const {
  std::optional<std::size_t> best;
  for (const Group &group : groups)
    if (group.first.whole().contains({address, address + 1}))
      for (std::size_t k = group.begin; k < group.end; ++k)
        if (!best || address - pointers[k] < address - pointers[*best])
          best = k;
  return best;
}

void findRows(const Request &request, std::uint32_t table, const Followed &found,
              solver::ByteRange reach, ThreadMemory &memory, std::span<Rows> earlier,
              std::vector<Rows> &all) {
  Elements elements(request.descriptor.objects[table].elementBytes);
  // The reach ends with the members that the kernel uses, and not with their elements.
  const auto slack = static_cast<std::int64_t>(elements.step - 1);
  const std::int64_t begin = std::max(reach.begin - slack, -found.before);
  const std::int64_t end =
      std::min(reach.end + slack, static_cast<std::int64_t>(found.range.size()));
  const std::uintptr_t pointer = found.range.begin;
  const std::uint64_t first = reach.begin < reach.end && begin < end
                                  ? elements.add(pointer, {pointer + begin, pointer + end})
                                  : 0;
  addRows(request, table, elements, first, memory, earlier, all);
}

std::size_t directoryBytes(const Rows &rows) {
  return sizeof(abi::Directory) + (rows.pointers.size() + 1) * sizeof(abi::Row);
}

void writeDirectory(const Rows &rows, const std::function<RowPlace(const Followed &)> &placeOf,
                    std::byte *directory) {
  ::new (directory) abi::Directory{rows.pointers.size(), rows.firstElement};
  auto *const entries = reinterpret_cast<abi::Row *>(directory + sizeof(abi::Directory));
  const std::span pointers(rows.pointers), firstElements(rows.firstElements);
  for (const auto [begin, end, first] : rows.groups) {
    const Range whole = first.whole();
    const RowPlace place = first.range.begin == 0 ? RowPlace() : placeOf(first);
    for (std::size_t k = begin; k < end; ++k)
      ::new (entries + k)
          abi::Row{pointers[k] + place.shift, pointers[k] - whole.begin, whole.end - pointers[k],
                   firstElements.empty() ? 0 : firstElements[k], place.shadow};
  }
  ::new (entries + pointers.size()) abi::Row{};
}

} // namespace gpuc::runtime
