// Holds failures from when a wait finds them until they are thrown. Any thread may use a queue.
#pragma once

#include "runtime/support/mutex.h"

#include <gpuc/error.hpp>

#include <atomic>
#include <map>
#include <optional>

namespace gpuc::runtime {

class FailureQueue {
public:
  /// A source is the index of the card that ran the kernel, or one of these two.
  using Source = int;
  static constexpr Source otherThread = -1, endedThread = -2;

  /// Only the first failure of a card or of another thread stays: later ones may be its effects.
  void add(Source source, const error &failure) {
    const Lock lock(mutex);
    if (source == endedThread || !failures.contains(source))
      failures.emplace(source, failure);
    hasAny = true;
  }

  /// Without a source, the lowest one comes first.
  std::optional<error> take(std::optional<Source> source = std::nullopt) {
    if (isEmpty())
      return std::nullopt;
    const Lock lock(mutex);
    const auto found = source ? failures.find(*source) : failures.begin();
    if (found == failures.end())
      return std::nullopt;
    hasAny = failures.size() > 1;
    return failures.extract(found).mapped();
  }

  [[nodiscard]] bool isEmpty() const { return !hasAny.load(std::memory_order_acquire); }
  /// After a `fork`, the failures are the parent's, and a thread that is gone may have the lock.
  void resetInChild() { std::construct_at(this); }

private:
  Mutex mutex;
  std::multimap<Source, error> failures GPUC_GUARDED_BY(mutex);
  std::atomic<bool> hasAny = false;
};

} // namespace gpuc::runtime
