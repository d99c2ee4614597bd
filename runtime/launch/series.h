// One verdict for many launches.
//
// A loop may give each launch another `k`, as an index or as a bound of the space, and then no
// verdict is ever asked for twice. But the launches' numbers go up in even steps. So the solver is
// asked about a whole *series* of them at once: what changes becomes `first + t * step`, where `t`
// is one more unknown that all items share. What it proves then holds for each launch of the
// series. What it cannot prove says nothing, and those launches are judged one by one.
#pragma once

#include "runtime/launch/verdicts.h"

namespace gpuc::runtime {

/// This is the lists `first + t * step`, for each `t` from 0 up to `length`. None of them
/// overflows.
struct Progression {
  std::vector<std::int64_t> first;
  /// The step is empty if the length is 1, and otherwise not all zeros.
  std::vector<std::int64_t> step = {};
  std::int64_t length = 1;

  [[nodiscard]] std::vector<std::int64_t> at(std::int64_t t) const;
  /// Only as many integers are compared as `list` has. They include all that change.
  [[nodiscard]] bool contains(std::span<const std::int64_t> list) const;
};

struct Series {
  /// These are keys as `Verdicts::setKey` lists them.
  Progression keys;
  /// Its parts are those of all the launches together.
  Verdict verdict;
};

/// Watches one kernel's launches for series.
class SeriesFinder {
public:
  /// The result lasts until the next call of `note`.
  [[nodiscard]] const Series *find(std::span<const std::int64_t> key) const;

  /// Takes each launch that the solver has had to judge alone, and has passed.
  void note(const abi::Descriptor &descriptor, const std::vector<std::int64_t> &key,
            const Arrangement &arrangement, const Verdict &verdict);

private:
  static constexpr std::int64_t shortest = 16, longest = 4096, growth = 4;

  bool continuesStreak(const std::vector<std::int64_t> &key, std::size_t changeable);

  /// The newest come last.
  std::vector<Series> known;
  std::vector<std::int64_t> lastKey;
  std::vector<std::int64_t> step;
  /// How often in a row that step has been taken, and how often it must be before the next try.
  std::int64_t streak = 0;
  std::int64_t patience = shortest / 2;
  std::int64_t nextLength = shortest * growth;
  /// True if the dense runs of a launch of the streak were aligned.
  bool needsAlignment = false;
};

} // namespace gpuc::runtime
