#include "runtime/host_thread.h"

#include <utility>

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

void HostThread::endChain() {
  isChained = false;
  if (Stream *stream = std::exchange(unanswered, nullptr)) {
    stream->waitForFailures();
    throwFailure();
  }
}

std::optional<error> HostThread::failureBefore(const Stream &stream,
                                               const abi::Descriptor &kernel) {
  // A length from a trait's function may come from what the failed kernel has left.
  const auto onlyReads = [](const abi::Object &object) {
    return object.extent.kind != abi::Extent::Kind::Function &&
           std::ranges::none_of(object.pieces, abi::isWritten, &abi::Piece::direction);
  };
  if (!unanswered || (unanswered == &stream && !stream.isIdle() && kernel.valueBytes != 0 &&
                      !kernel.prints && std::ranges::all_of(kernel.objects, onlyReads)))
    return std::nullopt;
  unanswered->waitForFailures();
  return std::exchange(unanswered, nullptr)->takeFailure();
}

} // namespace gpuc::runtime
