// A device that the process has opened, and a host thread's streams on those that it uses.
#pragma once

#include "runtime/streams/failures.h"
#include "runtime/streams/pool.h"

#include <list>

namespace gpuc::runtime {

/// No card or stream is ever destroyed. A thread that ends leaves its streams to the next.
class Card {
public:
  /// `place` counts the cards in the order of opening. `timing` is null unless time is measured.
  Card(std::unique_ptr<Device> opened, std::size_t place, Profile *timing);

  Stream &addStream(FailureQueue &failures);
  void appendStreams(std::vector<Stream *> &list);
  void beforeFork() GPUC_UNCHECKED_LOCKS { mutex.lock(); }
  void afterFork(bool isChild) GPUC_UNCHECKED_LOCKS;

  /// This serves the calls that need no stream.
  const Device &device;
  const std::string name;
  const std::size_t index;
  const bool worksInPlace;
  const bool isGpu;
  Pool pool;

private:
  Mutex mutex;
  Profile *profile GPUC_GUARDED_BY(mutex);
  /// The first stream takes this over, and the later ones get its siblings.
  std::unique_ptr<Device> unused GPUC_GUARDED_BY(mutex);
  std::list<Stream> streams GPUC_GUARDED_BY(mutex);
};

/// One host thread's streams, with the failures that they have left.
class Streams {
public:
  explicit Streams(FailureQueue &ofEndedThreads) : failures(ofEndedThreads) {}

  /// Makes the stream at its first use.
  Stream &on(Card &card);
  [[nodiscard]] bool includes(const Stream &stream) const;
  [[nodiscard]] bool areIdle() const;
  void forEach(void (Stream::*action)());

  /// The work that they get counts under the thread's innermost scope.
  [[nodiscard]] const std::shared_ptr<const Scope> &scope() const { return innermost; }
  void setScope(std::shared_ptr<const Scope> scope);

  Failures failures;

private:
  std::vector<Stream *> byCard;
  std::shared_ptr<const Scope> innermost;
};

} // namespace gpuc::runtime
