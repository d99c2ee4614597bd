#include "runtime/launch/rows.h"

#include <cstring>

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

void addRows(const Request &request, std::uint32_t table, const Elements &elements,
             std::uint64_t first, ThreadMemory &memory, std::span<Rows> earlier,
             std::vector<Rows> &all) {
  const std::vector<abi::Object> &objects = request.descriptor.objects;
  for (const Range run : elements.runs)
    memory.lend(run, false);
  for (std::uint32_t k = table + 1; k < objects.size(); ++k) {
    if (objects[k].parent != table)
      continue;
    Rows rows{k, {}, first, {}};
    if (const auto same = std::ranges::find(earlier, k, &Rows::object); same != earlier.end())
      rows.found.swap(same->found);
    rows.found.clear();
    rows.found.reserve(elements.count);
    for (const Range run : elements.runs)
      for (std::uintptr_t element = run.begin; element < run.end; element += elements.step)
        rows.found.push_back(
            follow(request, k, element, rows.found.empty() ? Followed() : rows.found.back()));
    if (objects[k].elementBytes != 0) {
      Elements inner(objects[k].elementBytes);
      for (const Followed &row : rows.found)
        rows.firstElements.push_back(inner.add(row.range.begin, row.whole()));
      addRows(request, k, inner, 0, memory, earlier, all);
    }
    all.push_back(std::move(rows));
  }
}

} // namespace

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

void writeDirectory(const Rows &rows, const std::function<RowPlace(const Followed &)> &placeOf,
                    std::vector<std::uint64_t> &words) {
  std::size_t next = words.size();
  words.resize(next + (sizeof(abi::Directory) + (rows.found.size() + 1) * sizeof(abi::Row)) /
                          sizeof words.front());
  const auto append = [&](auto record) {
    std::memcpy(&words[next], &record, sizeof record);
    next += sizeof record / sizeof words.front();
  };
  RowPlace place;
  append(abi::Directory{rows.found.size(), rows.firstElement});
  for (std::size_t k = 0; k < rows.found.size(); ++k) {
    const Followed &row = rows.found[k];
    if (k == 0 || row.whole() != rows.found[k - 1].whole())
      place = row.range.begin == 0 ? RowPlace() : placeOf(row);
    append(abi::Row{row.range.begin + place.shift, static_cast<std::uint64_t>(row.before),
                    row.range.size(), rows.firstElements.empty() ? 0 : rows.firstElements[k],
                    place.shadow});
  }
  append(abi::Row{});
}

} // namespace gpuc::runtime
