#include "runtime/host_thread.h"

namespace gpuc::runtime {

void Orphans::add(const error &failure) {
  const std::lock_guard lock(mutex);
  failures.push_back(failure);
  hasAny = true;
}

std::optional<error> Orphans::take() {
  if (!hasAny)
    return std::nullopt;
  const std::lock_guard lock(mutex);
  if (failures.empty())
    return std::nullopt;
  error first = failures.front();
  failures.pop_front();
  hasAny = !failures.empty();
  return first;
}

void HostThread::throwFailure() {
  std::optional<error> failure = streams.takeFailure();
  if (!failure)
    failure = orphans.take();
  if (failure)
    throw error(*failure);
}

} // namespace gpuc::runtime
