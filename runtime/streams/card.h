// A device that the process has opened, and a host thread's streams on those that it uses.
#pragma once

#include "runtime/streams/pool.h"
#include "runtime/streams/stream.h"

#include <list>

namespace gpuc::runtime {

/// Neither a card nor a stream is ever destroyed. A thread that ends leaves its streams to the
/// next.
class Card {
public:
  /// `place` counts the cards in the order of opening. `timing` is null unless time is measured.
  Card(std::unique_ptr<Device> opened, std::size_t place, Profile *timing);

  Stream &addStream();
  void appendStreams(std::vector<Stream *> &list);
  /// In the child of a `fork`.
  void forked();

  /// For the calls that need no stream.
  const Device &device;
  const std::string name;
  const std::size_t index;
  const bool worksInPlace;
  const bool isGpu;
  Pool pool;
  /// Guards the list of streams.
  std::mutex mutex;

private:
  Profile *profile;
  /// The first stream takes it.
  std::unique_ptr<Device> unused;
  std::list<Stream> all;
};

/// One host thread's streams, and the failures that it has yet to throw.
class Streams {
public:
  /// It is made at first use.
  Stream &on(Card &card);
  [[nodiscard]] bool includes(const Stream &stream) const;

  /// Takes over the failure of another thread's kernel whose output this thread uses.
  void inherit(Stream &other);
  /// One that has been found on these streams or inherited; it does not wait.
  std::optional<error> takeFailure();
  void waitQuietly();
  void waitForFailures();

private:
  /// By the card's index.
  std::vector<Stream *> streams;
  std::optional<error> inherited;
};

} // namespace gpuc::runtime
