#include "runtime/devices/cpu/serial_cutoff.h"

#include <algorithm>
#include <bit>
#include <chrono>

namespace gpuc::runtime {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// About what it costs to reach all threads and to hear from them again.
constexpr auto timeAlone = 3us;
/// A launch that is this quick on all threads may have spent its time on waking them.
constexpr auto timeOfQuickLaunch = 50us;
/// A try that fails can cost as much as a launch, so tries are rare.
constexpr std::int8_t delayAfterFailure = 32;
/// With more than one each, threads that are early can help the others.
constexpr std::int64_t tasksPerThread = 8;

/// Each thread gets the same parts whenever their number is the same.
void runTogether(ThreadPool &pool, unsigned threads, std::int64_t begin, std::int64_t end,
                 const SerialCutoff::Work &work) {
  const std::int64_t tasks = std::min(end - begin, tasksPerThread * threads);
  const std::int64_t least = (end - begin) / tasks;
  const std::int64_t rest = (end - begin) % tasks;
  const auto runTask = [&work, begin, tasks, least, rest](std::int64_t k) {
    work(begin + k * least + k * rest / tasks, begin + (k + 1) * least + (k + 1) * rest / tasks);
  };
  pool.run(tasks, std::ref(runTask));
}

/// Returns whether there was time enough. The pieces start small, in case there is not.
bool runAlone(std::int64_t parts, const SerialCutoff::Work &work, std::int64_t &done) {
  const Clock::time_point end = Clock::now() + timeAlone;
  for (std::int64_t next = std::max<std::int64_t>(parts / 16, 1); done < parts; next *= 4) {
    next = std::min(next, parts);
    work(done, next);
    done = next;
    if (Clock::now() > end)
      return false;
  }
  return true;
}

} // namespace

void SerialCutoff::run(ThreadPool &pool, unsigned threads, std::int64_t items, std::int64_t parts,
                       const Work &work) {
  if (threads == 1 || parts == 1)
    return work(0, parts);
  const std::size_t size = std::bit_width(static_cast<std::uint64_t>(items));
  if (size >= delays.size())
    return runTogether(pool, threads, 0, parts, work);

  const std::int8_t delay = delays[size].load(std::memory_order_relaxed);
  int next = delayAfterFailure;
  if (delay >= 0) {
    const Clock::time_point start = Clock::now();
    runTogether(pool, threads, 0, parts, work);
    next = Clock::now() - start < timeOfQuickLaunch ? delay - 1 : std::max<int>(delay, 1);
  } else if (std::int64_t done = 0; runAlone(parts, work, done)) {
    return;
  } else if (done < parts) {
    runTogether(pool, threads, done, parts, work);
  }
  delays[size].store(static_cast<std::int8_t>(next), std::memory_order_relaxed);
}

} // namespace gpuc::runtime
