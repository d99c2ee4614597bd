#include "runtime/streams/failures.h"

#include <utility>

namespace gpuc::runtime {

void Failures::throwNext() {
  for (FailureQueue *queue : {&found, &ofEndedThreads})
    if (const std::optional<error> failure = queue->take())
      throw error(*failure);
}

void Failures::inherit(Stream &other) {
  // While an inherited failure is waiting, the other thread keeps its own.
  const std::optional<error> waiting = found.take(FailureQueue::otherThread);
  if (const std::optional<error> failure = waiting ? waiting : other.takeFailure())
    found.add(FailureQueue::otherThread, *failure);
}

void Failures::handOver() {
  while (const std::optional<error> failure = found.take())
    ofEndedThreads.add(FailureQueue::endedThread, *failure);
}

std::optional<error> Failures::takeBefore(const Stream &stream, const abi::Descriptor &kernel) {
  // A length from a trait's function may come from what the failed kernel has left.
  const auto onlyReads = [](const abi::Object &object) {
    return object.extent.kind != abi::Extent::Kind::Function &&
           std::ranges::none_of(object.pieces, abi::isWritten, &abi::Piece::direction);
  };
  if (!unconfirmed || (unconfirmed == &stream && !stream.isIdle() && kernel.valueBytes != 0 &&
                       !kernel.prints && std::ranges::all_of(kernel.objects, onlyReads)))
    return std::nullopt;
  unconfirmed->waitForFailures();
  return std::exchange(unconfirmed, nullptr)->takeFailure();
}

void Failures::endChain() {
  isChainOpen = false;
  if (Stream *stream = std::exchange(unconfirmed, nullptr)) {
    stream->waitForFailures();
    throwNext();
  }
}

} // namespace gpuc::runtime
