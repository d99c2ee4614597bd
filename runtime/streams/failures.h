// The failures that one host thread has yet to throw.
//
// A launch may return before its kernel has run. Whichever thread next waits for the stream finds
// the kernel's failure, and leaves it here. The owner throws it from its next call that waits. In a
// *chain* (abi/deferral.h), the next launch must already know of it.
#pragma once

#include "runtime/streams/stream.h"

namespace gpuc::runtime {

class Failures {
public:
  /// Threads that end leave their failures in `shared`, for the next call that waits.
  explicit Failures(FailureQueue &shared) : ofEndedThreads(shared) {}

  void throwNext();
  /// Takes over the failure of another thread's kernel, whose output this thread uses.
  void inherit(Stream &other);
  /// Leaves all to the other threads, when this one ends.
  void handOver();

  void beginChain() { isChainOpen = true; }
  [[nodiscard]] bool isInChain() const { return isChainOpen; }
  /// Notes a launch of the chain that has returned without knowing whether it fails.
  void extendChain(Stream &stream) { unconfirmed = &stream; }
  /// Returns the failure of that launch, unless `kernel` can run behind it without harm.
  std::optional<error> takeBefore(const Stream &stream, const abi::Descriptor &kernel);
  /// Waits for that launch, and throws its failure.
  void endChain();

  FailureQueue found;

private:
  FailureQueue &ofEndedThreads;
  bool isChainOpen = false;
  Stream *unconfirmed = nullptr;
};

} // namespace gpuc::runtime
