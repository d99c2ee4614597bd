// The timeline of the HTML report. It keeps how busy each lane is in each column of time, and the
// columns widen as the run goes on, so a long run needs no more memory than a short one.
#pragma once

#include <cstdint>
#include <map>

namespace gpuc::runtime {

class Timeline {
public:
  static constexpr std::int64_t mostColumns = 1024;
  /// These are the busy seconds of each column that has any. Column `k` starts at `k * width()`.
  using Lane = std::map<std::int64_t, double>;

  /// `lane` is the address of whatever the lane stands for.
  void add(const void *lane, double start, double seconds);

  /// Returns null if nothing has happened there.
  [[nodiscard]] const Lane *find(const void *lane) const;
  [[nodiscard]] double width() const { return columnSeconds; }
  /// All lanes lie within these columns.
  [[nodiscard]] std::int64_t firstColumn() const { return columnOf(earliest); }
  [[nodiscard]] std::int64_t columnCount() const { return columnOf(latest) - firstColumn() + 1; }
  [[nodiscard]] bool isEmpty() const { return lanes.empty(); }

private:
  [[nodiscard]] std::int64_t columnOf(double time) const {
    return static_cast<std::int64_t>(time / columnSeconds);
  }

  std::map<const void *, Lane> lanes;
  double columnSeconds = 0x1p-26;
  double earliest = 0;
  double latest = 0;
};

} // namespace gpuc::runtime
