#include "testsuite/mock/stream.h"

namespace gpuc::mock {

void Stream::add(double seconds, std::function<void()> work) {
  // A real queue is bounded too.
  constexpr std::size_t longest = 4096;
  if (queue.size() == longest)
    runUpTo(done + 1);
  queue.emplace_back(seconds, std::move(work));
}

void Stream::runUpTo(std::uint64_t amount) {
  while (done < amount) {
    clock += queue.front().first;
    queue.front().second();
    queue.pop_front();
    ++done;
  }
}

Mark Mark::atEndOf(const std::shared_ptr<Stream> &stream) {
  const auto time = std::make_shared<double>();
  stream->add(0, [time, &clock = stream->clock] { *time = clock; });
  return {stream, stream->added(), time};
}

void Mark::reach() const {
  if (stream)
    stream->runUpTo(position);
}

} // namespace gpuc::mock
