// A stream that does its work as late as it may: when something waits for it. So a missing wait or
// event shows as a wrong value, in every run.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>

namespace gpuc::mock {

class Stream {
public:
  /// `work` takes that long by the stream's clock.
  void add(double seconds, std::function<void()> work);
  /// Does the first `amount` pieces of work that have ever been added.
  void runUpTo(std::uint64_t amount);
  void finish() { runUpTo(added()); }

  [[nodiscard]] std::uint64_t added() const { return done + queue.size(); }

  std::uint64_t done = 0;
  double clock = 0;

private:
  std::deque<std::pair<double, std::function<void()>>> queue;
};

/// What an event has recorded.
struct Mark {
  std::shared_ptr<Stream> stream;
  std::uint64_t position = 0;
  std::shared_ptr<double> time;

  static Mark atEndOf(const std::shared_ptr<Stream> &stream);
  [[nodiscard]] bool hasPassed() const { return !stream || stream->done >= position; }
  void reach() const;
};

} // namespace gpuc::mock
